"""Connections to Postgres: the pool of one process, and what its errors mean."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from memsvc.errors import (
    FailedPrecondition,
    InvalidArgument,
    MemsvcError,
    ResourceExhausted,
    Unavailable,
    on_failure,
)
from memsvc.storage.connection_pool import ConnectionPool
from memsvc.storage.postgres.presence import Presence
from memsvc.storage.postgres.session import IS_WRITABLE, SETTINGS, Connection, Watchdog, is_usable
from memsvc.storage.thread_locks import KeyedLock

_SILENT_SECONDS = 5  # a server that takes longer to greet a new connection has frozen
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 3,
    "fallback_application_name": "memsvc",
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}
_BAD_URL = "store: not a Postgres URL; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


class PostgresServer:
    """One process's connections to a Postgres server, with driver errors turned into memsvc's.

    It has its own pool because psycopg_pool connects in the background. During an outage, callers
    of that pool would wait for a timeout, never learn the cause, and then wait for its back-off.
    """

    def __init__(self, url: str, connections: int) -> None:
        try:
            self._parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except (psycopg.Error, ValueError):
            raise InvalidArgument(_BAD_URL) from None
        host = self._parameters.get("host") or os.environ.get("PGHOST", "localhost")
        port = self._parameters.get("port") or os.environ.get("PGPORT", "5432")
        # In a URL without @HOST, the password is parsed as the port.
        if not re.fullmatch(r"[0-9,]*", port):
            raise InvalidArgument(_BAD_URL)
        self._where = f"Postgres at {host}:{port}"
        self._pool = ConnectionPool(self._join, is_usable, connections)
        self._writers = KeyedLock()
        self._watchdog = Watchdog(self._answers)
        self._presence = Presence(self._connect, self._watchdog)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend a pooled connection. A thread that already holds one gets it again, transaction and
        all."""
        with self._explaining(), self._pool.borrow() as db, self._watchdog.over(db.fileno()):
            self._presence.keep()
            yield db

    @contextmanager
    def own_connection(self) -> Iterator[Connection]:
        """A connection outside the pool, for long work. Its settings and locks end with it."""
        with self._explaining(), closing(self._join()) as db, self._watchdog.over(db.fileno()):
            yield db

    @contextmanager
    def locked(self, namespace: str) -> Iterator[Connection]:
        lock = int.from_bytes(blake2b(namespace.encode(), digest_size=8).digest(), signed=True)
        with self._writers.of(namespace), self.connection() as db, db.transaction():
            self._presence.lock_for_writing(db, lock)
            yield db

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._explaining(), self._presence.alone():
            yield

    def check_writable(self) -> None:
        with self.connection() as db:
            [(is_writable,)] = db.execute(f"SELECT {IS_WRITABLE}")
            if not is_writable:
                raise psycopg.errors.ReadOnlySqlTransaction

    def close(self) -> None:
        self._pool.close()
        self._presence.close()
        self._watchdog.close()

    def _join(self) -> Connection:
        """Open a connection, and make sure that this process still holds the presence lock.

        The need for a new connection may mean that the server restarted, which drops its locks.
        """
        db = self._connect()  # first, so that in an outage callers fail in parallel
        with on_failure(db.close):
            self._presence.take()
        return db

    def _connect(self) -> Connection:
        db = psycopg.connect(autocommit=True, **self._parameters)
        with on_failure(db.close), self._watchdog.over(db.fileno()):
            db.execute(SETTINGS, prepare=False)
        return db

    def _answers(self) -> bool:
        """True unless a new connection times out. A refusal also shows that the server is not
        frozen."""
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
        except psycopg.errors.ReadOnlySqlTransaction:
            self._pool.reset()  # after a failover, the host name may lead to the new primary
            raise Unavailable(f"{self._where} is read-only; name the primary") from None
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
