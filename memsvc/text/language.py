"""Tells prose in another language from English, code and names, and finds its stop words."""

import math
import threading
from functools import cache
from typing import Any

import regex

from memsvc.text.analyzer import STOP_WORDS, terms

OPENING = 400  # characters, which are enough to tell
ENGLISH_SHARE = 0.25  # of its words, and at least two, are stop words if a text is plainly English
# By how much another language must be likelier than English, as a log of odds over the root of the
# length. English jargon seldom reaches it.
MARGIN = 3.0

_CODE = regex.compile(r"`[^`]*`|[!-~]+", regex.V1)
_PLAIN = regex.compile(r"""["'(]*-?[A-Za-z][a-z]*(?:['-][A-Za-z][a-z]*)*[-"').,;:!?]*|\p{P}+""")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_loading = threading.Lock()


def prose_words(text: str) -> list[str]:
    """The words that a text opens with, without code, paths, numbers and acronyms."""
    prose = _CODE.sub(lambda run: run[0] if _PLAIN.fullmatch(run[0]) else " ", text[:OPENING])
    return _WORD.findall(prose)


def is_plainly_english(words: list[str]) -> bool:
    """The shortest stop words do not count, since most are words of other languages too."""
    stops = sum(len(word) > 2 and word.lower() in STOP_WORDS for word in words)
    return stops >= max(ENGLISH_SHARE * len(words), 2)


def is_other_language(words: list[str]) -> bool:
    """Whether they are surely not English. Names, which are of every language, do not count."""
    common = [word for word in words if not word[0].isupper()]
    if not common:
        return False
    if words[0][0].isupper() and words[1] == common[0]:  # a sentence starts so, and no full name
        common.insert(0, words[0])
    text = " ".join(common)
    scores = _scores(text)
    return max(scores.values()) - scores["en"] >= MARGIN * math.sqrt(len(text.encode()))


def stop_terms(text: str) -> frozenset[str]:
    """The stop words, as terms, of the likeliest of the languages whose stop words are known."""
    import stopwordsiso

    return _stop_terms(next(filter(stopwordsiso.has_lang, _scores(" ".join(prose_words(text))))))


@cache
def _stop_terms(language: str) -> frozenset[str]:
    """In a script without spaces, a pair of characters is a term, but a longer word is none."""
    import stopwordsiso

    words = ((word, terms(word)) for word in stopwordsiso.stopwords(language))
    return frozenset(own[-1] for word, own in words if len(own) == 1 or (own and len(word) == 2))


def _scores(text: str) -> dict[str, float]:
    """The log likelihood of each language, the likeliest first."""
    with _loading:
        identifier = _identifier()
    return dict(identifier.rank(text))


@cache
def _identifier() -> Any:
    from memsvc.text.language_model import load_identifier

    return load_identifier()
