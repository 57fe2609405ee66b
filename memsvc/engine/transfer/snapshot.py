"""A consistent snapshot of the records of a namespace, taken while writers go on.

No backend is asked to hold a transaction for that. The records are copied page by page, the change
log tells which of them changed meanwhile, and those are read again. Writers wait only for the last
few of these.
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
IN_MEMORY_BYTES = 16 << 20  # past this, the copy goes to a file that has no name


def snapshot_items(storage: Storage, namespace: str, call: CallContext) -> Iterator[Item]:
    """In the order of their ids, each decayed one with its vector."""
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
    _head: Head | None  # up to which the log was followed; None once that is no longer possible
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
        """Read again what has changed."""
        self._note_changes()
        ids, self._stale = sorted(self._stale), set()
        for start in range(0, len(ids), PAGE):
            self._read_again([records.id_text(number) for number in ids[start : start + PAGE]])

    def finish(self, _: Head) -> None:
        """With writers locked out. If they have outrun the log, they wait for a whole new copy."""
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
