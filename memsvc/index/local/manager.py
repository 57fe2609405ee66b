"""The index manager: loads a namespace's index on demand, and evicts under a memory cap."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable

from memsvc.config import Settings
from memsvc.index.local.follower import Follower
from memsvc.index.search import Search
from memsvc.index.upkeep import Upkeep
from memsvc.storage.base import Head, Storage

log = logging.getLogger(__name__)

RETRY_SECONDS = 30  # after upkeep has failed


def gauges_of(followers: Iterable[Follower], nbytes: int) -> dict[str, float]:
    indexes = [follower.index for follower in followers]
    return {
        "index_bytes": nbytes,
        "index_namespaces": len(indexes),
        "index_ivf_namespaces": sum(1 for index in indexes if index.kind == "ivf"),
        "index_memories": sum(len(index.rows.row_of) for index in indexes),
    }


class IndexManager:
    """Holds an in-process index for each namespace in use. It serves every backend but Postgres."""

    def __init__(self, storage: Storage, dimension: Callable[[], int], settings: Settings) -> None:
        self._storage, self._dimension, self._settings = storage, dimension, settings
        self._lock = threading.Lock()
        self._followers: OrderedDict[str, Follower] = OrderedDict()  # least recently used first
        self._measured: dict[str, tuple[tuple[int, int], int]] = {}  # (log head, bytes) by name
        self._bytes = 0
        self._upkeep = Upkeep(self._keep)

    def search(self, namespace: str, head: tuple[int, int]) -> Search:
        dimension = self._dimension()
        with self._lock:
            follower = self._followers.get(namespace)
            if follower is None or follower.index.vectors.dimension != dimension:
                follower = Follower(self._storage, namespace, dimension, self._settings)
                self._followers[namespace] = follower
            self._followers.move_to_end(namespace)
            moved = self._measured.get(namespace, (None, 0))[0] != head
        index = follower.at(Head(*head))
        if moved:
            self._after_change(namespace, follower, head)
        return index

    def gauges(self) -> dict[str, float]:
        with self._lock:
            return gauges_of(self._followers.values(), self._bytes)

    def close(self) -> None:
        self._upkeep.close()
        with self._lock:
            followers = list(self._followers.values())
            self._followers.clear()
        for follower in followers:
            follower.save_if_far_behind()

    def _after_change(self, namespace: str, follower: Follower, head: tuple[int, int]) -> None:
        size, due = follower.index.nbytes, follower.wants_upkeep()
        with self._lock:
            if self._followers.get(namespace) is not follower:
                return
            self._bytes += size - self._measured.get(namespace, (None, 0))[1]
            self._measured[namespace] = head, size
            self._followers.move_to_end(namespace)
            while self._bytes > self._settings.index_memory_mb << 20 and len(self._followers) > 1:
                dropped, _ = self._followers.popitem(last=False)
                self._bytes -= self._measured.pop(dropped, (None, 0))[1]
        if due:
            self._upkeep.schedule(follower)

    def _keep(self, follower: Follower) -> None:
        try:
            follower.upkeep(self._upkeep.closed.is_set)
        except Exception:
            log.exception("index upkeep failed; search goes on with the index as it is")
            self._upkeep.closed.wait(RETRY_SECONDS)
