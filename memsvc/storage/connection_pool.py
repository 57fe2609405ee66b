"""A pool of database connections."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

from memsvc.errors import ResourceExhausted, Unavailable
from memsvc.storage.base import CLOSED

_WAIT_SECONDS = 30


class _Closable(Protocol):
    def close(self) -> None: ...


Connection = TypeVar("Connection", bound=_Closable)


class ConnectionPool(Generic[Connection]):
    """A bounded connection pool that connects on the caller's thread.

    An outage therefore fails calls at once, and recovery waits for no back-off. A thread that
    already holds a connection gets the same one again, so reads inside a commit cannot deadlock the
    pool.
    """

    def __init__(
        self, connect: Callable[[], Connection], usable: Callable[[Connection], bool], size: int
    ) -> None:
        self._connect = connect
        self._usable = usable
        self._free = threading.Semaphore(size)
        self._idle: list[Connection] = []
        self._held: dict[int, Connection] = {}  # by thread
        self._lock = threading.Lock()
        self._generation = 0  # `reset` raises it; older connections are closed on return
        self._closed = False

    @contextmanager
    def borrow(self) -> Iterator[Connection]:
        thread = threading.get_ident()
        if thread in self._held:
            yield self._held[thread]
            return
        if not self._free.acquire(timeout=_WAIT_SECONDS):
            raise ResourceExhausted("every connection to the store is busy; try again")
        try:
            generation = self._generation
            self._held[thread] = self._take_idle() or self._connect()
            try:
                yield self._held[thread]
            finally:
                self._give_back(self._held.pop(thread), generation)
        finally:
            self._free.release()

    def close(self) -> None:
        self._closed = True
        self.reset()

    def reset(self) -> None:
        """Close the idle connections now, and the others when they come back."""
        with self._lock:
            self._generation += 1
            while self._idle:
                self._idle.pop().close()

    def _take_idle(self) -> Connection | None:
        with self._lock:
            if self._closed:
                raise Unavailable(CLOSED)
            while self._idle:
                connection = self._idle.pop()
                if self._usable(connection):
                    return connection
                connection.close()
        return None

    def _give_back(self, connection: Connection, generation: int) -> None:
        with self._lock:
            if generation != self._generation:
                connection.close()
            else:
                self._idle.append(connection)
