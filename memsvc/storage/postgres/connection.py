"""Connections to Postgres: the pool, the lock that marks the store open, and errors."""

import os
import re
import select
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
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
from memsvc.storage.connection_pool import ConnectionPool
from memsvc.storage.postgres.watchdog import Watchdog

Connection = psycopg.Connection[Any]

_SILENT_SECONDS = 5  # a server that takes longer to greet a new connection has frozen
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 3,
    "fallback_application_name": "memsvc",
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}
_SESSION = """
SET default_transaction_isolation = 'read committed';  -- a writer must see past its wait for a lock
SET idle_in_transaction_session_timeout = '2min';  -- a frozen replica gives up its namespace
SET lock_timeout = '150s';  -- long enough to wait that replica out
SET plan_cache_mode = force_custom_plan;  -- tenants differ too much in size to share a plan
SET random_page_cost = 1.1;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
"""
_PRESENCE = "(hashtext('memsvc_open'), hashtext(current_schema()))"
_BAD_URL = "store: not a Postgres URL; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


class Server:
    """Has its own pool, because psycopg_pool connects in the background: its callers would wait
    out a timeout in place of a refusal, never learn the cause, and sit out its back-off."""

    def __init__(self, url: str, connections: int) -> None:
        try:
            self._parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except (psycopg.Error, ValueError):
            raise InvalidArgument(_BAD_URL) from None
        host = self._parameters.get("host") or os.environ.get("PGHOST", "localhost")
        port = self._parameters.get("port") or os.environ.get("PGPORT", "5432")
        if not re.fullmatch(r"[0-9,]*", port):  # with no @HOST, this is the password
            raise InvalidArgument(_BAD_URL)
        self._where = f"Postgres at {host}:{port}"
        self._pool = ConnectionPool(self._join, _is_usable, connections)
        self._presence: Connection | None = None  # holds a shared advisory lock
        self._presence_lock = threading.Lock()
        self._alone = self._closed = False
        self._watchdog = Watchdog(self._answers)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A pooled connection; or the one that this thread holds, with its transaction."""
        with self._explaining(), self._pool.borrow() as db, self._watchdog.over(db.fileno()):
            yield db

    @contextmanager
    def own_connection(self) -> Iterator[Connection]:
        """A connection outside the pool, for long work. Its settings and locks end with it."""
        with self._explaining(), closing(self._join()) as db, self._watchdog.over(db.fileno()):
            yield db

    @contextmanager
    def alone(self) -> Iterator[None]:
        if self._alone:
            yield
            return
        with self._explaining(), self._presence_lock:
            # A session's own shared lock is no obstacle to its exclusive one.
            if not self._ask(self._present(), "pg_try_advisory_lock"):
                raise FailedPrecondition(IN_USE)
            self._alone = True
        try:
            yield
        finally:
            with self._presence_lock, suppress(psycopg.Error):
                self._alone = False
                if self._presence:
                    self._ask(self._presence, "pg_advisory_unlock")

    def close(self) -> None:
        self._pool.close()
        with self._presence_lock:
            self._closed = True
            if self._presence:
                # Closing frees the lock too, but only once the server has noticed.
                with suppress(psycopg.Error), self._watchdog.over(self._presence.fileno()):
                    self._presence.execute("SELECT pg_advisory_unlock_all()")
                self._presence.close()
        self._watchdog.close()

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
        if self._presence and _is_usable(self._presence):
            return self._presence
        if self._presence:
            self._presence.close()
        self._presence = db = self._connect()
        if self._ask(db, "pg_try_advisory_lock_shared") and (
            not self._alone or self._ask(db, "pg_try_advisory_lock")
        ):
            return db
        db.close()
        raise FailedPrecondition(IN_USE if self._alone else LOCKED_OUT)

    def _connect(self) -> Connection:
        db = psycopg.connect(autocommit=True, **self._parameters)
        try:
            with self._watchdog.over(db.fileno()):
                db.execute(_SESSION, prepare=False)
        except BaseException:
            db.close()
            raise
        return db

    def _ask(self, db: Connection, function: str) -> bool:
        with self._watchdog.over(db.fileno()):
            [(granted,)] = db.execute(f"SELECT {function}{_PRESENCE}")
        return bool(granted)

    def _answers(self) -> bool:
        """A refusal, such as for want of a free connection, is an answer too."""
        patient: dict[str, Any] = self._parameters | {"connect_timeout": _SILENT_SECONDS}
        try:
            psycopg.connect(**patient).close()
        except psycopg.Error as error:
            return not isinstance(error, psycopg.errors.ConnectionTimeout)
        return True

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
        if option := re.search(r'invalid (\w+) value|bad value for (\w+)|option "(\w+)"', text):
            return InvalidArgument(f"store: the URL has a bad {''.join(option.groups(''))}")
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


def _is_usable(db: Connection) -> bool:
    if db.closed or db.info.transaction_status != TransactionStatus.IDLE:
        return False
    # An idle connection has nothing to read, unless the server has said goodbye.
    readable = select.poll()
    readable.register(db.fileno(), select.POLLIN)
    return not readable.poll(0)
