"""Chooses the index that suits a store."""

from collections.abc import Callable

from memsvc.config import Settings
from memsvc.index.local.manager import IndexManager
from memsvc.index.search import Searches
from memsvc.storage.base import Storage
from memsvc.storage.per_process import PerProcess


def open_searches(
    storage: Storage, dimension: Callable[[], int], settings: Settings
) -> PerProcess[Searches]:
    """Return the store's indexes, which each process opens for itself.

    A forked child cannot use its parent's, whose locks may be held by threads that the child lacks.
    """
    return PerProcess(lambda: _open(storage, dimension, settings), lambda each: each.close())


def _open(storage: Storage, dimension: Callable[[], int], settings: Settings) -> Searches:
    if not settings.store.strip().lower().startswith(("postgresql://", "postgres://")):
        return IndexManager(storage, dimension, settings)
    from memsvc.index.postgres.local_copies import HotSearches
    from memsvc.storage.postgres import PostgresStorage

    assert isinstance(storage, PostgresStorage)
    return HotSearches(storage, dimension, settings)
