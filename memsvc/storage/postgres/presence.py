"""The presence lock: an advisory lock that marks a store as open.

Processes share it, or one holds it exclusively. The lock is lost with its session, as when the
server restarts or an administrator or a proxy ends the session. So calls and a heartbeat take it
again, and every write holds it too.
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
        """Take the presence lock again if it was lost.

        If another thread is already doing so, return at once (unless the lock is exclusive), so
        that callers do not queue up during an outage.
        """
        if self._lock.acquire(blocking=self._alone):
            try:
                self.take()
            finally:
                self._lock.release()

    def take(self) -> Connection:
        """Return the connection that holds the presence lock, reconnecting and locking if
        needed."""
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
        """Wait for the advisory lock `lock`, and hold it and the presence lock for `db`'s
        transaction."""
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
            # A lock on a standby excludes nobody, so reconnect.
            if not self._ask(self.take(), IS_WRITABLE):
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
