"""Search inside Postgres, for the namespaces that have no index in this process.

For vectors, pgvector shortlists the scope by the Hamming distance of sign bits, and ranks the
shortlist by cosine. Unlike an HNSW graph shared by all namespaces, this loses no results to a
filter or to a larger namespace. For terms, text search finds the matches and `bm25` scores them.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.index import bm25
from memsvc.index.local.vectors import Vectors
from memsvc.index.postgres import queries
from memsvc.index.postgres.tables import SearchTables, Space, array, bit_string, signs
from memsvc.index.search import CandidatePool, Probe, Scope, Totals
from memsvc.models.embedding import unpack_vectors
from memsvc.storage.base import Table
from memsvc.storage.postgres import PostgresStorage

# How many memories are ranked by cosine, so a scope up to this size is searched exactly. Among
# 100,000 notes, this many hold 99% of the true top 50. A larger namespace gets the same share.
SHORTLIST = 800
SHORTLIST_SHARE = 0.008
DEDUP_SHORTLIST = 32  # duplicates are so close that sign bits find them easily
# For this many query vectors or more, fetching all sign bits once beats a scan for each vector.
BULK_FROM = 4
_POSTING = np.dtype([("id", ">i8"), ("count", ">i4"), ("length", ">i4")])


class PostgresSearches:
    def __init__(self, storage: PostgresStorage, dimension: Callable[[], int]) -> None:
        self._storage = storage
        self._tables = SearchTables(storage, dimension)
        storage.on_commit = self._tables.follow

    def search(self, namespace: str, head: tuple[int, int]) -> "PostgresSearch":
        return PostgresSearch(self._storage, namespace, self._tables.current(namespace))

    def close(self) -> None:
        self._storage.on_commit = None


class _Candidate(NamedTuple):
    id: int
    stamp: int
    session: int
    first: int
    last: int
    tokens: int
    length: int
    window: int
    before: list[int]
    after: list[int]
    facets: list[int]
    halfvec: bytes


class PostgresSearch:
    kind = "pgvector"

    def __init__(self, storage: PostgresStorage, namespace: str, space: Space) -> None:
        self._storage, self._namespace, self.space = storage, namespace, space
        self._mean_length = space.length / max(space.memories, 1)

    def pool(self, probe: Probe, scope: Scope) -> CandidatePool:
        where = queries.conditions(self.space, scope)
        leading, others = [queries.by_vector(where, probe.depth)], []
        if probe.spans:
            during = " OR ".join(f"last >= {a:d} AND first < {b:d}" for a, b in probe.spans)
            leading.append(queries.by_vector(f"{where} AND ({during})", probe.depth // 2))
        if probe.favoured:
            favoured = f"{where} AND facets && '{array(self.space.salted(probe.favoured))}'"
            others.append(queries.by_vector(favoured, probe.depth // 2))
        uncrowded = queries.without(where, self.space.salted(probe.crowding))
        if probe.newest:
            others.append(queries.newest(where))
        vector = _halfvec(probe.vector)
        [(packed, apart, *found)] = self._ask(
            queries.together(
                [queries.POSTINGS, queries.by_vector(uncrowded, probe.depth), *leading, *others]
            ),
            terms=array(self.space.lexemes(probe.terms)),
            vector=vector,
            signs=bit_string(signs(probe.vector)),
            shortlist=max(SHORTLIST, int(SHORTLIST_SHARE * self.space.memories), 4 * probe.depth),
            limit=probe.depth,
        )
        postings = list(map(_posting, packed))
        idf = bm25.idf([len(posting) for posting in postings], self.space.memories)
        by_terms = self._by_terms(postings, idf, probe.depth, where)
        if apart:
            apart += self._by_terms(postings, idf, probe.depth, uncrowded)
        leaders = (best[: probe.expand] for best in (by_terms, *found[: len(leading)]))
        rows = self._ask(
            queries.candidates(where),
            seeds=array(chain(by_terms, apart, probe.ids, *found)),
            leaders=array(chain(*leaders)),
            vector=vector,
        )
        return self._pool_of(list(map(_Candidate._make, rows)), probe, postings, idf)

    def nearest(
        self, vectors: NDArray[np.float32], count: int, now: int
    ) -> list[list[tuple[int, float]]]:
        shortlists = self._shortlists(signs(vectors), max(DEDUP_SHORTLIST, 4 * count), now)
        ids = list(set().union(*shortlists))
        keys = [records.number_key(number) for number in ids]
        stored = dict(
            zip(ids, self._storage.read(self._namespace, Table.VECTORS, keys), strict=True)
        )
        found = []
        for vector, shortlist in zip(vectors, shortlists, strict=True):
            held = {each: packed for each in shortlist if (packed := stored[each])}
            cosines = unpack_vectors(b"".join(held.values()), len(vector)) @ vector
            owners = [each for each, packed in held.items() for _ in packed[:: len(vector)]]
            # Keep each id's best window.
            best = dict(sorted(zip(owners, cosines.tolist(), strict=True)))
            found.append(sorted(best.items(), key=lambda pair: -pair[1])[:count])
        return found

    def having(self, facets: Sequence[int], now: int) -> list[list[int]]:
        rows = self._ask(queries.HOLDERS, facets=array(self.space.salted(facets)), now=now)
        return [ids or [] for (ids,) in rows]

    def select(
        self, scope: Scope, past: int | None = None, limit: int | None = None, reverse: bool = False
    ) -> list[int]:
        where = queries.conditions(self.space, scope)
        if past is not None:
            where += f" AND id {'<' if reverse else '>'} {past:d}"
        order = "DESC" if reverse else "ASC"
        statement = f"SELECT id FROM memsvc_cards WHERE {where} ORDER BY id {order} LIMIT %(limit)s"
        return self._ids(statement, limit=limit)

    def newest(self, scope: Scope, limit: int, *, most_used: bool = False) -> list[int]:
        where = queries.conditions(self.space, scope)
        return self._ids(queries.newest(where, most_used=most_used), limit=limit)

    def holders(self, terms: Sequence[int], most: int) -> list[list[int]]:
        rows = self._ask(queries.POSTINGS, terms=array(self.space.lexemes(terms)))
        postings = (_posting(packed) for (packed,) in rows)
        return [each["id"].tolist() if len(each) <= most else [] for each in postings]

    def count(self, now: int) -> int:
        rows = self._ask(queries.LIVE_COUNT, name=self._namespace.encode(), now=now)
        return int(rows[0][0]) if rows else 0

    def totals(self, now: int) -> Totals:
        totals = Totals()
        rows = self._ask(queries.totals(queries.conditions(self.space, Scope(now))))
        for kind, label, count, tokens, size, folded in rows:
            if kind == "level":
                totals.by_level[int.from_bytes(label)] = count
            else:
                (totals.by_tag if kind == "tag" else totals.by_source)[label.decode()] = count
            totals.tokens += tokens
            totals.size += size
            totals.folded += folded
        return totals

    def _ask(self, statement: str, **parameters: object) -> list[Any]:
        return self._storage.query(statement, {"space": self.space.number, **parameters})

    def _ids(self, statement: str, **parameters: object) -> list[int]:
        return [number for (number,) in self._ask(statement, **parameters)]

    def _by_terms(
        self, postings: list[NDArray[Any]], idf: NDArray[np.float32], count: int, where: str
    ) -> list[int]:
        hits = np.concatenate([np.empty(0, _POSTING), *postings])
        weights = idf.repeat([len(posting) for posting in postings])
        weights *= bm25.saturate(hits["count"], hits["length"], self._mean_length)
        ids, holder = np.unique(hits["id"], return_inverse=True)
        ranked = ids[np.argsort(-np.bincount(holder, weights), kind="stable")]
        # Check the scope for the best matches first, and for the rest only if too few pass.
        best: list[int] = []
        for part in np.split(ranked, [2 * count, 20 * count]):
            if len(best) < count and (tried := part.tolist()):
                admitted = set(self._ids(queries.among(where), ids=array(tried)))
                best += (each for each in tried if each in admitted)
        return best[:count]

    def _shortlists(self, wanted: NDArray[np.uint8], size: int, now: int) -> list[list[int]]:
        where = queries.conditions(self.space, Scope(now))
        if len(wanted) < BULK_FROM:
            bits = array(map(bit_string, wanted))
            rows = self._ask(queries.shortlists(where), signs=bits, shortlist=size)
            return [ids for (ids,) in rows]
        [(packed,)] = self._ask(queries.all_signs(where))
        layout = np.dtype([("id", ">i8"), ("bits", ">i4"), ("signs", np.uint8, wanted.shape[1:])])
        windows = np.frombuffer(packed or b"", layout)
        if not len(windows):
            return [[] for _ in wanted]
        faiss.omp_set_num_threads(1)  # holds for the calling thread only
        known = np.ascontiguousarray(windows["signs"])
        _, places = faiss.knn_hamming(wanted, known, min(size, len(windows)))
        return list(windows["id"][places].tolist())

    def _pool_of(
        self,
        rows: list[_Candidate],
        probe: Probe,
        postings: list[NDArray[Any]],
        idf: NDArray[np.float32],
    ) -> CandidatePool:
        def column(name: str) -> NDArray[np.int64]:
            return np.array([getattr(row, name) for row in rows], np.int64)

        ids = column("id")
        counts = np.zeros((len(postings), len(rows)), np.int32)
        for term, posting in zip(counts, postings, strict=True):
            if len(posting):
                nearest = posting.take(posting["id"].searchsorted(ids), mode="clip")
                term[:] = nearest["count"] * (nearest["id"] == ids)
        marks = [set(self.space.salted(group)) for group in probe.marks]
        marked = [[not group.isdisjoint(row.facets) for row in rows] for group in marks]
        place_of = {row.id: place for place, row in enumerate(rows)}
        around = np.full((len(rows), 4), -1, np.int64)
        for places, row in zip(around, rows, strict=True):
            for sides, beside in (((1, 0), row.before), ((2, 3), row.after)):
                for side, neighbour in zip(sides, beside, strict=False):
                    places[side] = place_of.get(neighbour, -1)
        levels = np.frombuffer(b"".join(row.halfvec[4:] for row in rows), ">f2")
        # Quantize as the local index does, so that scores stay the same if a local copy takes over.
        rounded = Vectors(len(probe.vector))
        rounded.add(unpack_vectors(levels.astype(np.int8).tobytes(), len(probe.vector)))
        vectors = rounded.at(np.arange(len(rows)))
        return CandidatePool(
            ids=ids,
            stamps=column("stamp"),
            vectors=vectors,
            windows=column("window"),
            cosine=vectors @ probe.vector,
            bm25=idf @ bm25.saturate(counts, column("length"), self._mean_length),
            matched=counts > 0,
            idf=idf,
            marked=np.array(marked, np.bool_).reshape(len(marks), len(rows)),
            sessions=column("session"),
            around=around,
            first=column("first"),
            last=column("last"),
            tokens=column("tokens"),
        )


def _posting(packed: bytes | None) -> NDArray[Any]:
    """Unpack one term's matches from `queries.POSTINGS`, sorted by id."""
    holders = np.frombuffer(packed or b"", _POSTING)
    return holders[holders["id"].argsort(kind="stable")]


def _halfvec(vector: NDArray[np.float32]) -> str:
    return f"[{','.join(f'{part:.4g}' for part in vector.tolist())}]"
