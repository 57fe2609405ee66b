"""The search analyzer: splits a text into terms, which are stemmed words and identifiers.

Memories and queries go through the same function. No character is query syntax.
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

SHORT_HASH = 7  # the digits of an abbreviated commit hash
_CACHED_LENGTH = 48  # characters; a longer run without spaces seldom recurs, so it is not cached

# Scripts without spaces, and Korean, whose particles stick to the word.
_DENSE = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_DENSE}]"
# A word, which may have underscores or end in "++" or "#": "user_id", "C++".
_WORD = rf"{_LETTER}+(?:_+{_LETTER}+)*(?:(?<=\p{{L}})(?:\+\+|\#)(?!{_LETTER}))?"
# A run in a script without spaces, words joined as in "src/auth.py" or "v1.2", or an emoji.
_PIECES = regex.compile(
    rf"(?P<dense>{_DENSE}+)"
    rf"|(?P<compound>{_WORD}(?:(?:[-.@/\\]|::?){_WORD})*)"
    r"|\p{Extended_Pictographic}",
    regex.V1,
)
_WORDS = regex.compile(rf"{_WORD}|{_DENSE}|\p{{Extended_Pictographic}}", regex.V1)
# Where an identifier splits: "get|User|Id", "user|id".
_PARTS = regex.compile(r"_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu}\p{Ll})|(?<=\p{Ll})(?=\p{Lu})", regex.V1)
_ACRONYM_END = regex.compile(r"(?<=\p{Lu}{2})(?=\p{Lu}\p{Ll}{2})")  # "HTTP|Server"
_SEGMENTS = regex.compile(r"[/\\@:]+")
_QUANTITY = regex.compile(r"(\d+)(\p{L}{1,5})")
_ACCENTS = regex.compile(r"[\u0300-\u036f\ufe00-\ufe0f\u00ad\u200c\u200d]")
_CLITIC = regex.compile(r"(?<=\w)['’](?:s|d|m|re|ve|ll)\b", regex.I)
_NOT = regex.compile(r"\b\p{L}{1,6}n['’]t\b", regex.I)
_THOUSANDS = regex.compile(r"(?<=\d),(?=\d{3}\b)")
_VERSION_MARK = regex.compile(r"\b[vV](?=\d+\.\d)")
_HASH = regex.compile(r"\b(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{8,128}\b", regex.I)
_IDENTIFIER = regex.compile(  # A term such as "rs256", "src/auth/login", "user_id" or "login.py".
    r"(?=.{4})(?:\p{L}[\p{L}-]*\d.*|.*\p{L}[_/].*\p{L}.*[_/.].*|\w+_\w+|[\w-]{2,}\.\p{L}{2,})"
)
_ISSUE_NUMBER = regex.compile(r"(?<=#)\d{2,}\b")
_STROKES = str.maketrans("øØłŁđĐı", "oOlLdDi")  # letters that NFKD does not decompose

_threads = threading.local()


def terms(text: str) -> list[str]:
    """Return a text's search terms in order, with repeats and without stop words.

    An identifier gives itself and its parts: `getUserId` is also found by `get`, `user` and `id`.
    """
    found: list[str] = []
    for run in text.split():
        found += _cached_terms(run) if len(run) <= _CACHED_LENGTH else _terms(run)
    return found


def bare(text: str) -> str:
    """Return the text in lower case without accents, so that most of its terms are substrings."""
    return (text if text.isascii() else _unaccented(text)).casefold()


def long_hashes(text: str) -> list[str]:
    """Return the hexadecimal hashes of 8 or more digits in a text, such as commit hashes.

    `terms` gives both such a hash and its first 7 digits.
    """
    return _HASH.findall(text)


def identifiers(text: str) -> list[str]:
    """Return a text's terms that are identifiers, as from `RS256`, `src/auth.py` or `#142`."""
    named = [term for term in terms(text) if not term.isalpha() and _IDENTIFIER.fullmatch(term)]
    return list(dict.fromkeys(named + _ISSUE_NUMBER.findall(text)))


def name_of(label: str) -> str:
    """Normalize a source or a tag, so that the query "code review" matches `Code-Reviews`."""
    return " ".join(name_words(label))


def name_words(text: str) -> list[str]:
    """Return every word of a text, stemmed and in order. Unlike `terms`, it keeps stop words."""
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
    """Normalize a run of text: drop accents, "'s", thousands separators and the "v" of "v1.2"."""
    if not run.isascii():
        run = _unaccented(run).translate(_STROKES)
    if run.isalpha():
        return run
    run = _CLITIC.sub("", _NOT.sub("not", run))
    return _VERSION_MARK.sub("", _THOUSANDS.sub("", run))


def _compound_terms(compound: str) -> Iterator[str]:
    """Yield the terms of a path, version or address: the whole, its segments and its words."""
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
