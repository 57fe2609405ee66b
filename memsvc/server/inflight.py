"""Twins: calls in progress with the same request id, of which only one works at a time."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

POLL_SECONDS = 0.05  # between looks at whether the caller still waits


class Twins:
    """A retry waits for the call that it repeats. Then it finds that one's reply, or takes over."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[Hashable, threading.Event] = {}  # set when that call ends

    @contextmanager
    def turn(self, name: Hashable, check: Callable[[], None]) -> Iterator[None]:
        ended = threading.Event()
        while (running := self._first(name, ended)) is not ended:
            running.wait(POLL_SECONDS)
            check()
        try:
            yield
        finally:
            with self._lock:
                del self._running[name]
            ended.set()

    def _first(self, name: Hashable, ended: threading.Event) -> threading.Event:
        with self._lock:
            return self._running.setdefault(name, ended)
