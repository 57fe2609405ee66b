"""The way to a Postgres server: pooled connections, the lock that says "open", and errors."""

import selectors
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from memsvc.errors import (
    FailedPrecondition,
    InvalidArgument,
    MemsvcError,
    ResourceExhausted,
    Unavailable,
)
from memsvc.storage.base import CLOSED, IN_USE, LOCKED_OUT
from memsvc.storage.pool import Pool

READ_SECONDS = 10.0  # a server that is silent for this long counts as gone

_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 3,
    "fallback_application_name": "memsvc",
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 10,
}
_SESSION = """
SET default_transaction_isolation = 'read committed';  -- a writer must see past its wait for a lock
SET idle_in_transaction_session_timeout = '2min';  -- a frozen replica gives up its namespace
SET plan_cache_mode = force_custom_plan;  -- tenants differ too much in size to share a plan
SET random_page_cost = 1.1;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
"""
_PRESENCE = "(hashtext('memsvc_open'), hashtext(current_schema()))"


class Connection(psycopg.Connection[Any]):
    """Gives up on a silent server, which psycopg would await for ever."""

    patience: float | None = READ_SECONDS

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        try:
            return super().wait(gen, *args, **{"timeout": self.patience, **options})
        except psycopg.errors._WaitTimeout:
            self.close()
            raise psycopg.OperationalError("the server does not answer") from None

    def is_usable(self) -> bool:
        if self.closed or self.info.transaction_status != TransactionStatus.IDLE:
            return False
        # An idle connection has nothing to read, unless the server has said goodbye.
        with selectors.DefaultSelector() as selector:
            selector.register(self.fileno(), selectors.EVENT_READ)
            return not selector.select(0)


class Server:
    def __init__(self, url: str, connections: int) -> None:
        try:
            self._parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except (psycopg.Error, ValueError):
            raise InvalidArgument(
                "store: not a Postgres URL; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
            ) from None
        host, port = self._parameters.get("host", "localhost"), self._parameters.get("port", 5432)
        self._where = f"Postgres at {host}:{port}"
        self._pool = Pool(self._join, Connection.is_usable, connections)
        self._presence: Connection | None = None  # holds a shared advisory lock
        self._presence_lock = threading.Lock()
        self._alone = self._closed = False

    @contextmanager
    def connection(self, patience: float | None = READ_SECONDS) -> Iterator[Connection]:
        """A pooled connection; or the one that this thread holds, with its transaction."""
        with self._explaining(), self._pool.borrow() as db:
            earlier, db.patience = db.patience, patience
            try:
                yield db
            finally:
                db.patience = earlier

    @contextmanager
    def alone(self) -> Iterator[None]:
        if self._alone:
            yield
            return
        with self._explaining(), self._presence_lock:
            # A session's own shared lock is no obstacle to its exclusive one.
            if not _ask(self._present(), "pg_try_advisory_lock"):
                raise FailedPrecondition(IN_USE)
            self._alone = True
        try:
            yield
        finally:
            with self._presence_lock, suppress(psycopg.Error):
                self._alone = False
                if self._presence:
                    _ask(self._presence, "pg_advisory_unlock")

    def close(self) -> None:
        self._pool.close()
        with self._presence_lock:
            self._closed = True
            if self._presence:
                # Closing frees the lock too, but only once the server has noticed.
                with suppress(psycopg.Error):
                    self._presence.execute("SELECT pg_advisory_unlock_all()")
                self._presence.close()

    def _join(self) -> Connection:
        """A new connection may follow a restart of the server, which forgets its locks."""
        db = self._connect()  # outside the lock, so that callers do not wait out an outage in turn
        try:
            with self._presence_lock:
                self._present()
        except BaseException:
            db.close()
            raise
        return db

    def _present(self) -> Connection:
        if self._closed:
            raise Unavailable(CLOSED)
        if self._presence and self._presence.is_usable():
            return self._presence
        if self._presence:
            self._presence.close()
        self._presence = db = self._connect()
        if _ask(db, "pg_try_advisory_lock_shared") and (
            not self._alone or _ask(db, "pg_try_advisory_lock")
        ):
            return db
        db.close()
        raise FailedPrecondition(IN_USE if self._alone else LOCKED_OUT)

    def _connect(self) -> Connection:
        db = Connection.connect(autocommit=True, **self._parameters)
        try:
            db.execute(_SESSION, prepare=False)
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._explain(error) from None

    def _explain(self, error: psycopg.Error) -> MemsvcError:
        state, reason = error.sqlstate or "", error.diag.message_primary
        if state.startswith("53"):
            return ResourceExhausted(f"{self._where} has run out of room: {reason}")
        if state.startswith(("08", "25", "40", "55", "57", "58")):
            return Unavailable(f"{self._where} cannot serve now: {reason}")
        if state:
            return FailedPrecondition(f"{self._where} refused a statement: {reason}")
        # A failure to connect has no code, only text.
        text = str(error)
        if "password" in text or "authentication failed" in text:
            return FailedPrecondition(
                f"{self._where} refused the user name or password in the store URL"
            )
        fatal = text.partition("FATAL:")[2].strip().partition("\n")[0]
        if "does not exist" in fatal or "pg_hba.conf" in fatal or "permission" in fatal:
            return FailedPrecondition(f"{self._where} refused the connection: {fatal}")
        if "SSL" in text and ("certificate" in text or "required" in text):
            return FailedPrecondition(f"no TLS connection to {self._where}; check the ssl options")
        return Unavailable(f"cannot reach {self._where}; {fatal or 'check that it is running'}")


def _ask(db: Connection, function: str) -> bool:
    [(granted,)] = db.execute(f"SELECT {function}{_PRESENCE}")
    return bool(granted)
