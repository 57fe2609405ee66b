"""The store's own named values: its format, its decay policy and the times of its passes."""

from collections.abc import Callable

from memsvc.storage.base import SYSTEM, Batch, Head, Storage, Table
from memsvc.storage.changelog import new_batch


def read(storage: Storage, key: bytes, namespace: str = SYSTEM) -> bytes:
    """Return the value of a key in the META table, or empty bytes if it is not set."""
    return storage.read(namespace, Table.META, [key])[0] or b""


def update(storage: Storage, key: bytes, change: Callable[[bytes], bytes]) -> bool:
    """Atomically replace a value by `change(value)`. Returns whether it changed.

    The write lock is taken only if there is something to change.
    """

    def build(head: Head) -> Batch | None:
        if (new := change(old := read(storage, key))) == old:
            return None
        batch = new_batch(head, keep=1)
        batch.writes[Table.META][key] = new or None
        return batch

    return change(stored := read(storage, key)) != stored and storage.commit(SYSTEM, build)
