"""A fingerprint recognises a secret when it is said again, and does not give it away.

Its seal is a hash under a key that only the memory of one process holds. That process knows the
value exactly, and to anybody else the seal is noise.

Other processes go by its outline: the value's length, which sorts of character it has, and so few
bits of a hash that 156 PINs of four digits share each. There is no salt, or the outlines of one
PIN in several conversations would add up to it.
"""

import os
import re
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from typing import NamedTuple

from memsvc.text.secrets import numbers

SHORT_BITS, LONG_BITS = 6, 16
LONG = 16  # characters: a value this long has bits to spare
NO_SEAL = bytes(16)

_PROCESS, _KEY = os.urandom(8), os.urandom(32)  # a seal starts with the first
_SORTS = [re.compile(each) for each in ("[a-z]", "[A-Z]", "[0-9]", r"\s", r"[^\sA-Za-z0-9]")]
_LETTERS, _SPACE = 0b11, 0b1000  # as bits of `sorts`
# Not within a word, nor within a number such as a date.
_START, _END = r"(?<![A-Za-z0-9])(?<![0-9][-.,/:])", r"(?![A-Za-z0-9])(?![-.,/:][0-9])"


class Outline(NamedTuple):
    length: int
    sorts: int
    bits: int


def outline_of(value: str) -> Outline:
    folded = _folded(value)
    sorts = sum(1 << place for place, sort in enumerate(_SORTS) if sort.search(folded))
    # Ordinary words have only letters too, so it takes more bits to tell those apart.
    is_crowded = sorts <= _LETTERS or len(value) >= LONG
    bits = min(max(len(value), SHORT_BITS), LONG_BITS) if is_crowded else SHORT_BITS
    digest = blake2b(folded.encode(errors="surrogatepass"), digest_size=2).digest()
    return Outline(len(value), sorts, int.from_bytes(digest) % 2**bits)


def seal_of(value: str) -> bytes:
    data = _folded(value).encode(errors="surrogatepass")
    return _PROCESS + blake2b(data, key=_KEY, digest_size=8).digest()


def matches(text: str, seals: Mapping[Outline, bytes]) -> Iterator[tuple[int, int]]:
    """Where a text has words with one of these fingerprints."""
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
    """Where a text has this very value. A short one must stand alone."""
    start, end = (_START, _END) if len(value) < 8 or value.isalpha() else ("", "")
    flags = re.IGNORECASE if value.isalpha() else re.NOFLAG
    return (found.span() for found in re.finditer(start + re.escape(value) + end, text, flags))


def _folded(value: str) -> str:
    """A plain word is the same secret with a capital, as at the start of a sentence."""
    return value.lower() if value.isalpha() else value
