"""Fingerprints, which recognize a secret when it is repeated without storing the secret.

A fingerprint has two parts. The seal is a keyed hash, whose key exists only in the memory of one
process. That process recognizes the value exactly, and to anyone else the seal is noise.

Other processes use the outline: the value's length, its classes of character, and a few bits of a
hash. The bits are so few that 156 four-digit PINs share each outline. The hash has no salt, because
differently salted outlines of one PIN could be combined to recover it.
"""

import os
import re
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from typing import NamedTuple

from memsvc.text.secrets import numbers

SHORT_BITS, LONG_BITS = 6, 16
LONG = 16  # characters; a value this long can reveal LONG_BITS and still not be guessed
NO_SEAL = bytes(16)

_PROCESS, _KEY = os.urandom(8), os.urandom(32)  # each seal starts with _PROCESS
_SORTS = [re.compile(each) for each in ("[a-z]", "[A-Z]", "[0-9]", r"\s", r"[^\sA-Za-z0-9]")]
_LETTERS, _SPACE = 0b11, 0b1000  # as bits of `sorts`
# Boundaries of a value: it must not be inside a word, or inside a number such as a date.
_START, _END = r"(?<![A-Za-z0-9])(?<![0-9][-.,/:])", r"(?![A-Za-z0-9])(?![-.,/:][0-9])"


class Outline(NamedTuple):
    """The part of a fingerprint that every process can check."""

    length: int
    sorts: int  # a bit for each class of `_SORTS` that the value has
    bits: int  # a few bits of the value's hash


def outline_of(value: str) -> Outline:
    folded = _folded(value)
    sorts = sum(1 << place for place, sort in enumerate(_SORTS) if sort.search(folded))
    # A value of only letters needs more bits, to tell it from ordinary words of its length.
    is_crowded = sorts <= _LETTERS or len(value) >= LONG
    bits = min(max(len(value), SHORT_BITS), LONG_BITS) if is_crowded else SHORT_BITS
    digest = blake2b(folded.encode(errors="surrogatepass"), digest_size=2).digest()
    return Outline(len(value), sorts, int.from_bytes(digest) % 2**bits)


def seal_of(value: str) -> bytes:
    data = _folded(value).encode(errors="surrogatepass")
    return _PROCESS + blake2b(data, key=_KEY, digest_size=8).digest()


def matches(text: str, seals: Mapping[Outline, bytes]) -> Iterator[tuple[int, int]]:
    """Yield the spans of `text` that repeat a known secret.

    `seals` maps each known secret's outline to its seal. If another process made the seal, it
    cannot be checked, so the outline decides.
    """
    for length, has_space in {(each.length, bool(each.sorts & _SPACE)) for each in seals}:
        inner = "." if has_space else r"\S"
        candidates = re.compile(rf"{_START}(?=(\S{inner}{{{length - 2}}}\S){_END})")
        for candidate in candidates.finditer(text):
            if not (seal := seals.get(outline_of(candidate[1]))):
                continue
            if seal.startswith(_PROCESS):
                is_same = seal == seal_of(candidate[1])
            else:
                is_same = not numbers.is_of_something_else(text, *candidate.span(1))
            if is_same:
                yield candidate.span(1)


def places(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Yield the spans where `value` occurs in `text`.

    A value that is short, or only letters, must occur as a whole word.
    """
    start, end = (_START, _END) if len(value) < 8 or value.isalpha() else ("", "")
    flags = re.IGNORECASE if value.isalpha() else re.NOFLAG
    return (found.span() for found in re.finditer(start + re.escape(value) + end, text, flags))


def _folded(value: str) -> str:
    """Return a value of only letters in lower case, since it gets a capital to start a sentence."""
    return value.lower() if value.isalpha() else value
