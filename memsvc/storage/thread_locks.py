"""Locks between threads that the standard library lacks."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary


class KeyedLock:
    """A reentrant lock for each name, which exists as long as a thread holds or awaits it.

    A namespace's writers queue on such a lock, so that they hold no connection while they wait.
    """

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()
        self._guard = threading.Lock()

    def of(self, name: Hashable) -> "threading.RLock":
        with self._guard:
            return self._locks.setdefault(name, threading.RLock())


class ReadWriteLock:
    """A readers-writer lock. It is not reentrant, and a waiting writer goes before new readers."""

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
