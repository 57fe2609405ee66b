"""In-process indexes for the hot namespaces of a Postgres store: large ones, often searched.

pgvector scans the namespace for every search, which a local copy avoids. The copy follows the
change log, as the index of every other backend does. Searches go to pgvector while a copy is
loading, is far behind, or does not fit in `index_memory_mb`.
"""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from memsvc.config import Settings
from memsvc.errors import MemsvcError
from memsvc.index.local.follower import GENTLE_PAGE, Follower
from memsvc.index.local.manager import gauges_of
from memsvc.index.postgres.search import PostgresSearches
from memsvc.index.postgres.tables import Space
from memsvc.index.search import Search
from memsvc.index.upkeep import Upkeep
from memsvc.storage.base import Head
from memsvc.storage.changelog import changes_since
from memsvc.storage.postgres import PostgresStorage

log = logging.getLogger(__name__)

HOT_MEMORIES = 1000  # a smaller namespace is quick to scan
HOT_SCANS = 8  # searches that make a namespace hot; one CLI command makes fewer
# After this long without a search, the count of scans restarts and a copy may be evicted.
IDLE_SECONDS = 300.0
WAIT_SECONDS = 0.1  # the wait for another thread to update a copy; a scan takes about as long
FEW_COMMITS, FEW_MEMORIES = 4, 1000  # a search updates a copy that is only this far behind
_MOST_COUNTED = 10_000  # namespaces
# For estimating a copy's size: bytes per memory, bytes per term, and terms per additional vector.
_MEMORY_BYTES, _TERM_BYTES, _WINDOW_TERMS = 350, 6, 100


class LocalCopy(Follower):
    """A local index of one namespace, which never makes a call wait for a reload."""

    def load(self, stopped: Callable[[], bool]) -> None:
        self.index, self._head = self._build(stopped, GENTLE_PAGE)

    def reaches(self, head: Head) -> bool:
        """Update the copy to `head` if that is quick, and return whether it is up to date."""
        if self._head == head:
            return True
        if not self._is_near(head) or not self._following.acquire(timeout=WAIT_SECONDS):
            return False
        try:
            return self._head == head or self._apply_log()
        finally:
            self._following.release()

    def follow(self) -> bool:
        """Apply all new commits. Return false if the log no longer reaches back to this copy."""
        with self._following:
            return self._apply_log()

    def _is_near(self, head: Head) -> bool:
        if head.revision - self._head.revision <= FEW_COMMITS:
            return True
        changes = changes_since(self._storage, self._namespace, self._head)
        return changes is not None and len(changes.changed) <= FEW_MEMORIES

    def _apply_log(self) -> bool:
        head = self._replay(self.index, self._head)
        self._head = head or self._head
        return head is not None


@dataclass(eq=False)
class _Namespace:
    name: str
    searched_at: float
    scans: int = 0
    copy: LocalCopy | None = None
    nbytes: int = 0  # the copy's size, or the bytes reserved while it loads
    measured_at: Head | None = None
    # As last measured, so that a copy that did not fit is not loaded again.
    bytes_a_memory: float = 0

    @property
    def is_idle(self) -> bool:
        return time.monotonic() - self.searched_at > IDLE_SECONDS


class HotSearches:
    """Serves each namespace of a Postgres store from its local copy, or else from pgvector.

    A new copy evicts only idle copies, so there is no thrashing when more are hot than fit.
    """

    def __init__(
        self, storage: PostgresStorage, dimension: Callable[[], int], settings: Settings
    ) -> None:
        self._pgvector = PostgresSearches(storage, dimension)
        self._storage, self._dimension, self._settings = storage, dimension, settings
        self._lock = threading.RLock()
        self._scanned: OrderedDict[str, _Namespace] = OrderedDict()  # least recently first
        self._held: dict[str, _Namespace] = {}  # namespaces with a copy, loaded or loading
        self._upkeep = Upkeep(self._keep)

    def search(self, namespace: str, head: tuple[int, int]) -> Search:
        if (local := self._find(namespace, Head(*head))) is not None:
            return local
        search = self._pgvector.search(namespace, head)
        if search.space.memories >= HOT_MEMORIES:
            self._count_scan(namespace, search.space)
        return search

    def _find(self, namespace: str, head: Head) -> Search | None:
        if not (held := self._held.get(namespace)):
            return None
        held.searched_at = time.monotonic()
        if not (copy := held.copy):
            return None
        if not (self._fits_model(copy) and copy.reaches(head)):
            self._upkeep.schedule(held)
            return None
        if held.measured_at != head:
            held.measured_at = head
            self._measure(held, copy)
            if copy.wants_upkeep():
                self._upkeep.schedule(held)
        return copy.index

    def _count_scan(self, namespace: str, space: Space) -> None:
        vectors = space.memories + space.length // _WINDOW_TERMS
        expected = 2 * self._dimension() * vectors  # IVF holds each a second time
        expected += _MEMORY_BYTES * space.memories + _TERM_BYTES * space.length
        with self._lock:
            if namespace in self._held:
                return
            scanned = self._scanned.pop(namespace, None)
            if not scanned or scanned.is_idle:
                scanned = _Namespace(namespace, time.monotonic())
            self._scanned[namespace] = scanned
            if len(self._scanned) > _MOST_COUNTED:
                self._scanned.popitem(last=False)
            scanned.searched_at = time.monotonic()
            scanned.scans += 1
            nbytes = max(expected, int(scanned.bytes_a_memory * space.memories))
            if scanned.scans >= HOT_SCANS and self._make_room(scanned, nbytes):
                self._held[namespace] = self._scanned.pop(namespace)
                self._upkeep.schedule(scanned)

    def gauges(self) -> dict[str, float]:
        with self._lock:
            copies = [each.copy for each in self._held.values() if each.copy]
            return gauges_of(copies, sum(each.nbytes for each in self._held.values()))

    def close(self) -> None:
        self._upkeep.close()
        self._held.clear()
        self._pgvector.close()

    def _fits_model(self, copy: LocalCopy) -> bool:
        return copy.index.vectors.dimension == self._dimension()

    def _holds(self, namespace: _Namespace) -> bool:
        return self._held.get(namespace.name) is namespace

    def _make_room(self, namespace: _Namespace, nbytes: int) -> bool:
        others = [each for each in self._held.values() if each is not namespace]
        over = nbytes + sum(each.nbytes for each in others) - (self._settings.index_memory_mb << 20)
        if over > 0:
            idle = sorted((each for each in others if each.is_idle), key=lambda e: -e.searched_at)
            if sum(each.nbytes for each in idle) < over:
                return False
            while over > 0:
                over -= idle[-1].nbytes
                self._drop(idle.pop())
        namespace.nbytes = nbytes
        return True

    def _measure(self, held: _Namespace, copy: LocalCopy) -> None:
        index = copy.index
        nbytes = index.nbytes
        with self._lock:
            held.bytes_a_memory = nbytes / max(len(index.rows.row_of), HOT_MEMORIES)
            if self._holds(held) and not self._make_room(held, nbytes):
                self._drop(held)

    def _drop(self, held: _Namespace) -> None:
        with self._lock:
            if self._holds(held):
                del self._held[held.name]
                self._scanned[held.name] = _Namespace(
                    held.name, held.searched_at, bytes_a_memory=held.bytes_a_memory
                )

    def _keep(self, held: _Namespace) -> None:
        try:
            if self._holds(held):
                self._tend(held)
        except MemsvcError as error:
            log.warning("dropped a local index, so pgvector serves its namespace: %s", error)
            self._drop(held)
        except Exception:
            log.exception("dropped a local index, so pgvector serves its namespace")
            self._drop(held)

    def _tend(self, held: _Namespace) -> None:
        """Load or update a namespace's copy, then train or rebuild it if needed."""

        def stopped() -> bool:
            return self._upkeep.closed.is_set() or not self._holds(held)

        if not (copy := held.copy):
            copy = LocalCopy(self._storage, held.name, self._dimension(), self._settings)
            copy.load(stopped)
        if stopped() or not (self._fits_model(copy) and copy.follow()):
            self._drop(held)
            return
        self._measure(held, copy)
        held.copy = copy
        if copy.wants_upkeep():
            copy.upkeep(stopped)
            self._measure(held, copy)
