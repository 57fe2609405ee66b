"""The cached reads of a recall: embeddings, token bits and records.

A key holds the namespace, and the record's stamp, so no entry can be foreign or stale.
"""

import copy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.decay import levels
from memsvc.engine.core import Core
from memsvc.engine.records import sightings
from memsvc.engine.records.to_proto import to_memory
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.search import CandidatePool
from memsvc.models.embedding import Embedding
from memsvc.recall.ranking import Ranking
from memsvc.storage.base import Table
from memsvc.text.sentences import Span
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import Memory
from memsvc.v1.record_pb2 import Record

DECODED_BYTES = 2500  # what a record and its memory cost in the process, beyond their contents


@dataclass(slots=True)
class LoadedRecord:
    """A record, with the fields that ranking reads taken out. Calls share it."""

    record: Record
    id: str
    text: str
    conflicts: list[str]
    covered_by: list[str]
    size: int
    tokens: int  # by the default counter
    _memory: Memory | None = None

    def restored(self) -> "LoadedRecord | None":
        """At the full level, if it has decayed and its words are kept."""
        if not levels.can_restore(self.record):
            return None
        record = copy.copy(self.record)
        levels.restore(record)
        return of(record)

    def memory(self) -> Memory:
        if self._memory is None:
            self._memory = to_memory(self.record)
        return self._memory


def of(record: Record, size: int | None = None, tokens: int | None = None) -> LoadedRecord:
    text = records.text_of(record)
    links = record.conflicts_with[:], record.covered_by[:]
    return LoadedRecord(
        record, record.id, text, *links, size or record.ByteSize(), tokens or estimate(text)
    )


def query_embedding(core: Core, namespace: str, text: str) -> Embedding:
    key = ("query", namespace, text)
    embedding: Embedding | None = core.cache.get(key)
    if embedding is None:
        embedding = core.embedder.embed_query(text)
        size = embedding.vectors.nbytes * (len(embedding.token_bits) + 2) + len(text)
        core.cache.put(key, embedding, size)
    return embedding


def sentence_vector(core: Core, namespace: str, text: str) -> NDArray[np.float32]:
    key = ("sentence", namespace, text)
    vector: NDArray[np.float32] | None = core.cache.get(key)
    if vector is None:
        vector = core.embedder.embed_query(text).vectors[0]
        core.cache.put(key, vector, vector.nbytes + len(text))
    return vector


def windows(core: Core, namespace: str, record: Record, text: str) -> list[Span]:
    """The span behind each of its vectors, or a little more."""
    starts = record.window_starts[:]
    if not starts:  # it is short or decayed, or an earlier release or another model embedded it
        key = ("windows", namespace, record.id, hash(text))
        if (starts := core.cache.get(key)) is None:
            starts = [start for start, _ in core.embedder.windows(text)]
            core.cache.put(key, starts, 40 * len(starts))
    ends = [after + (after - start) // 4 for start, after in pairwise(starts)]
    return list(zip(starts, [*ends, len(text)], strict=True))


def token_bits(
    core: Core, view: ReadView, pool: CandidatePool, places: NDArray[np.intp]
) -> dict[int, bytes]:
    """By place, for those that have any."""
    if core.storage.is_remote:
        found = _cached_bits(core, view, _keys(Table.TOKEN_BITS, view, pool, places))
    else:  # the store is as quick as the cache, and there is nothing to decode
        found = view.read(
            Table.TOKEN_BITS, list(map(records.number_key, pool.ids[places].tolist()))
        )
    return {place: bits for place, bits in zip(places.tolist(), found, strict=True) if bits}


def loaded(
    core: Core, view: ReadView, pool: Ranking, places: NDArray[np.intp]
) -> list[LoadedRecord | None]:
    """`None` for a memory that was forgotten since the search."""
    keys = _keys(Table.RECORDS, view, pool, places)
    found = core.cache.get_many(keys)
    if missing := [at for at, each in enumerate(found) if each is None]:
        rows = _read(view, keys, missing)
        # After a commit, a text may no longer be the one whose tokens the search counted.
        is_as_searched = core.storage.head(view.namespace) == view.head
        counts = pool.tokens[places].tolist()
        for at, row in zip(missing, rows, strict=True):
            if row:
                record = Record.FromString(row)
                found[at] = of(record, len(row), counts[at] if is_as_searched else None)
        core.cache.put_many(
            [
                (keys[at], found[at], 3 * found[at].size + DECODED_BYTES)
                for at in missing
                if found[at]
            ]
        )
    return found


def as_it_was(now: Record, moment: int) -> LoadedRecord | None:
    """Without what was sighted later. `None` if the words of that time have decayed."""
    for record in sightings.without(now, lambda _, witness: witness.first_us > moment)[:1]:
        for witness in records.witnesses(record):
            if witness.last_us > moment:
                witness.last_us = witness.first_us
        return of(record)
    return None


_Key = tuple[Table, str, int, int]


def _keys(
    table: Table, view: ReadView, pool: CandidatePool | Ranking, places: NDArray[np.intp]
) -> list[_Key]:
    pairs = zip(pool.ids[places].tolist(), pool.stamps[places].tolist(), strict=True)
    return [(table, view.namespace, number, stamp) for number, stamp in pairs]


def _cached_bits(core: Core, view: ReadView, keys: list[_Key]) -> list[bytes | None]:
    found = core.cache.get_many(keys)
    if missing := [at for at, bits in enumerate(found) if bits is None]:
        for at, bits in zip(missing, _read(view, keys, missing), strict=True):
            found[at] = bits or b""
        core.cache.put_many([(keys[at], found[at], len(found[at])) for at in missing])
    return found


def _read(view: ReadView, keys: list[_Key], missing: list[int]) -> list[bytes | None]:
    return view.read(keys[0][0], [records.number_key(keys[at][2]) for at in missing])
