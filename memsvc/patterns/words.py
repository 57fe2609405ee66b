"""The words that carry a text's meaning, found with the standard library alone."""

import re

from memsvc.patterns.normal_forms import normalize

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han
_WORD = re.compile(rf"([{_UNSPACED}]+)|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|(?<!s)s|e)$")
_COMMON = """
    a about also am an and any are as at be been but by can could d did do does for from had has
    have he her here him his how i if in into is it its just ll m me my of on or our re s she should
    so some t than that the their them then there these they this those to too up us ve very was we
    were what when where which who why will with would you your
"""
_STOP_WORDS = frozenset(_COMMON.split())


def words(text: str) -> list[str]:
    """Return a text's roughly stemmed words, without stop words.

    Scripts without spaces give single characters and pairs of them instead.
    """
    found: list[str] = []
    for match in _WORD.finditer(fold(text)):
        word = match[0]
        if match[1]:
            found += word
            found += (word[start : start + 2] for start in range(len(word) - 1))
        elif word not in _STOP_WORDS:
            found.append(_ENDING.sub("", word))
    return found


def fold(text: str) -> str:
    """Normalize a text for comparison: NFKC, then case folding."""
    return normalize("NFKC", text).casefold()
