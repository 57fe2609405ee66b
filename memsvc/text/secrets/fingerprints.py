"""A fingerprint recognises a secret when it is said again, and is too short to give it away.

It has the value's length, which sorts of character it has, and a few bits of a hash: so few that
156 PINs of four digits share each. Another word of the same length and sorts may share it too,
and is then redacted for nothing. There is no salt, or the fingerprints of one PIN in several
conversations would add up to it.
"""

import re
from collections.abc import Collection, Iterator
from hashlib import blake2b
from typing import NamedTuple

SHORT_BITS, LONG_BITS = 6, 16
LONG = 16  # characters: a value this long has bits to spare

_SORTS = [re.compile(each) for each in ("[a-z]", "[A-Z]", "[0-9]", r"\s", r"[^\sA-Za-z0-9]")]
_LETTERS, _SPACE = 0b11, 0b1000  # as bits of `sorts`
# Not within a word, nor within a number such as a date.
_START, _END = r"(?<![A-Za-z0-9])(?<![0-9][-.,/:])", r"(?![A-Za-z0-9])(?![-.,/:][0-9])"


class Fingerprint(NamedTuple):
    length: int
    sorts: int
    bits: int


def of(value: str) -> Fingerprint:
    sorts = sum(1 << place for place, sort in enumerate(_SORTS) if sort.search(value))
    # Ordinary words have only letters too, so it takes more bits to tell those apart.
    is_crowded = sorts <= _LETTERS or len(value) >= LONG
    bits = min(max(len(value), SHORT_BITS), LONG_BITS) if is_crowded else SHORT_BITS
    digest = blake2b(value.encode(errors="surrogatepass"), digest_size=2).digest()
    return Fingerprint(len(value), sorts, int.from_bytes(digest) % 2**bits)


def matches(text: str, known: Collection[Fingerprint]) -> Iterator[tuple[int, int]]:
    """Where a text has words with one of these fingerprints."""
    for length, has_space in {(each.length, bool(each.sorts & _SPACE)) for each in known}:
        inner = "." if has_space else r"\S"
        candidates = re.compile(rf"{_START}(?=(\S{inner}{{{length - 2}}}\S){_END})")
        for candidate in candidates.finditer(text):
            if of(candidate[1]) in known:
                yield candidate.span(1)


def places(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Where a text has this very value. A short one must stand alone."""
    start, end = (_START, _END) if len(value) < 8 or value.isalpha() else ("", "")
    return (found.span() for found in re.finditer(start + re.escape(value) + end, text))
