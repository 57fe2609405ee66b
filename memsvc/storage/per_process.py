"""One value for each process, for what must not cross a fork: connections, locks and threads."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from memsvc.errors import Unavailable
from memsvc.storage.base import CLOSED

Value = TypeVar("Value")


class PerProcess(Generic[Value]):
    """A value that each process creates for itself; a forked child does so on first use.

    The child never closes the parent's value, since that would end the parent's connections.
    """

    def __init__(self, make: Callable[[], Value], close: Callable[[Value], None]) -> None:
        self._make, self._close = make, close
        self._values = {os.getpid(): make()}
        self._locks: dict[int, threading.Lock] = {}
        self._closed = False

    def get(self) -> Value:
        if (process := os.getpid()) not in self._values:
            with self._locks.setdefault(process, threading.Lock()):
                if self._closed:
                    raise Unavailable(CLOSED)
                if process not in self._values:
                    self._values[process] = self._make()
        return self._values[process]

    def close(self) -> None:
        with self._locks.setdefault(process := os.getpid(), threading.Lock()):
            self._closed = True
        if process in self._values:
            self._close(self._values[process])
