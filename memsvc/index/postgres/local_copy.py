"""A local index of a namespace in Postgres, which never makes a call wait for a reload."""

from collections.abc import Callable

from memsvc.index.local.follower import GENTLE_PAGE, Follower
from memsvc.storage.base import Head
from memsvc.storage.changelog import changes_since

WAIT_SECONDS = 0.1  # for another thread that is catching up: about as long as a scan takes
FEW_COMMITS, FEW_MEMORIES = 4, 1000  # a call itself applies this much of the log


class LocalCopy(Follower):
    def load(self, stopped: Callable[[], bool]) -> None:
        self.index, self._head = self._build(stopped, GENTLE_PAGE)

    def reaches(self, head: Head) -> bool:
        """Bring it up to `head`, if that is quick."""
        if self._head == head:
            return True
        if not self._is_near(head) or not self._following.acquire(timeout=WAIT_SECONDS):
            return False
        try:
            return self._head == head or self._apply_log()
        finally:
            self._following.release()

    def follow(self) -> bool:
        """Apply the whole log. False if that no longer reaches back to this copy."""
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
