"""Splits a text into tokens: English words, numbers, and literals that must match exactly."""

import re
from functools import lru_cache
from typing import NamedTuple

from memsvc.dedup.english import vocabulary
from memsvc.dedup.english.lexicon import CLOSED, NUMBERS, PAST_FORMS, UNITS, stem
from memsvc.dedup.english.numbers import numbers_in
from memsvc.dedup.english.vocabulary import ARTICLES, AUXILIARIES, FILLERS, LINKS, Kind

STOP = "."
PAUSE = ","
LONGEST_WORD = 24  # anything longer is a hash or a run of text in an unspaced script

# A quoted string with the punctuation around it, a line break, or a run of non-space characters.
_CHUNK = re.compile(r"""\(?(?:`[^`\n]+`|"[^"\n]+"|'[^'\n]+'(?!\w))[.,;:!?)]*(?!\S)|\n|[^\s]+""")
_TYPOGRAPHY = re.compile(r"[“”‘’—]|(?<=\w)–(?=\w)")
_PLAIN = {"“": '"', "”": '"', "‘": "'", "’": "'", "—": " — ", "–": "-"}
# Splits a chunk into an opening bracket, its core and closing punctuation: "(", "see", ").".
_EDGES = re.compile(r"(\(?)(.*?)([.,;:!?)。]*)", re.DOTALL)
# A word, with any contraction or possessive as a group: "Ana", "isn't", "we've", "users'".
_WORD = re.compile(r"(?:[A-Z][A-Za-z]*|[a-z]+)(n't|'[a-z]{1,2}|(?<=s)')?")
_COMPOUND = re.compile(r"(?:[A-Za-z]+|\d+(?=-[a-z]))(?:-[A-Za-z]+)+(?:'s)?")  # "read-only", "3-day"
# A currency, digits and a unit, as in "$5", "20%", "300ms" and "40km/h".
_AMOUNT = re.compile(r"([$€£¥])?([-+−]?\d[\d,.:]*)(%|°?[A-Za-z]{1,4}(?:/[a-z]+)?|°|€)?")
_EMPHASIS = re.compile(r"(\*\*)([\w-]+)\1")
_JOINERS = ARTICLES | AUXILIARIES | FILLERS | LINKS.keys()
_DASHES = frozenset("-–—•")
_SHORT_FOR_IS = vocabulary.words("it he she that there what who here")
_ACRONYMS = vocabulary.words("US IT WHO ME AS AT IN AN BE DO")


class Token(NamedTuple):
    text: str
    lower: str
    key: str
    kind: Kind | None  # None | None for punctuation and function words
    form: str = ""  # "s", "ed" or "ing"
    owns: bool = False  # it ends in a possessive
    exact: bool = False  # it is quoted or is code, so only the same characters match it
    hyphenated: bool = False

    @property
    def is_participle(self) -> bool:
        return self.form == "ed" or self.lower.partition(" ")[0] in vocabulary.BARE_PARTICIPLES

    @property
    def is_tenseless(self) -> bool:
        """Whether the token is a verb whose past equals its present, such as "put"."""
        return self.lower.partition(" ")[0] in vocabulary.TENSELESS


_STOP = Token(STOP, STOP, STOP, None)
_PAUSE = Token(PAUSE, PAUSE, PAUSE, None)
_QUESTION = Token("?", "?", "?", Kind.MODALITY)


def tokenize(text: str) -> list[Token]:
    if not text.isascii():
        text = _TYPOGRAPHY.sub(lambda mark: _PLAIN[mark[0]], text)
    return [
        token
        for chunk in _CHUNK.findall(text)
        for token in (_cached_chunk if len(chunk) <= LONGEST_WORD else _chunk)(chunk)
    ]


def _chunk(chunk: str) -> tuple[Token, ...]:
    """Return the tokens of one match of `_CHUNK`, including its punctuation."""
    if chunk == "\n":
        return (_STOP,)
    if chunk in _DASHES:
        return (_PAUSE,)
    if " " in chunk and chunk.endswith('."') and chunk[-3].isalpha():
        chunk = chunk[:-2] + '".'
    edges = _EDGES.fullmatch(chunk)
    assert edges is not None
    opening, core, closing = edges.groups()
    if not core:
        return (_literal(chunk),)
    while closing.startswith(")") and core.count("(") > core.count(")"):
        core, closing = core + ")", closing[1:]
    tokens = [_PAUSE, *_core(core)] if opening else _core(core)
    if tokens[-1].kind is Kind.LITERAL and closing.startswith(("!", "?", "..")):
        return (*tokens[:-1], _literal(core + closing.rstrip(",")))
    if "?" in closing:
        tokens.append(_QUESTION)
    if closing == "." and (core.lower() in vocabulary.ABBREVIATIONS):
        return tuple(tokens)
    if closing:
        tokens.append(_STOP if closing.strip(",;:)") else _PAUSE)
    return tuple(tokens)


_cached_chunk = lru_cache(maxsize=1 << 13)(_chunk)


def _is_quoted(core: str) -> bool:
    return len(core) > 2 and core[0] == core[-1] and core[0] in "`\"'"


def _quotation(inner: str) -> list[Token]:
    """Return the tokens of a quoted string: its words if all are plain, or else one literal."""
    parts = inner.split(" ")
    if all(part.isalnum() for part in parts):
        tokens = [token for part in parts for token in _core(part)]
        is_plain = all(token.kind in (Kind.WORD, Kind.NUMBER) for token in tokens)
        if is_plain and [token.text for token in tokens] == parts:
            return [token._replace(exact=True) for token in tokens]
    return [_literal(inner)]


def _core(core: str) -> list[Token]:
    """Return the tokens of a chunk whose surrounding punctuation has been removed."""
    if _is_quoted(core):
        return _quotation(core[1:-1])
    if emphasis := _EMPHASIS.fullmatch(core):
        return _core(emphasis[2])
    if spelt_out := vocabulary.EXPANSIONS.get(core.lower()):
        return [_word(word) for word in spelt_out.split()]
    if len(core) > LONGEST_WORD:
        return [_literal(core)]
    if word := _WORD.fullmatch(core):
        return _with_ending(core) if word[1] or core.endswith("n't") else [_word(core)]
    if _COMPOUND.fullmatch(core):
        return [t._replace(hyphenated=True) for part in core.split("-") for t in _core(part)]
    if amount := _AMOUNT.fullmatch(core):
        return _amount(*amount.groups())
    if core.endswith("'s") and len(core) > 2:
        return [_literal(core[:-2])._replace(owns=True)]
    return [_literal(core)]


def _with_ending(core: str) -> list[Token]:
    """Return the tokens of a word with an apostrophe: "isn't" gives "is" and "not"."""
    for ending, full in vocabulary.CONTRACTIONS.items():
        if core.endswith(ending) and core != ending:
            return [_word(core.removesuffix(ending)), _word(full)]
    base, _, ending = core.partition("'")
    if ending not in ("s", ""):
        return [_literal(core)]
    if base.lower() in _SHORT_FOR_IS:
        return [_word(base), _word("is")]
    return [_word(base)._replace(owns=True)]


def _amount(currency: str | None, digits: str, suffix: str | None) -> list[Token]:
    value = min(numbers) if len(numbers := numbers_in(digits)) == 1 else digits
    if suffix in ("st", "nd", "rd", "th"):
        value, suffix = value + "th", None
    units = [Token(u, u, UNITS.get(u, u), Kind.UNIT) for u in (suffix, currency) if u]
    return [Token(digits, digits, value, Kind.NUMBER), *units]


def _literal(text: str) -> Token:
    return Token(text, text, text, Kind.LITERAL, exact=True)


def _word(text: str) -> Token:
    lower = text.lower()
    if text in _ACRONYMS or (len(text) == 1 and text not in "aAiI"):
        return _literal(text)
    if lower in _JOINERS:
        return Token(text, lower, lower, None)
    if lower in NUMBERS:
        return Token(text, lower, NUMBERS[lower], Kind.NUMBER)
    if lower in CLOSED:
        kind, key = CLOSED[lower]
        return Token(text, lower, key, kind)
    if text[:-1].isupper() and text.endswith("s") and len(text) > 2:
        return Token(text, lower, stem(lower[:-1]), Kind.WORD, "s")
    key = stem(lower)
    return Token(text, lower, key, Kind.WORD, _form(lower, key))


def _form(word: str, key: str) -> str:
    """Return a word's inflection, given its stem: "s", "ed", "ing" or ""."""
    if word in PAST_FORMS:
        return "ed"
    if word in vocabulary.IRREGULAR_S:
        return "s"
    if word != key:
        for ending in ("ed", "ing", "s"):
            if word.endswith(ending) and not word.endswith(("ss", "ous")):
                return ending
    return ""
