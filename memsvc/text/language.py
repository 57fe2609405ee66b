"""Tells prose in another language from English, code and names."""

import math
import threading
from functools import cache
from typing import Any

import regex

from memsvc.text.analyzer import STOP_WORDS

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
    with _loading:
        identifier = _identifier()
    scores: dict[str, float] = dict(identifier.rank(text))
    return max(scores.values()) - scores["en"] >= MARGIN * math.sqrt(len(text.encode()))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
