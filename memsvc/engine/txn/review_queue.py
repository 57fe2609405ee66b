"""The review queue of a namespace: the ids that await the entailment model, and their count."""

from memsvc.api import records
from memsvc.engine.txn.read_view import ReadView
from memsvc.storage.base import Table

_LENGTH = b"review queue"

Writes = dict[Table, dict[bytes, bytes | None]]


def length(view: ReadView) -> int:
    return int.from_bytes(view.read(Table.META, [_LENGTH])[0] or b"")


class QueueChanges:
    """What one transaction adds to the queue, up to `limit`, and takes from it."""

    def __init__(self, view: ReadView, limit: int) -> None:
        self._view, self._limit = view, limit
        self._room: int | None = None
        self.wanted: dict[str, bool] = {}  # by id: whether it is to be in the queue

    def add(self, memory_id: str) -> None:
        if self._room is None:
            self._room = self._limit - length(self._view)
        if self._room > 0 and not self.wanted.get(memory_id):
            self._room -= 1
            self.wanted[memory_id] = True

    def discard(self, memory_id: str) -> None:
        self.wanted[memory_id] = False

    def writes(self) -> Writes:
        keys = list(map(records.id_key, self.wanted))
        stored = self._view.read(Table.REVIEW_QUEUE, keys)
        rows = {
            key: b"\1" if wanted else None
            for key, wanted, row in zip(keys, self.wanted.values(), stored, strict=True)
            if wanted != bool(row)
        }
        if not rows:
            return {}
        count = length(self._view) + sum(1 if row else -1 for row in rows.values())
        return {
            Table.REVIEW_QUEUE: rows,
            Table.META: {_LENGTH: count.to_bytes(4) if count > 0 else None},
        }
