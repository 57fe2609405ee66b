"""Shrinks a store, and erases what was forgotten from its files."""

from memsvc.config import Settings
from memsvc.engine import store_info
from memsvc.engine.maintenance.reindex import discard_staged
from memsvc.storage import open_storage


def compact(settings: Settings) -> tuple[int, int]:
    """Returns the bytes before and after. Loads no model."""
    with open_storage(settings) as storage, storage.exclusive():
        info = store_info.read(storage, reindexing=True)
        if not (info and info.swapping):
            discard_staged(storage)  # it may hold the vectors of memories forgotten since
        return storage.compact()
