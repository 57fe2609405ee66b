"""The store's own named values: its format, its decay policy and the times of its passes."""

from collections.abc import Callable

from memsvc.storage.base import SYSTEM, Batch, Head, Storage, Table
from memsvc.storage.changelog import new_batch


def read(storage: Storage, key: bytes, namespace: str = SYSTEM) -> bytes:
    """Empty if it is not set."""
    return storage.read(namespace, Table.META, [key])[0] or b""


def update(storage: Storage, key: bytes, change: Callable[[bytes], bytes]) -> bool:
    """Change a value atomically, and say whether it changed. If not, no lock is taken."""

    def build(head: Head) -> Batch | None:
        if (new := change(old := read(storage, key))) == old:
            return None
        batch = new_batch(head, keep=1)
        batch.writes[Table.META][key] = new or None
        return batch

    return change(stored := read(storage, key)) != stored and storage.commit(SYSTEM, build)
