"""The review queue of a namespace: the ids that await the entailment model, and their count."""

from memsvc.api import records
from memsvc.engine.txn.read_view import ReadView
from memsvc.storage.base import Storage, Table
from memsvc.v1.record_pb2 import Record

_LENGTH = b"review queue"
_STORED, _CAPTURED = b"\1", b"\2"  # the value of a row says how its memory was written

Writes = dict[Table, dict[bytes, bytes | None]]


def length(view: ReadView) -> int:
    return int.from_bytes(view.read(Table.META, [_LENGTH])[0] or b"")


def captured_ids(storage: Storage, namespace: str) -> list[str]:
    """Ids of the queued memories that Remember captured, oldest first."""
    pages = storage.pages(namespace, Table.REVIEW_QUEUE)
    return [key.hex() for page in pages for key, row in page if row == _CAPTURED]


class QueueChanges:
    """One transaction's additions to the queue and removals from it.

    Additions are dropped once the queue has `limit` entries.
    """

    def __init__(self, view: ReadView, limit: int) -> None:
        self._view, self._limit = view, limit
        self._room: int | None = None
        self.wanted: dict[str, bytes | None] = {}  # memory id -> its row, or None to remove it

    def add(self, record: Record) -> None:
        if self._room is None:
            self._room = self._limit - length(self._view)
        if self._room > 0 and not self.wanted.get(record.id):
            self._room -= 1
            self.wanted[record.id] = _CAPTURED if records.is_captured(record) else _STORED

    def discard(self, memory_id: str) -> None:
        self.wanted[memory_id] = None

    def writes(self) -> Writes:
        keys = list(map(records.id_key, self.wanted))
        stored = self._view.read(Table.REVIEW_QUEUE, keys)
        rows = {
            key: wanted
            for key, wanted, row in zip(keys, self.wanted.values(), stored, strict=True)
            if bool(wanted) != bool(row)
        }
        if not rows:
            return {}
        count = length(self._view) + sum(1 if row else -1 for row in rows.values())
        return {
            Table.REVIEW_QUEUE: rows,
            Table.META: {_LENGTH: count.to_bytes(4) if count > 0 else None},
        }
