"""The search analyzer: a text as stemmed words, whole identifiers and their parts.

Texts and queries go through the same function, and no character has a meaning as syntax.
"""

import threading
from collections.abc import Iterator
from functools import lru_cache

import regex
import Stemmer

from memsvc.patterns.normal_forms import normalize

STOP_WORDS = frozenset(
    regex.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being both
        but by can could did do does doing during each for from had has have having he her here
        hers herself him himself his how i if in into is it its itself just me my myself of on or
        other our ours ourselves she should so some such than that the their theirs them themselves
        then there these they this those through to too until very was we were what when where
        which while who whom whose why will with would you your yours yourself""",
    )
)

SHORT_HASH = 7  # digits
_CACHED_LENGTH = 48  # longer runs without a space seldom come twice

# Scripts without spaces, and Korean, whose particles stick to the word.
_DENSE = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_DENSE}]"
_WORD = rf"{_LETTER}+(?:_+{_LETTER}+)*(?:(?<=\p{{L}})(?:\+\+|\#)(?!{_LETTER}))?"
_PIECES = regex.compile(
    rf"(?P<dense>{_DENSE}+)"
    rf"|(?P<compound>{_WORD}(?:(?:[-.@/\\]|::?){_WORD})*)"
    r"|\p{Extended_Pictographic}",
    regex.V1,
)
_WORDS = regex.compile(rf"{_WORD}|{_DENSE}|\p{{Extended_Pictographic}}", regex.V1)
_PARTS = regex.compile(r"_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu}\p{Ll})|(?<=\p{Ll})(?=\p{Lu})", regex.V1)
_ACRONYM_END = regex.compile(r"(?<=\p{Lu}{2})(?=\p{Lu}\p{Ll}{2})")
_SEGMENTS = regex.compile(r"[/\\@:]+")
_QUANTITY = regex.compile(r"(\d+)(\p{L}{1,5})")
_ACCENTS = regex.compile(r"[\u0300-\u036f\ufe00-\ufe0f\u00ad\u200c\u200d]")
_CLITIC = regex.compile(r"(?<=\w)['’](?:s|d|m|re|ve|ll)\b", regex.I)
_NOT = regex.compile(r"\b\p{L}{1,6}n['’]t\b", regex.I)
_THOUSANDS = regex.compile(r"(?<=\d),(?=\d{3}\b)")
_VERSION_MARK = regex.compile(r"\b[vV](?=\d+\.\d)")
_HASH = regex.compile(r"\b(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{8,128}\b", regex.I)
_IDENTIFIER = regex.compile(
    r"(?=.{4})(?:\p{L}[\p{L}-]*\d.*|.*\p{L}[_/].*\p{L}.*[_/.].*|\w+_\w+|[\w-]{2,}\.\p{L}{2,})"
)
_ISSUE_NUMBER = regex.compile(r"(?<=#)\d{2,}\b")
_STROKES = str.maketrans("øØłŁđĐı", "oOlLdDi")  # accents that Unicode does not take apart

_threads = threading.local()


def terms(text: str) -> list[str]:
    """In order, with repeats. `getUserById` counts whole, and as `get`, `user` and `id`."""
    found: list[str] = []
    for run in text.split():
        found += _cached_terms(run) if len(run) <= _CACHED_LENGTH else _terms(run)
    return found


def bare(text: str) -> str:
    """In lower case and without accents, so that most of its terms are substrings of it."""
    return (text if text.isascii() else _unaccented(text)).casefold()


def long_hashes(text: str) -> list[str]:
    """Those that git would abbreviate. Each has its abbreviation as a term, too."""
    return _HASH.findall(text)


def identifiers(text: str) -> list[str]:
    """The terms that name one thing: `RS256`, `ERR_CONN_RESET`, `src/auth.py`, `#142`."""
    named = [term for term in terms(text) if not term.isalpha() and _IDENTIFIER.fullmatch(term)]
    return list(dict.fromkeys(named + _ISSUE_NUMBER.findall(text)))


def name_of(label: str) -> str:
    """A source or tag as a query would name it: `Code-Reviews` and `code review` are one name."""
    return " ".join(name_words(label))


def name_words(text: str) -> list[str]:
    """Every word in order, stemmed; a run of them, joined by spaces, is a name."""
    found: list[str] = []
    for run in text.split():
        found += _cached_name_words(run) if len(run) <= _CACHED_LENGTH else _name_words(run)
    return found


def _name_words(run: str) -> tuple[str, ...]:
    return tuple(
        _stem(part) for word in _WORDS.findall(_fold(run)) for part in word.split("_") if part
    )


def _terms(run: str) -> tuple[str, ...]:
    found: list[str] = []
    for piece in _PIECES.finditer(_fold(run)):
        text = piece[0]
        if piece.lastgroup == "compound":
            found += _compound_terms(text)
        else:
            found += text
            found += (text[at : at + 2] for at in range(len(text) - 1))
    return tuple(found)


_cached_terms = lru_cache(maxsize=1 << 13)(_terms)
_cached_name_words = lru_cache(maxsize=1 << 12)(_name_words)


def _unaccented(text: str) -> str:
    return normalize("NFC", _ACCENTS.sub("", normalize("NFKD", text)))


def _fold(run: str) -> str:
    if not run.isascii():
        run = _unaccented(run).translate(_STROKES)
    if run.isalpha():
        return run
    run = _CLITIC.sub("", _NOT.sub("not", run))
    return _VERSION_MARK.sub("", _THOUSANDS.sub("", run))


def _compound_terms(compound: str) -> Iterator[str]:
    """A path, version or address counts whole, by its segments and by its words."""
    words = _WORDS.findall(compound)
    if len(words) > 1:
        whole = compound.casefold().replace("\\", "/")
        yield whole
        segments = _SEGMENTS.split(whole)
        if len(segments) > 1:
            yield from (segment for segment in segments if "." in segment or "-" in segment)
    for word in words:
        yield from _word_terms(word)


def _word_terms(word: str) -> Iterator[str]:
    if _HASH.fullmatch(word):
        yield _stem(word[:SHORT_HASH])
    if quantity := _QUANTITY.fullmatch(word):
        parts = list(quantity.groups())
    else:
        parts = _PARTS.split(_ACRONYM_END.sub("_", word))
    if len(parts) > 1:
        yield _stem("".join(parts))  # so that `GitHub` is `github`
    if len(parts) > 2 or "_" in word:
        yield "_".join(parts).casefold()
    for part in parts:
        is_acronym = len(part) > 1 and part.isupper()
        if part and (is_acronym or part.casefold() not in STOP_WORDS):
            yield _stem(part)


def _stem(word: str) -> str:
    word = word.casefold()
    if not word.isalpha():
        return word
    if not hasattr(_threads, "stemmer"):  # a stemmer must stay on one thread
        _threads.stemmer = Stemmer.Stemmer("english", 0)
    return str(_threads.stemmer.stemWord(word))
