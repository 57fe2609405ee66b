"""The interface of an index: finds the memories of one namespace by vector, term and filter.

Memory ids are integers here, times are microseconds, and terms and facets are 63-bit hashes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Range(NamedTuple):
    """Bounds, both included, on one of a document's `numbers`."""

    name: int
    low: float
    high: float


@dataclass(frozen=True)
class Scope:
    """Which memories count: those that are live at `now` and meet every condition."""

    now: int
    facets: Sequence[Sequence[int]] = ()  # one of each group must be present
    without: Sequence[int] = ()  # facets that must be absent
    only_ids: Sequence[int] = ()  # empty is any
    exclude_ids: Sequence[int] = ()
    after: int | None = None  # last occurred at or after
    before: int | None = None  # first occurred before
    older_than: int | None = None  # last occurred before
    as_of: int | None = None  # first occurred by then, and not replaced by then
    level: int = 0
    history: bool = False  # replaced and expired memories count too
    ranges: Sequence[Range] = ()


@dataclass(frozen=True)
class Probe:
    """A query, as search needs it."""

    vector: NDArray[np.float32]
    terms: Sequence[int]  # distinct
    depth: int  # the seeds: this many best by vector, and this many best by BM25
    expand: int = 0  # this many best seeds of each kind bring their session neighbours along
    spans: Sequence[tuple[int, int]] = ()  # more seeds: the `depth // 2` nearest in these times
    marks: Sequence[Sequence[int]] = ()  # groups of facets to report on, as `CandidatePool.marked`
    favoured: Sequence[int] = ()  # more seeds: the `depth // 2` nearest with one of these facets
    crowding: Sequence[int] = ()  # more seeds: the `depth` of each kind without these facets
    ids: Sequence[int] = ()  # more seeds: these memories
    newest: bool = False  # more seeds: the `depth` that occurred last


@dataclass(frozen=True)
class CandidatePool:
    """The candidates of one recall, all within its scope, as columns of equal length."""

    ids: NDArray[np.int64]
    stamps: NDArray[np.int64]  # changes with every change to the record: a key for caches
    vectors: NDArray[np.float32]  # the unit vector of the window nearest to the probe
    windows: NDArray[np.int64]  # which window that is
    cosine: NDArray[np.float32]
    bm25: NDArray[np.float32]
    matched: NDArray[np.bool_]  # [term, candidate]
    idf: NDArray[np.float32]  # [term], in the whole namespace
    marked: NDArray[np.bool_]  # [group, candidate]
    sessions: NDArray[np.int64]  # the facet of the session of the first write; 0 if none
    around: NDArray[np.int64]  # [candidate, 4]: pool places of writes -2, -1, +1, +2; or -1
    first: NDArray[np.int64]
    last: NDArray[np.int64]
    tokens: NDArray[np.int64]  # by the default counter


@dataclass
class Totals:
    """Sums over the live memories."""

    by_level: dict[int, int] = field(default_factory=dict)
    by_source: dict[str, int] = field(default_factory=dict)
    by_tag: dict[str, int] = field(default_factory=dict)
    tokens: int = 0
    size: int = 0
    folded: int = 0


class Search(Protocol):
    """Thread-safe, and at least as new as the head for which it was asked."""

    @property
    def kind(self) -> str:
        """As `Stats` shows it."""

    def pool(self, probe: Probe, scope: Scope) -> CandidatePool:
        """The scope applies before any cut, so a narrow filter loses nothing."""

    def nearest(
        self, vectors: NDArray[np.float32], count: int, now: int
    ) -> list[list[tuple[int, float]]]:
        """For each vector, up to `count` live memories with their cosine, best first.

        This is dedup's search: it may be less thorough than `pool`.
        """

    def having(self, facets: Sequence[int], now: int) -> list[list[int]]:
        """For each facet, the live memories that have it, oldest first."""

    def select(
        self, scope: Scope, past: int | None = None, limit: int | None = None, reverse: bool = False
    ) -> list[int]:
        """Ids in the scope, ascending or in reverse, starting beyond the id `past`."""

    def newest(self, scope: Scope, limit: int, *, most_used: bool = False) -> list[int]:
        """The ids that occurred last, newest first. Or of those that were used, the most used."""

    def holders(self, terms: Sequence[int], most: int) -> list[list[int]]:
        """For each term, the memories that have it, live or not; none if there are over `most`."""

    def count(self, now: int) -> int:
        """The number of live memories. Cheap: every write asks."""

    def totals(self, now: int) -> Totals: ...


class Searches(Protocol):
    """The searches of all namespaces of a store."""

    def search(self, namespace: str, head: tuple[int, int]) -> Search: ...

    def gauges(self) -> dict[str, float]:
        """Figures for metrics, by name."""

    def close(self) -> None: ...
