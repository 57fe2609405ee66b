"""Tells prose in another language from English, code and names, and finds its stop words."""

import math
import threading
from functools import cache
from typing import Any

import regex

from memsvc.text.analyzer import STOP_WORDS, terms

OPENING = 400  # characters, which are enough to identify a language
ENGLISH_SHARE = 0.25  # a text is plainly English if this share of its words are English stop words
# Another language's log likelihood must exceed that of English by this much, times the square root
# of the text's length in bytes. English jargon seldom reaches that.
MARGIN = 3.0

_CODE = regex.compile(r"`[^`]*`|[!-~]+", regex.V1)
_PLAIN = regex.compile(r"""["'(]*-?[A-Za-z][a-z]*(?:['-][A-Za-z][a-z]*)*[-"').,;:!?]*|\p{P}+""")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_loading = threading.Lock()


def prose_words(text: str) -> list[str]:
    """Return the words at the start of a text, without code, paths, numbers and acronyms."""
    prose = _CODE.sub(lambda run: run[0] if _PLAIN.fullmatch(run[0]) else " ", text[:OPENING])
    return _WORD.findall(prose)


def is_plainly_english(words: list[str]) -> bool:
    """Whether enough of the words are English stop words that no model need be asked.

    Stop words of one or two letters do not count, since most are words in other languages too.
    """
    stops = sum(1 for word in words if len(word) > 2 and word.lower() in STOP_WORDS)
    return stops >= max(ENGLISH_SHARE * len(words), 2)


def is_other_language(words: list[str]) -> bool:
    """Whether the words are surely not English. Capitalized words are ignored as likely names."""
    common = [word for word in words if not word[0].isupper()]
    if not common:
        return False
    if words[0][0].isupper() and words[1] == common[0]:  # the capital only starts a sentence
        common.insert(0, words[0])
    text = " ".join(common)
    scores = _scores(text)
    return max(scores.values()) - scores["en"] >= MARGIN * math.sqrt(len(text.encode()))


def stop_terms(text: str) -> frozenset[str]:
    """Return the stop words of the text's language, as terms.

    The language is the likeliest one for which `stopwordsiso` has a list.
    """
    import stopwordsiso

    return _stop_terms(next(filter(stopwordsiso.has_lang, _scores(" ".join(prose_words(text))))))


@cache
def _stop_terms(language: str) -> frozenset[str]:
    """Return those stop words of a language that are single terms.

    In a script without spaces, that includes words of two characters but no longer ones.
    """
    import stopwordsiso

    words = ((word, terms(word)) for word in stopwordsiso.stopwords(language))
    return frozenset(own[-1] for word, own in words if len(own) == 1 or (own and len(word) == 2))


def _scores(text: str) -> dict[str, float]:
    """Return the text's log likelihood in each language, the likeliest first."""
    with _loading:
        identifier = _identifier()
    return dict(identifier.rank(text))


@cache
def _identifier() -> Any:
    from memsvc.text.language_model import load_identifier

    return load_identifier()
