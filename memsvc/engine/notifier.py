"""Wakes the watchers of a namespace when any process commits to it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from memsvc.errors import MemsvcError
from memsvc.storage.base import Head

POLL_SECONDS = 0.1
POLLS_PER_SECOND = 500  # so with more than 50 namespaces, each is polled less often
READERS = 2  # watchers that read at once, so that calls keep the connections and the interpreter


@dataclass
class _Watched:
    head: Head | None = None  # as last polled; `None` if that is not known
    alarms: set[threading.Event] = field(default_factory=set)


class Notifier:
    """This process announces its own commits. One thread polls for those of the others."""

    def __init__(self, head_of: Callable[[str], Head]) -> None:
        self.reading = threading.Semaphore(READERS)
        self._head_of = head_of
        self._lock = threading.Lock()
        self._watched: dict[str, _Watched] = {}
        self._is_polling = False

    @contextmanager
    def subscribed(self, namespace: str, alarm: threading.Event) -> Iterator[None]:
        """Sets `alarm` after each commit, and now and then without one."""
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
        if watched := self._watched.get(namespace):
            for alarm in watched.alarms.copy():
                alarm.set()

    def notify_all(self) -> None:
        for namespace in self._watched.copy():
            self.notify(namespace)

    def _poll(self) -> None:
        while namespaces := self._still_watched():
            try:
                for namespace, watched in namespaces.items():
                    if (head := self._head_of(namespace)) != watched.head:
                        watched.head = head
                        self.notify(namespace)
            except MemsvcError:
                self.notify_all()  # each meets the error itself
            time.sleep(max(POLL_SECONDS, len(namespaces) / POLLS_PER_SECOND))

    def _still_watched(self) -> dict[str, _Watched]:
        with self._lock:
            self._watched = {name: each for name, each in self._watched.items() if each.alarms}
            self._is_polling = bool(self._watched)
            return self._watched.copy()
