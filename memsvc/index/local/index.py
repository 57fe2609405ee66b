"""The in-process index of one namespace: FAISS vectors, an inverted index and columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsvc.index import bm25
from memsvc.index.documents import Facet, IndexDocument, facet
from memsvc.index.local.columns import Columns, Numbers
from memsvc.index.local.postings import Posting, Postings
from memsvc.index.local.vectors import QUICK, THOROUGH, Vectors, train_ivf
from memsvc.index.search import CandidatePool, Probe, Scope, Totals
from memsvc.models.embedding import unpack_vectors
from memsvc.storage.thread_locks import ReadWriteLock

# BM25 finds candidates by the rarest terms, up to this many postings. More common terms only add to
# those candidates' scores.
SEED_POSTINGS = 40_000
FILL_STEP = 4096  # vectors copied into a new IVF index under one hold of the lock
_FIXED_BYTES = 16_000  # what an empty index costs


class LocalIndex:
    """The local `Search`. One thread at a time may call `apply`."""

    def __init__(self, dimension: int, generation: int = 0) -> None:
        self.generation = generation  # of the store, when the first record was read
        self.rows = Columns()
        self.postings = Postings()
        self.numbers = Numbers()
        self.vectors = Vectors(dimension)
        self.owners: NDArray[np.int32] | None = None  # each slot's row; None while slot equals row
        self.labels: dict[Facet, set[str]] = {Facet.SOURCE: set(), Facet.TAG: set()}
        self.lock = ReadWriteLock()  # FAISS crashes if it is added to while it searches

    @property
    def kind(self) -> str:
        return "exact" if self.vectors.ivf is None else "ivf"

    @property
    def nbytes(self) -> int:
        parts = self.rows, self.postings, self.vectors, self.numbers.entries
        return _FIXED_BYTES + sum(part.nbytes for part in parts)

    def apply(
        self,
        documents: Sequence[IndexDocument],
        removed: Iterable[int],
        touched: Iterable[int],
        stamp: int,
    ) -> None:
        dimension = self.vectors.dimension
        vectors = unpack_vectors(b"".join(document.vectors for document in documents), dimension)
        windows = [len(document.vectors) // dimension for document in documents]
        holdings = [document.terms | dict.fromkeys(document.facets, 1) for document in documents]
        with self.lock.writing():
            self.rows.remove(removed)
            self.rows.touch(touched, stamp)
            if documents:
                self.postings.add(len(self.rows), holdings)
                self.numbers.add(len(self.rows), [document.numbers for document in documents])
                self.rows.add(documents, windows, len(self.vectors), stamp)
                self.vectors.add(vectors)
                self.find_owners()
            for document in documents:
                self.labels[Facet.SOURCE].update(document.sources)
                self.labels[Facet.TAG].update(document.tags)
        self.postings.merge()

    def set_usage(self, usage: Mapping[int, int]) -> None:
        with self.lock.writing():
            row_of = self.rows.row_of
            held = {row_of[each]: level for each, level in usage.items() if each in row_of}
            self.rows["usage"][list(held)] = list(held.values())

    def find_owners(self) -> None:
        if len(self.vectors) != len(self.rows):
            self.owners = np.arange(len(self.rows), dtype=np.int32).repeat(self.rows["windows"])

    def train(self, stopped: Callable[[], bool]) -> None:
        """Train and fill a new IVF index while searches go on, then start to use it."""
        with self.lock.reading():
            sample = self.vectors.training_sample()
        ivf = train_ivf(sample)
        while not stopped():
            with self.lock.reading():
                levels = self.vectors.levels_at(slice(ivf.ntotal, ivf.ntotal + FILL_STEP))
            ivf.add(levels)
            if len(levels) < FILL_STEP:
                with self.lock.writing():
                    ivf.add(self.vectors.levels_at(slice(ivf.ntotal, None)))
                    self.vectors.ivf = ivf
                return

    def pool(self, probe: Probe, scope: Scope) -> CandidatePool:
        with self.lock.reading():
            table = self.rows
            mask = self._mask(scope)
            postings = self.postings.find([*probe.terms, *(f for fs in probe.marks for f in fs)])
            terms, marks = postings[: len(probe.terms)], iter(postings[len(probe.terms) :])
            idf = bm25.idf([self._holders(term) for term in terms], len(table.row_of))
            rows = self._candidates(probe, terms, idf, mask)

            counts = np.array([term.counts_in(rows) for term in terms], np.uint8)
            counts = counts.reshape(len(terms), len(rows))
            marked = np.zeros((len(probe.marks), len(rows)), np.bool_)
            for group, facets in zip(marked, probe.marks, strict=True):
                for _, posting in zip(facets, marks, strict=False):
                    if len(posting.rows):
                        group |= posting.counts_in(rows) > 0
            around = table.around(rows)
            places = rows.searchsorted(around)
            vectors, windows = self._best_windows(rows, probe.vector)
            return CandidatePool(
                ids=table["id"][rows],
                stamps=table["stamp"][rows],
                vectors=vectors,
                windows=windows,
                cosine=vectors @ probe.vector,
                bm25=idf @ bm25.saturate(counts, table["length"][rows], self._mean_length()),
                matched=counts > 0,
                idf=idf,
                marked=marked,
                sessions=table["session"][rows],
                around=np.where(rows.take(places, mode="clip") == around, places, -1),
                first=table["first"][rows],
                last=table["last"][rows],
                tokens=table["tokens"][rows].astype(np.int64),
            )

    def nearest(
        self, vectors: NDArray[np.float32], count: int, now: int
    ) -> list[list[tuple[int, float]]]:
        found = []
        for start in range(0, len(vectors), 32):  # release the lock often, for writers
            part = vectors[start : start + 32]
            with self.lock.reading():
                slots = self.vectors.search(part, count, self._slots(self.rows.live(now)), QUICK)
                ids = self.rows["id"][slots if self.owners is None else self.owners[slots]]
                near = self.vectors.at(slots.ravel()).reshape(*slots.shape, part.shape[1])
            cosines = np.einsum("ijk,ik->ij", near, part)
            for row_ids, row_cosines in zip(ids.tolist(), cosines.tolist(), strict=True):
                # Keep each id's best window.
                best = dict(sorted(zip(row_ids, row_cosines, strict=True)))
                found.append(sorted(best.items(), key=lambda pair: -pair[1]))
        return found

    def having(self, facets: Sequence[int], now: int) -> list[list[int]]:
        with self.lock.reading():
            ids, until = self.rows["id"], self.rows["live_until"]
            return [
                sorted(ids[rows[until[rows] > now]].tolist()) if len(rows) else []
                for rows, _ in self.postings.find(facets)
            ]

    def select(
        self, scope: Scope, past: int | None = None, limit: int | None = None, reverse: bool = False
    ) -> list[int]:
        sign = -1 if reverse else 1
        with self.lock.reading():
            ids = self.rows["id"][self._mask(scope)] * sign
        if past is not None:
            ids = ids[ids > past * sign]
        if limit is not None and limit < len(ids):
            ids = np.partition(ids, limit)[:limit]
        return list((np.sort(ids) * sign).tolist())

    def newest(self, scope: Scope, limit: int, *, most_used: bool = False) -> list[int]:
        with self.lock.reading():
            rows = self._newest(self._mask(scope), limit, most_used=most_used)
            return list(self.rows["id"][rows].tolist())

    def holders(self, terms: Sequence[int], most: int) -> list[list[int]]:
        with self.lock.reading():
            found = (rows[self.rows["present"][rows]] for rows, _ in self.postings.find(terms))
            ids = self.rows["id"]
            return [sorted(ids[rows].tolist()) if len(rows) <= most else [] for rows in found]

    def count(self, now: int) -> int:
        with self.lock.reading():
            return int(np.count_nonzero(self.rows.live(now)))

    def totals(self, now: int) -> Totals:
        with self.lock.reading():
            live = self.rows.live(now)
            levels = np.bincount(self.rows["level"][live]).tolist()
            return Totals(
                by_level={level: count for level, count in enumerate(levels) if count},
                by_source=self._count_labels(Facet.SOURCE, live),
                by_tag=self._count_labels(Facet.TAG, live),
                tokens=int(self.rows["tokens"][live].sum()),
                size=int(self.rows["size"][live].sum()),
                folded=int(self.rows["folded"][live].sum()),
            )

    def _count_labels(self, kind: Facet, live: NDArray[np.bool_]) -> dict[str, int]:
        labels = list(self.labels[kind])
        postings = self.postings.find([facet(kind, label) for label in labels])
        counts = (int(np.count_nonzero(live[posting.rows])) for posting in postings)
        return {label: count for label, count in zip(labels, counts, strict=True) if count}

    def _mask(self, scope: Scope) -> NDArray[np.bool_]:
        mask = self.rows.within(scope)
        for group in scope.facets:
            mask &= self._holding(group)
        if scope.without:
            mask &= ~self._holding(scope.without)
        for wanted in scope.ranges:
            inside = np.zeros_like(mask)
            inside[self.numbers.rows_in(wanted)] = True
            mask &= inside
        return mask

    def _newest(
        self, mask: NDArray[np.bool_], count: int, *, most_used: bool = False
    ) -> NDArray[Any]:
        usage = self.rows["usage"]
        rows = (mask & (usage > 0) if most_used else mask).nonzero()[0]
        order = ("usage", "last", "id") if most_used else ("last", "id")
        ahead = rows[:0]
        for by in order:  # narrow down by each key, to sort only the few that can win
            if len(rows) > (wanted := count - len(ahead)):
                values = self.rows[by][rows]
                least = np.sort(values)[-wanted]  # `partition` is slow among equal values
                ahead, rows = np.concatenate([ahead, rows[values > least]]), rows[values == least]
        rows = np.concatenate([ahead, rows])
        return np.asarray(rows[np.lexsort([self.rows[by][rows] for by in order[::-1]])[::-1]])

    def _holding(self, facets: Sequence[int]) -> NDArray[np.bool_]:
        held = np.zeros(len(self.rows), np.bool_)
        for posting in self.postings.find(facets):
            held[posting.rows] = True
        return held

    def _slots(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return mask if self.owners is None else mask.take(self.owners)

    def _mean_length(self) -> float:
        return self.rows.total_length / max(len(self.rows.row_of), 1)

    def _holders(self, term: Posting) -> int:
        if len(self.rows.row_of) == len(self.rows):
            return len(term.rows)
        return int(np.count_nonzero(self.rows["present"].take(term.rows)))

    def _candidates(
        self, probe: Probe, terms: list[Posting], idf: NDArray[np.float32], mask: NDArray[np.bool_]
    ) -> NDArray[np.int32]:
        """Return the rows of a recall's candidates, ascending.

        They are the probe's direct hits (seeds), and the memories written just before and after the
        best of those in their sessions.
        """
        seeds = [
            self._by_vector(probe.vector, probe.depth, mask),
            self._by_terms(terms, idf, probe.depth, mask),
        ]
        if probe.spans:
            during = np.zeros_like(mask)
            for start, end in probe.spans:
                during |= (self.rows["last"] >= start) & (self.rows["first"] < end)
            seeds.append(self._by_vector(probe.vector, probe.depth // 2, mask & during))
        beside = self.rows.around(np.concatenate([best[: probe.expand] for best in seeds])).ravel()
        if (crowd := self._holding(probe.crowding))[np.concatenate(seeds)].any():
            seeds.append(self._by_vector(probe.vector, probe.depth, mask & ~crowd))
            seeds.append(self._by_terms(terms, idf, probe.depth, mask & ~crowd))
        if probe.favoured:
            favoured = mask & self._holding(probe.favoured)
            seeds.append(self._by_vector(probe.vector, probe.depth // 2, favoured))
        if probe.ids:
            seeds.append((mask & np.isin(self.rows["id"], probe.ids)).nonzero()[0])
        if probe.newest:
            seeds.append(self._newest(mask, probe.depth))
        rows = np.sort(np.concatenate([[-1], *seeds, beside[mask[beside]]]))
        return rows[1:][rows[1:] > rows[:-1]].astype(np.int32)

    def _by_vector(
        self, vector: NDArray[np.float32], count: int, mask: NDArray[np.bool_]
    ) -> NDArray[Any]:
        """Return the `count` nearest rows, best first.

        A long text has several vectors, so the search widens until it has enough distinct rows.
        """
        allowed, wanted = self._slots(mask), count
        while True:
            slots = self.vectors.search(vector[None], wanted, allowed, THOROUGH)[0]
            if self.owners is None:
                return np.asarray(slots)
            rows = list(dict.fromkeys(self.owners[slots].tolist()))
            if len(rows) >= count or len(slots) < wanted:
                return np.array(rows[:count], np.int64)
            wanted *= 4

    def _by_terms(
        self, terms: list[Posting], idf: NDArray[np.float32], count: int, mask: NDArray[np.bool_]
    ) -> NDArray[Any]:
        """The rows with the highest BM25, best first."""
        lengths, mean = self.rows["length"], self._mean_length()
        scores, room, common = np.zeros(len(mask), np.float32), SEED_POSTINGS, []
        for which in np.argsort(-idf).tolist():
            rows, counts = terms[which]
            if len(rows) > room and room < SEED_POSTINGS:
                common.append(which)
                continue
            kept = mask.take(rows).nonzero()[0][-SEED_POSTINGS:]
            rows = rows[kept].astype(np.intp)
            scores[rows] += idf[which] * bm25.saturate(counts[kept], lengths[rows], mean)
            room -= len(rows)
        rows = _best(scores, (scores > 0).nonzero()[0], count * (8 if common else 1))
        for which in common:
            counts = terms[which].counts_in(rows.astype(np.int32))
            scores[rows] += idf[which] * bm25.saturate(counts, lengths[rows], mean)
        rows = _best(scores, rows, count)
        return rows[np.argsort(-scores[rows], kind="stable")]

    def _best_windows(
        self, rows: NDArray[np.int32], vector: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        slots, windows = self.rows["slot"][rows], self.rows["windows"][rows]
        best = np.zeros(len(rows), np.int64)
        for place in (windows > 1).nonzero()[0]:
            span = slice(slots[place], slots[place] + windows[place])
            best[place] = (self.vectors.levels_at(span) @ vector).argmax()
        return self.vectors.at(slots + best), best


def _best(scores: NDArray[np.float32], rows: NDArray[Any], count: int) -> NDArray[Any]:
    if len(rows) <= count:
        return rows
    return np.asarray(rows[np.argpartition(-scores[rows], count)[:count]])
