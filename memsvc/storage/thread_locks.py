"""Locks between threads that the standard library lacks."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary


class KeyedLock:
    """A reentrant lock for each name, which lasts as long as somebody holds or awaits it.

    The writers of a namespace queue on one without holding a connection.
    """

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()
        self._guard = threading.Lock()

    def of(self, name: Hashable) -> "threading.RLock":
        with self._guard:
            return self._locks.setdefault(name, threading.RLock())


class ReadWriteLock:
    """Not reentrant. A waiting writer goes before new readers."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._idle = threading.Condition(threading.Lock())
        self._readers = 0

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._turn, self._idle:
            self._readers += 1
        try:
            yield
        finally:
            with self._idle:
                self._readers -= 1
                if not self._readers:
                    self._idle.notify()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._turn:
            with self._idle:
                self._idle.wait_for(lambda: not self._readers)
            yield
