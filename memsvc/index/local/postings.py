"""An inverted index from hashes (terms and facets) to rows, in immutable sorted segments."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A segment is merged into the one before it at 1 / GROWTH of that one's size, so segments stay few.
GROWTH = 4
# Readers wait for a merge, so segments stop growing at a size that merges in a tenth of a second.
LARGEST = 3_000_000


class Segment(NamedTuple):
    keys: NDArray[np.int64]  # distinct and ascending
    starts: NDArray[np.int32]  # the rows of `keys[i]` are `rows[starts[i] : starts[i + 1]]`
    rows: NDArray[np.int32]  # ascending within a key
    counts: NDArray[np.uint8]


class Posting(NamedTuple):
    """The rows that have one key, and how often each has it."""

    rows: NDArray[np.int32]  # ascending; may hold rows that have been removed
    counts: NDArray[np.uint8]

    def counts_in(self, rows: NDArray[np.int32]) -> NDArray[np.uint8]:
        """Return how often the key occurs in each of the given rows, or 0 where it is absent."""
        if not len(self.rows):
            return np.zeros(len(rows), np.uint8)
        places = self.rows.searchsorted(rows)
        held = self.rows.take(places, mode="clip") == rows
        return np.asarray(self.counts.take(places, mode="clip") * held, np.uint8)


_NOTHING = Posting(np.empty(0, np.int32), np.empty(0, np.uint8))


class Postings:
    """The inverted index. One thread at a time may change it, while any number read."""

    def __init__(self, segments: Sequence[Segment] = ()) -> None:
        self.segments = tuple(segments)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for segment in self.segments for array in segment)

    def add(self, first_row: int, holdings: Sequence[Mapping[int, int]]) -> None:
        """Append rows, numbered from `first_row`.

        Each of `holdings` maps a row's keys to counts.
        """
        sizes = [len(holding) for holding in holdings]
        if not (total := sum(sizes)):
            return
        keys = np.fromiter(chain.from_iterable(holdings), np.int64, total)
        counts = np.fromiter(chain.from_iterable(h.values() for h in holdings), np.int64, total)
        rows = np.arange(first_row, first_row + len(sizes), dtype=np.int32).repeat(sizes)
        self.segments += (_segment(keys, rows, counts.clip(max=255).astype(np.uint8)),)

    def merge(self) -> None:
        """Merge small segments. Searches give the same results before, during and after."""
        while len(self.segments) > 1:
            *rest, older, newer = self.segments
            old, new = len(older.rows), len(newer.rows)
            if new * GROWTH < old or old + new > LARGEST:
                return
            pair = older, newer
            joined = _segment(
                np.concatenate([part.keys.repeat(np.diff(part.starts)) for part in pair]),
                np.concatenate([part.rows for part in pair]),
                np.concatenate([part.counts for part in pair]),
            )
            self.segments = (*rest, joined)

    def find(self, keys: Sequence[int]) -> list[Posting]:
        wanted = np.array(keys, np.int64)
        parts: list[list[Posting]] = [[] for _ in keys]
        for segment in self.segments:
            places = segment.keys.searchsorted(wanted)
            for which in (segment.keys.take(places, mode="clip") == wanted).nonzero()[0].tolist():
                place = places[which]
                span = slice(segment.starts[place], segment.starts[place + 1])
                parts[which].append(Posting(segment.rows[span], segment.counts[span]))
        return [_join(found) for found in parts]


def _join(parts: list[Posting]) -> Posting:
    if len(parts) < 2:
        return parts[0] if parts else _NOTHING
    rows, counts = zip(*parts, strict=True)
    return Posting(np.concatenate(rows), np.concatenate(counts))


def _segment(keys: NDArray[Any], rows: NDArray[Any], counts: NDArray[Any]) -> Segment:
    order = keys.argsort(kind="stable")
    keys = keys[order]
    starts = np.concatenate(([True], keys[1:] != keys[:-1], [True])).nonzero()[0]
    return Segment(keys[starts[:-1]], starts.astype(np.int32), rows[order], counts[order])
