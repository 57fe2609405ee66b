"""The advisory lock that marks a store as open: shared by its processes, or held by one alone.

The lock ends with its session, as when the server restarts or an administrator or a proxy ends it.
So calls and a heartbeat take it again, and every write holds it too.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg

from memsvc.errors import FailedPrecondition, MemsvcError, Unavailable, on_failure
from memsvc.scheduling import Loop
from memsvc.storage.base import CLOSED, IN_USE, LOCKED_OUT
from memsvc.storage.postgres.session import IS_WRITABLE, Connection, Watchdog, is_usable

HEARTBEAT_SECONDS = 2.0
_KEY = "(hashtext('memsvc_open'), hashtext(coalesce(current_schema(), '')))"


class Presence:
    def __init__(self, connect: Callable[[], Connection], watchdog: Watchdog) -> None:
        self._connect, self._watchdog = connect, watchdog
        self._session: Connection | None = None
        self._lock = threading.RLock()
        self._alone = False
        self._heart = Loop("store-presence", self._beat, HEARTBEAT_SECONDS)
        self._heart.start()

    def keep(self) -> None:
        """Take the lock if it is not held. If another thread is seeing to that, leave it to them,
        so that callers do not wait out an outage in turn."""
        if self._lock.acquire(blocking=self._alone):
            try:
                self.take()
            finally:
                self._lock.release()

    def take(self) -> Connection:
        """The session that holds the lock."""
        with self._lock:
            if self._heart.closed.is_set():
                raise Unavailable(CLOSED)
            if self._session and is_usable(self._session):
                return self._session
            self._leave()
            self._session = db = self._connect()
            with on_failure(self._leave):
                if not self._ask(db, f"pg_try_advisory_lock_shared{_KEY}"):
                    raise FailedPrecondition(IN_USE if self._alone else LOCKED_OUT)
                if self._alone and not self._ask(db, f"pg_try_advisory_lock{_KEY}"):
                    raise FailedPrecondition(IN_USE)
            return db

    def lock_for_writing(self, db: Connection, lock: int) -> None:
        """Wait for `lock`, and hold it and the store until the transaction of `db` ends."""
        present = "true" if self._alone else f"pg_try_advisory_xact_lock_shared{_KEY}"
        [(_, granted)] = db.execute(f"SELECT pg_advisory_xact_lock(%s::bigint), {present}", [lock])
        if not granted:
            raise FailedPrecondition(LOCKED_OUT)

    @contextmanager
    def alone(self) -> Iterator[None]:
        if self._alone:
            yield
            return
        with self._lock:
            # A session's own shared lock is no obstacle to its exclusive one.
            if not self._ask(self.take(), f"pg_try_advisory_lock{_KEY}"):
                raise FailedPrecondition(IN_USE)
            self._alone = True
        try:
            yield
        finally:
            with self._lock, suppress(psycopg.Error):
                self._alone = False
                if self._session:
                    self._ask(self._session, f"pg_advisory_unlock{_KEY}")

    def close(self) -> None:
        self._heart.close()
        with self._lock:
            self._leave()

    def _beat(self) -> None:
        with self._lock, suppress(psycopg.Error, MemsvcError):
            if not self._ask(self.take(), IS_WRITABLE):  # a standby's locks stop nobody
                self._leave()
                self.take()

    def _leave(self) -> None:
        if db := self._session:
            # Closing frees the lock too, but only once the server has noticed.
            with suppress(psycopg.Error):
                self._ask(db, "pg_advisory_unlock_all()")
            db.close()
            self._session = None

    def _ask(self, db: Connection, expression: str) -> bool:
        with self._watchdog.over(db.fileno()):
            [(answer,)] = db.execute(f"SELECT {expression}")
        return bool(answer)
