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
CHECK_SECONDS = 1.0  # until an idle watcher notices that its caller has left
STEPS_PER_SECOND = 500  # polls of a namespace and wakings of a watcher; more slow the rounds down
CROWD = 8  # more watchers of one namespace wait for the poll, and get its commits in batches
READERS = 2  # watchers that read at once, so that calls keep the connections and the interpreter


class Alarm(threading.Event):
    """What a watcher waits for."""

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
        """Returns how many watchers there are."""
        for alarm in (alarms := self.alarms.copy()):
            alarm.set()
        return len(alarms)


class Notifier:
    """This process announces its own commits. One thread polls for those of the others."""

    def __init__(self, head_of: Callable[[str], Head]) -> None:
        self.reading = threading.Semaphore(READERS)
        self._head_of = head_of
        self._lock = threading.Lock()
        self._watched: dict[str, _Watched] = {}
        self._is_polling = False

    @contextmanager
    def subscribed(self, namespace: str, alarm: Alarm) -> Iterator[None]:
        """Sets `alarm` after each commit, when its call is given up, and at times for nothing."""
        with self._lock:
            (watched := self._watched.setdefault(namespace, _Watched())).alarms.add(alarm)
            if not self._is_polling:
                threading.Thread(target=self._poll, name="memsvc-notifier", daemon=True).start()
                self._is_polling = True
        try:
            yield
        finally:
            # No lock: the collector may end a dropped watch on a thread that holds it.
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
                self.notify_all()  # each meets the error itself
            time.sleep(max(POLL_SECONDS, steps / STEPS_PER_SECOND))

    def _still_watched(self) -> dict[str, _Watched]:
        with self._lock:
            self._watched = {name: each for name, each in self._watched.items() if each.alarms}
            self._is_polling = bool(self._watched)
            return self._watched.copy()
