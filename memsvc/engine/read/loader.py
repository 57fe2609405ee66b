"""Loads what a recall needs from storage and from the embedder, through the cache.

Embeddings are always cached. Records and token bits (the signs of a text's token vectors) are
cached only if the store is remote. Each cache key includes the namespace, and either the text or
the record's stamp, which changes whenever the record does. So an entry is never stale, and never
serves another namespace. A "place" is a candidate's index in the arrays of a pool or a ranking.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.engine.core import Core
from memsvc.engine.records import sightings
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.search import CandidatePool
from memsvc.patterns.sentences import Span
from memsvc.ranking.ranking import Ranking
from memsvc.storage.base import Table
from memsvc.storage.changelog import changes_since
from memsvc.v1.record_pb2 import Record


def sentence_vector(core: Core, namespace: str, text: str) -> NDArray[np.float32]:
    key = ("sentence", namespace, text)
    vector: NDArray[np.float32] | None = core.cache.get(key)
    if vector is None:
        vector = core.embedder.embed_query(text).vectors[0]
        core.cache.put(key, vector, vector.nbytes + len(text))
    return vector


def windows(core: Core, namespace: str, record: Record, text: str) -> list[Span]:
    """The character span of the text that each of the record's vectors stands for.

    Only the starts are stored, so each span is extended a little into the next.
    """
    starts = record.window_starts[:]
    if not starts:  # it is short or faded, or was embedded without recording the starts
        key = ("windows", namespace, record.id, hash(text))
        if (starts := core.cache.get(key)) is None:
            starts = [start for start, _ in core.embedder.windows(text)]
            core.cache.put(key, starts, 40 * len(starts))
    ends = [after + (after - start) // 4 for start, after in pairwise(starts)]
    return list(zip(starts, [*ends, len(text)], strict=True))


def token_bits(
    core: Core, view: ReadView, pool: CandidatePool | Ranking, places: NDArray[np.intp]
) -> dict[int, bytes]:
    """Return a map from each of `places` to that candidate's stored token bits, if it has any."""
    found, _ = _rows(core, view, Table.TOKEN_BITS, pool, places)
    return {place: bits for place, bits in zip(places.tolist(), found, strict=True) if bits}


def stored_records(
    core: Core, view: ReadView, ranking: Ranking, places: NDArray[np.intp]
) -> tuple[list[bytes | None], list[int]]:
    """The serialized records at these places of the ranking, and their token counts.

    A record that was forgotten since the search is None or empty. A count is 0 if the record may
    have changed since.
    """
    found, changed = _rows(core, view, Table.RECORDS, ranking, places)
    tokens = ranking.tokens[places]
    if changed:  # a text may no longer be the one whose tokens the search counted
        tokens[changed] = 0
    return found, tokens.tolist()


def as_it_was(now: Record, moment: int) -> Record | None:
    """The record as it was at `moment`, without later sightings.

    Returns None if it had no sighting by then, or if fading has erased the text of that time.
    """
    for record in sightings.without(now, lambda _, sighting: sighting.first_us > moment)[:1]:
        for sighting in records.sightings_of(record):
            if sighting.last_us > moment:
                sighting.last_us = sighting.first_us
        return record
    return None


def _rows(
    core: Core,
    view: ReadView,
    table: Table,
    pool: CandidatePool | Ranking,
    places: NDArray[np.intp],
) -> tuple[list[bytes | None], list[int]]:
    """Read the table's rows for the candidates at these places, cached if the store is remote.

    Also returns the indices of the rows that are records which may have changed since the search.
    """
    ids = pool.ids[places].tolist()
    if not core.storage.is_remote:  # a local store is as quick as the cache
        return _read(view, table, ids)
    pairs = zip(ids, pool.stamps[places].tolist(), strict=True)
    keys = [(table, view.namespace, *pair) for pair in pairs]
    found = core.cache.get_many(keys)
    missing = [at for at, row in enumerate(found) if row is None]
    rows, changed = _read(view, table, [ids[at] for at in missing])
    for at, row in zip(missing, rows, strict=True):
        found[at] = row or b""
    changed = [missing[at] for at in changed]
    core.cache.put_many((keys[at], found[at], len(found[at])) for at in {*missing} - {*changed})
    return found, changed


def _read(view: ReadView, table: Table, ids: list[int]) -> tuple[list[bytes | None], list[int]]:
    rows = view.read(table, list(map(records.number_key, ids)))
    if table != Table.RECORDS or not ids:
        return rows, []
    changes = changes_since(view.storage, view.namespace, view.head)
    if changes and not changes.changed:
        return rows, []
    return rows, [at for at, each in enumerate(ids) if not changes or each in changes.changed]
