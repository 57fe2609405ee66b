"""Wakes the watchers of a namespace when any process commits to it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memsvc.api.context import CallContext
from memsvc.errors import MemsvcError
from memsvc.storage.base import Head

POLL_SECONDS = 0.1
CHECK_SECONDS = 1.0  # between checks for idle watchers whose caller has disconnected
STEPS_PER_SECOND = 500  # limit on polls plus wake-ups; above it, polling slows down
CROWD = 8  # if a namespace has more watchers, only the poll wakes them, which batches commits
READERS = 2  # watchers that may read at once, leaving connections and CPU for other calls


class Alarm(threading.Event):
    """The event that wakes one watcher."""

    def __init__(self, call: CallContext) -> None:
        super().__init__()
        self._call = call

    def set_if_abandoned(self) -> None:
        try:
            self._call.check()
        except MemsvcError:
            self.set()


@dataclass
class _Watched:
    head: Head | None = None  # as last polled; `None` if that is not known
    alarms: set[Alarm] = field(default_factory=set)

    def wake(self) -> int:
        """Wake all the namespace's watchers, and return how many there are."""
        for alarm in (alarms := self.alarms.copy()):
            alarm.set()
        return len(alarms)


class Notifier:
    """Wakes watchers: at once for this process's commits, and by polling for those of others."""

    def __init__(self, head_of: Callable[[str], Head]) -> None:
        self.reading = threading.Semaphore(READERS)
        self._head_of = head_of
        self._lock = threading.Lock()
        self._watched: dict[str, _Watched] = {}
        self._is_polling = False

    @contextmanager
    def subscribed(self, namespace: str, alarm: Alarm) -> Iterator[None]:
        """While in this context, set `alarm` after each commit to the namespace.

        The alarm is also set when the watcher's call is cancelled, and may be set spuriously.
        """
        with self._lock:
            (watched := self._watched.setdefault(namespace, _Watched())).alarms.add(alarm)
            if not self._is_polling:
                threading.Thread(target=self._poll, name="memsvc-notifier", daemon=True).start()
                self._is_polling = True
        try:
            yield
        finally:
            # No lock: the garbage collector may close a dropped watch on a thread that already
            # holds the lock.
            watched.alarms.discard(alarm)

    def notify(self, namespace: str) -> None:
        if (watched := self._watched.get(namespace)) and len(watched.alarms) <= CROWD:
            watched.wake()

    def notify_all(self) -> None:
        for watched in self._watched.copy().values():
            watched.wake()

    def _poll(self) -> None:
        checked = time.monotonic()
        while namespaces := self._still_watched():
            if time.monotonic() - checked >= CHECK_SECONDS:  # cheaper than waking each to look
                checked = time.monotonic()
                for alarm in set().union(*(each.alarms.copy() for each in namespaces.values())):
                    alarm.set_if_abandoned()
            steps = len(namespaces)
            try:
                for namespace, watched in namespaces.items():
                    if (head := self._head_of(namespace)) != watched.head:
                        watched.head = head
                        steps += watched.wake()
            except MemsvcError:
                self.notify_all()  # each watcher then gets the error from its own read
            time.sleep(max(POLL_SECONDS, steps / STEPS_PER_SECOND))

    def _still_watched(self) -> dict[str, _Watched]:
        with self._lock:
            self._watched = {name: each for name, each in self._watched.items() if each.alarms}
            self._is_polling = bool(self._watched)
            return self._watched.copy()
