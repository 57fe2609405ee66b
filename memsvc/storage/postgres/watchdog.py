"""Ends the wait for a server that has frozen, which a driver with no read timeout never does."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from memsvc.scheduling import Loop

SUSPECT_SECONDS = 2.0  # far longer than a usual statement, so the server is rarely asked


class Watchdog:
    """Slow work alone is no fault: sockets are cut only once `answers` denies that the server does.

    Keepalives cannot tell, because the kernel of a frozen server still acknowledges them.
    """

    def __init__(self, answers: Callable[[], bool]) -> None:
        self._answers = answers
        self._since: dict[socket.socket, float] = {}
        self._lock = threading.Lock()
        self._loop = Loop("store-watchdog", self._watch, SUSPECT_SECONDS)
        self._loop.start()

    @contextmanager
    def over(self, descriptor: int) -> Iterator[None]:
        # A copy, since the driver may close its own, and the number then go to another socket.
        with socket.socket(fileno=os.dup(descriptor)) as line:
            with self._lock:
                self._since[line] = time.monotonic()
            try:
                yield
            finally:
                with self._lock:
                    del self._since[line]

    def close(self) -> None:
        self._loop.close()

    def _watch(self) -> None:
        with self._lock:
            oldest = min(self._since.values(), default=float("inf"))
        if time.monotonic() - oldest > SUSPECT_SECONDS and not self._answers():
            with self._lock:
                for line in self._since:
                    with suppress(OSError):
                        line.shutdown(socket.SHUT_RDWR)
