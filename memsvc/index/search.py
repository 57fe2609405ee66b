"""The interface of an index, which finds the memories of one namespace by vector, term and filter.

Memory ids are integers here, times are microseconds, and terms and facets are 63-bit hashes. A
facet is an exact attribute of a memory, such as a tag or a source.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Range(NamedTuple):
    """A filter on a number or date in the metadata, with inclusive bounds."""

    name: int  # from `documents.number_name`
    low: float
    high: float


@dataclass(frozen=True)
class Scope:
    """The filters of a search. A memory must be live at `now` and meet every condition."""

    now: int
    facets: Sequence[Sequence[int]] = ()  # one of each group must be present
    without: Sequence[int] = ()  # facets that must be absent
    only_ids: Sequence[int] = ()  # if not empty, only these ids count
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
    """A query in the form that an index needs.

    The search first collects seeds, the direct hits. Then it adds the writes next to the best seeds
    in their sessions.
    """

    vector: NDArray[np.float32]
    terms: Sequence[int]  # distinct
    depth: int  # take this many seeds by vector, and this many by BM25
    expand: int = 0  # this many best seeds of each kind bring their session neighbours
    spans: Sequence[tuple[int, int]] = ()  # periods; the `depth // 2` nearest in them are seeds too
    marks: Sequence[Sequence[int]] = ()  # a group of facets for each row of `CandidatePool.marked`
    favoured: Sequence[int] = ()  # facets; the `depth // 2` nearest with one of them are seeds too
    # Facets whose memories could crowd out all others, such as an assistant's turns. If the search
    # finds such memories, the best `depth` others by vector and by BM25 are seeds too.
    crowding: Sequence[int] = ()
    ids: Sequence[int] = ()  # these memories are seeds too
    newest: bool = False  # if set, the `depth` that occurred last are seeds too


@dataclass(frozen=True)
class CandidatePool:
    """The candidates of one recall, all within its scope, as columns of equal length."""

    ids: NDArray[np.int64]
    stamps: NDArray[np.int64]  # changes whenever the record does, so it can key a cache
    vectors: NDArray[np.float32]  # the unit vector of the window nearest to the probe
    windows: NDArray[np.int64]  # the index of that window in the memory's text
    cosine: NDArray[np.float32]
    bm25: NDArray[np.float32]
    matched: NDArray[np.bool_]  # [term, candidate]: whether it has the term
    idf: NDArray[np.float32]  # [term], in the whole namespace
    marked: NDArray[np.bool_]  # [group, candidate]: whether it has a facet of `Probe.marks[group]`
    sessions: NDArray[np.int64]  # the facet of the session of the first write; 0 if none
    # [candidate, 4]: the pool indexes of the two writes before it and the two after it in its
    # session, or -1 for one that is not in the pool.
    around: NDArray[np.int64]
    first: NDArray[np.int64]  # when it first occurred
    last: NDArray[np.int64]
    tokens: NDArray[np.int64]  # by the default counter


@dataclass
class Totals:
    """The counts and sums over a namespace's live memories that `Stats` reports."""

    by_level: dict[int, int] = field(default_factory=dict)
    by_source: dict[str, int] = field(default_factory=dict)
    by_tag: dict[str, int] = field(default_factory=dict)
    tokens: int = 0
    size: int = 0
    folded: int = 0


class Search(Protocol):
    """The index of one namespace.

    Thread-safe.

    It includes every commit up to the log head that was passed to `Searches.search`.
    """

    @property
    def kind(self) -> str:
        """The kind of index, as `Stats` shows it: "exact", "ivf" or "pgvector"."""

    def pool(self, probe: Probe, scope: Scope) -> CandidatePool:
        """Return the candidates for a recall.

        The scope applies before the best are chosen, so a narrow filter loses no result.
        """

    def nearest(
        self, vectors: NDArray[np.float32], count: int, now: int
    ) -> list[list[tuple[int, float]]]:
        """Return for each vector up to `count` live memories as (id, cosine), best first.

        Dedup uses this search, which may be less thorough than `pool`.
        """

    def having(self, facets: Sequence[int], now: int) -> list[list[int]]:
        """Return for each facet the ids of the live memories that have it, oldest first."""

    def select(
        self, scope: Scope, past: int | None = None, limit: int | None = None, reverse: bool = False
    ) -> list[int]:
        """Return the ids in the scope, ascending unless `reverse`, starting after the id `past`."""

    def newest(self, scope: Scope, limit: int, *, most_used: bool = False) -> list[int]:
        """Return the ids of the `limit` memories that occurred last, newest first.

        With `most_used`, return only memories that have been used, the most used first.
        """

    def holders(self, terms: Sequence[int], most: int) -> list[list[int]]:
        """Return for each term the ids of the memories that have it, whether live or not.

        A term that more than `most` memories have gets an empty list.
        """

    def count(self, now: int) -> int:
        """Return the number of live memories. It must be cheap, since every write calls it."""

    def totals(self, now: int) -> Totals: ...


class Searches(Protocol):
    """Gives the index of any namespace of a store."""

    def search(self, namespace: str, head: tuple[int, int]) -> Search: ...

    def gauges(self) -> dict[str, float]:
        """Return the current values of the index metrics, by name."""

    def close(self) -> None: ...
