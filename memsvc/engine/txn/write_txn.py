"""A write transaction: the buffered writes of one mutation, before they are committed."""

import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterable

from memsvc.api import records
from memsvc.config import Settings
from memsvc.engine.txn.change_types import change_type, changes_link, filters_left
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.review_queue import QueueChanges
from memsvc.index.documents import Facet, facet, usage_of
from memsvc.index.local.follower import log_length
from memsvc.index.search import Scope
from memsvc.models.embedding import Embedding, pack_vectors
from memsvc.storage.base import Batch, Table
from memsvc.storage.changelog import Event, new_batch
from memsvc.v1.record_pb2 import CHANGE_TYPE_CLEARED, CHANGE_TYPE_LINKED, Record

_ID_NOISE_BITS = 10


class WriteTxn:
    """A write transaction: it buffers writes, and its reads see them.

    To change a record, `get` it, edit it and `put` it.
    """

    def __init__(self, view: ReadView, locked: bool = False, queue_limit: int = 0) -> None:
        self.view, self.now = view, view.now
        self.locked = locked  # the write lock is held, so skip optional model calls
        self._records: dict[str, Record | None] = {}
        self._was_live: dict[str, bool] = {}  # for each record read from storage
        self._changed: set[str] = set()
        self._touched: set[str] = set()
        self._keyed: dict[str, set[str]] = {}  # key -> ids of the records that have or had it
        self._writes: defaultdict[Table, dict[bytes, bytes | None]] = defaultdict(dict)
        self._cleared: set[Table] = set()
        self._dropped = False
        self.only_uses = False  # it only counts uses, so concurrent writers need not retry
        self.queue = QueueChanges(view, queue_limit)
        self.erased: set[str] = set()  # memories that stored replies must no longer quote

    @property
    def changes_search(self) -> bool:
        return bool(self._changed or self._cleared or self._dropped)

    def fetch(self, ids: Iterable[str]) -> list[Record]:
        """The records with these ids that exist, in order, with this transaction's changes."""
        ids = list(ids)
        if missing := [each for each in ids if each not in self._records]:
            found = self.view.records(missing)
            self._records |= dict.fromkeys(missing) | found
            self._was_live |= {r.id: records.is_live(r, self.now) for r in found.values()}
        return [record for each in ids if (record := self._records[each]) is not None]

    def select(self, scope: Scope) -> list[Record]:
        """The records that were in `scope` when the transaction began, and still exist."""
        return self.fetch(map(records.id_text, self.view.search.select(scope)))

    def get(self, memory_id: str) -> Record | None:
        found = self.fetch([memory_id])
        return found[0] if found else None

    def live(self, ids: Iterable[str]) -> list[Record]:
        return [record for record in self.fetch(ids) if records.is_live(record, self.now)]

    def look_up_keys(self, keys: Iterable[str]) -> None:
        """Look up many keys in one search, so that later calls of `holder` need none."""
        if new := [key for key in set(keys) if key and key not in self._keyed]:
            found = self.view.search.having([facet(Facet.KEY, key) for key in new], self.now)
            for key, ids in zip(new, found, strict=True):
                self._keyed[key] = set(map(records.id_text, ids))
            self.fetch(each for key in new for each in self._keyed[key])

    def keyed_ids(self) -> list[str]:
        """Ids of the records under the keys that this transaction has looked up or written."""
        return [each for ids in self._keyed.values() for each in ids]

    def holder(self, key: str) -> Record | None:
        """The live memory with this key."""
        self.look_up_keys([key])
        holders = [r for r in self.live(self._keyed.get(key, ())) if r.key == key]
        return holders[0] if holders else None

    def put(
        self, record: Record, embedding: Embedding | None = None, *, keeps_etag: bool = False
    ) -> None:
        """Write a record. A new one, or one whose text changed, needs its embedding."""
        if record.id in self._was_live and record.id not in self._changed and not keeps_etag:
            record.changes += 1
        self._records[record.id] = record
        self._changed.add(record.id)
        if record.key and not record.replaced_by:
            self.look_up_keys([record.key])
            self._keyed[record.key].add(record.id)
        if embedding is not None:
            key = records.id_key(record.id)
            record.window_starts[:] = embedding.window_starts
            self.write(Table.VECTORS, key, pack_vectors(embedding.vectors))
            self.write(Table.TOKEN_BITS, key, embedding.token_bits.tobytes() or None)

    def touch(self, record: Record) -> None:
        """Write a record without reindexing it or changing its etag.

        Use this only if no indexed field has changed, other than the count of uses.
        """
        self._records[record.id] = record
        self._touched.add(record.id)

    def mark_reviewed(self, record: Record, is_reviewed: bool) -> None:
        """Set the record's `reviewed` flag, and add it to the review queue or remove it.

        If the queue is full, an unreviewed record waits for Consolidate.
        """
        record.reviewed = is_reviewed
        self.touch(record)
        if not is_reviewed:
            self.queue.add(record)
        elif record.id in self._was_live:
            self.queue.discard(record.id)

    def remove(self, memory_id: str) -> None:
        if (record := self.get(memory_id)) is not None:
            if not record.reviewed:
                self.queue.discard(memory_id)
            self._records[memory_id] = None
            self._changed.add(memory_id)
            self.erased.add(memory_id)
            for table in (Table.VECTORS, Table.TOKEN_BITS):
                self.write(table, records.id_key(memory_id), None)

    def write(self, table: Table, key: bytes, value: bytes | None) -> None:
        self._writes[table][key] = value

    def clear(self, tables: Iterable[Table]) -> None:
        self._cleared.update(tables)

    def drop(self) -> None:
        """Delete the whole namespace at commit, and discard this transaction's other writes."""
        self._dropped = True

    def total_memories(self) -> int:
        """How many live memories the namespace will have once this transaction is committed."""
        gained = len(self.live(self._changed))
        lost = sum(1 for each in self._changed if self._was_live.get(each))
        return self.view.search.count(self.now) + gained - lost

    def batch(self, settings: Settings) -> Batch | None:
        """The buffered writes and their log entry as a storage batch, or None if there are none."""
        for table, rows in self.queue.writes().items():
            self._writes[table] |= rows
        if not (self.changes_search or self._touched or self._writes):
            return None
        keep = settings.log_entries
        if self._changed or self._touched:
            keep = log_length(settings, self.view.search.count(self.now))
        touched = self.fetch(self._touched - self._changed)
        usage = {records.id_number(record.id): usage_of(record) for record in touched}
        batch = new_batch(
            self.view.head,
            1 if self._cleared else keep,
            changed=map(records.id_number, self._changed),
            touched=usage.keys(),
            usage=usage,
            reset=bool(self._cleared),
            only_uses=self.only_uses,
            events=self._events(),
            made_us=self.now,
        )
        for memory_id in sorted(self._changed | self._touched):
            record = self._records[memory_id]
            stored = None if record is None else record.SerializeToString()
            self.write(Table.RECORDS, records.id_key(memory_id), stored)
        batch.writes, batch.clear, batch.drop = self._writes, self._cleared, self._dropped
        return batch

    def _events(self) -> dict[int, Event]:
        """The Watch event for each memory that this transaction affects, in order of id."""
        if Table.RECORDS in self._cleared:
            return {0: Event(CHANGE_TYPE_CLEARED)}
        ids = set() if self.only_uses else self._changed | self._touched
        earlier = self.view.records(each for each in ids if each in self._was_live)
        events: dict[str, Event] = {}
        for each in ids:
            before, after = earlier.get(each), self._records[each]
            if not (kind := change_type(before, after, is_erased=each in self.erased)):
                continue
            if before is None or after is None:
                events[each] = Event(kind)
                continue
            events[each] = Event(kind, filters_left(before, after))
            for other in self.live(records.linked_ids(after)):
                if changes_link(before, after, other, self.live(other.conflicts_with), self.now):
                    events.setdefault(other.id, Event(CHANGE_TYPE_LINKED))
        return {records.id_number(each): events[each] for each in sorted(events)}


_id_lock = threading.Lock()
_last_id = 0
_noise = random.Random()  # not os.urandom: a system call for each id would release the GIL


def new_id() -> str:
    """A new memory id: the time in microseconds and a few random bits, so ids sort by age.

    Two writers cannot commit the same id, since a transaction commits only if no other has created
    a memory meanwhile.
    """
    global _last_id
    with _id_lock:
        fresh = time.time_ns() // 1000 << _ID_NOISE_BITS | _noise.getrandbits(_ID_NOISE_BITS)
        _last_id = max(_last_id + 1, fresh)
        return records.id_text(_last_id)
