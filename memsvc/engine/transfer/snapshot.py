"""A consistent snapshot of a namespace's records, taken while writes continue.

It needs no long transaction. The records are copied page by page, the change log tells which
changed meanwhile, and those are read again. Writers are blocked only while the last few are read.
"""

import heapq
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.errors import ResourceExhausted
from memsvc.storage.base import Head, Storage, Table
from memsvc.storage.changelog import changes_since
from memsvc.v1.record_pb2 import LEVEL_FULL, Item, Record

PAGE = 200
IN_MEMORY_BYTES = 16 << 20  # a larger copy goes to an anonymous temporary file


def snapshot_items(storage: Storage, namespace: str, call: CallContext) -> Iterator[Item]:
    """Yield the namespace's records as export items, in order of id. Faded ones have a vector."""
    try:
        with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as spool:
            copy = _Copy(storage, namespace, spool, call)
            copy.take()
            copy.follow()
            storage.commit(namespace, copy.finish)
            yield from copy.items()
    except OSError as error:
        raise ResourceExhausted(
            f"an export needs room for a temporary file ({error.strerror}); free some or set TMPDIR"
        ) from None


class _Copy:
    _head: Head | None  # the last log entry seen; None if the log no longer reaches back to it
    _stale: set[int]
    _newer: dict[str, Item | None]

    def __init__(
        self, storage: Storage, namespace: str, spool: IO[bytes], call: CallContext
    ) -> None:
        self._storage, self._namespace, self._spool, self._call = storage, namespace, spool, call

    def take(self) -> None:
        self._head, self._stale, self._newer = self._storage.head(self._namespace), set(), {}
        self._spool.seek(0)
        self._spool.truncate()
        for page in self._storage.pages(self._namespace, Table.RECORDS, size=PAGE):
            self._call.check()
            for item in self._items(stored for _, stored in page):
                data = item.SerializeToString()
                self._spool.write(len(data).to_bytes(4) + data)
            self._note_changes()
            if self._head is None:
                return

    def follow(self) -> None:
        """Read again the records that have changed since they were copied."""
        self._note_changes()
        ids, self._stale = sorted(self._stale), set()
        for start in range(0, len(ids), PAGE):
            self._read_again([records.id_text(number) for number in ids[start : start + PAGE]])

    def finish(self, _: Head) -> None:
        """Catch up with the last changes. It is called under the write lock.

        If the log no longer reaches back to the copy, everything is copied again while writers
        wait.
        """
        self.follow()
        if self._head is None:
            self.take()

    def items(self) -> Iterator[Item]:
        older = (item for item in self._spooled() if item.memory.id not in self._newer)
        newer = (item for _, item in sorted(self._newer.items()) if item is not None)
        return iter(heapq.merge(older, newer, key=lambda item: item.memory.id))

    def _note_changes(self) -> None:
        if self._head is not None:
            changes = changes_since(self._storage, self._namespace, self._head)
            self._head = changes.head if changes else None
            self._stale |= changes.changed | changes.touched if changes else set()

    def _read_again(self, ids: Sequence[str]) -> None:
        stored = self._storage.read(self._namespace, Table.RECORDS, list(map(records.id_key, ids)))
        self._newer |= dict.fromkeys(ids)
        self._newer |= {item.memory.id: item for item in self._items(filter(None, stored))}

    def _items(self, stored: Iterable[bytes]) -> list[Item]:
        items = [Item(namespace=self._namespace, memory=Record.FromString(each)) for each in stored]
        if decayed := [item for item in items if item.memory.level != LEVEL_FULL]:
            keys = [records.id_key(item.memory.id) for item in decayed]
            vectors = self._storage.read(self._namespace, Table.VECTORS, keys)
            for item, vector in zip(decayed, vectors, strict=True):
                item.vector = vector or b""
        return items

    def _spooled(self) -> Iterator[Item]:
        self._spool.seek(0)
        while size := self._spool.read(4):
            yield Item.FromString(self._spool.read(int.from_bytes(size)))
