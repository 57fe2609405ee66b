"""A store in Postgres, which any number of replicas may share."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from memsvc.errors import on_failure
from memsvc.storage.base import EMPTY, WHOLE_LOG, Batch, Head, Storage, Table
from memsvc.storage.per_process import PerProcess
from memsvc.storage.postgres import erasure
from memsvc.storage.postgres.connection import PostgresServer
from memsvc.storage.postgres.migrations import BY_NAMESPACE, BY_SPACE, migrate, rehearse
from memsvc.storage.postgres.session import Connection

_ROWS = "memsvc_rows WHERE namespace = %s AND kind = %s"
_APPEND = """
WITH written AS (
    INSERT INTO memsvc_rows
    SELECT %(name)s, * FROM unnest(%(kinds)b::text[], %(keys)b::bytea[], %(values)b::bytea[])
    ON CONFLICT (namespace, kind, key) DO UPDATE SET value = excluded.value
), logged AS (
    INSERT INTO memsvc_log VALUES (%(name)s, %(revision)s, %(entry)s)
), trimmed AS (
    DELETE FROM memsvc_log WHERE namespace = %(name)s AND revision <= %(trim)s
)
INSERT INTO memsvc_heads VALUES (%(name)s, %(revision)s, %(stamp)s)
ON CONFLICT (namespace) DO UPDATE SET revision = excluded.revision, stamp = excluded.stamp
"""

CommitHook = Callable[[Connection, str, Head, Batch], None]


class PostgresStorage(Storage):
    is_remote = True

    def __init__(self, url: str, connections: int, *, create: bool = True) -> None:
        self._servers = PerProcess(lambda: PostgresServer(url, connections), PostgresServer.close)
        # A hook that runs in each commit's transaction, after the writes. It gets the old head.
        self.on_commit: CommitHook | None = None
        with on_failure(self._servers.close), self._server.connection() as db:
            (migrate if create else rehearse)(db)

    @property
    def _server(self) -> PostgresServer:
        return self._servers.get()

    def query(self, statement: str, parameters: Sequence[Any] | dict[str, Any]) -> list[Any]:
        """Run a statement and return its rows. Inside `locked` or a commit it joins that
        transaction."""
        with self._server.connection() as db:
            return db.execute(statement, parameters, binary=True).fetchall()

    def locked(self, namespace: str) -> AbstractContextManager[Connection]:
        """A transaction that keeps out the writers of this namespace, and of no other."""
        return self._server.locked(namespace)

    def head(self, namespace: str) -> Head:
        statement = "SELECT revision, stamp FROM memsvc_heads WHERE namespace = %s"
        rows = self.query(statement, [namespace.encode()])
        return Head(*rows[0]) if rows else EMPTY

    def log(self, namespace: str, after: int, limit: int = WHOLE_LOG) -> list[tuple[int, bytes]]:
        statement = """SELECT revision, entry FROM memsvc_log
                       WHERE namespace = %s AND revision > %s ORDER BY revision LIMIT %s"""
        return self.query(statement, [namespace.encode(), after, limit])

    def read(self, namespace: str, table: Table, keys: Sequence[bytes]) -> list[bytes | None]:
        statement = f"SELECT key, value FROM {_ROWS} AND key = ANY(%b::bytea[])"
        found = dict(self.query(statement, [namespace.encode(), table.value, list(keys)]))
        return list(map(found.get, keys))

    def scan(
        self, namespace: str, table: Table, after: bytes, limit: int
    ) -> list[tuple[bytes, bytes]]:
        statement = f"SELECT key, value FROM {_ROWS} AND key > %s ORDER BY key LIMIT %s"
        return self.query(statement, [namespace.encode(), table.value, after, limit])

    def namespaces(self, after: str, limit: int) -> list[str]:
        statement = "SELECT namespace FROM memsvc_heads WHERE namespace > %s ORDER BY 1 LIMIT %s"
        return [name.decode() for (name,) in self.query(statement, [after.encode(), limit])]

    def commit(self, namespace: str, build: Callable[[Head], Batch | None]) -> bool:
        with self.locked(namespace) as db:
            head = self.head(namespace)
            batch = build(head)
            if batch is None:
                return False
            if batch.drop:
                _drop(db, namespace.encode())
            else:
                _apply(db, namespace.encode(), head.revision + 1, batch)
                if self.on_commit:
                    self.on_commit(db, namespace, head, batch)
            return True

    def exclusive(self) -> AbstractContextManager[None]:
        return self._server.alone()

    def compact(self) -> tuple[int, int]:
        with self._server.own_connection() as db:
            return erasure.rewrite_tables(db)

    def check(self) -> None:
        self._server.check_writable()
        super().check()

    def erase_server_log(self) -> None:
        with self._server.own_connection() as db:
            erasure.overwrite_log(db)

    def close(self) -> None:
        self._servers.close()


def _apply(db: Connection, name: bytes, revision: int, batch: Batch) -> None:
    for table in batch.clear:
        db.execute(f"DELETE FROM {_ROWS}", [name, table.value])
    for table, writes in batch.writes.items():
        if gone := [key for key, value in writes.items() if value is None]:
            db.execute(f"DELETE FROM {_ROWS} AND key = ANY(%b)", [name, table.value, gone])
    rows = batch.insertions()
    db.execute(
        _APPEND,
        {
            "name": name,
            "revision": revision,
            "trim": revision - batch.keep,
            "stamp": batch.stamp,
            "entry": batch.entry,
            "kinds": [table.value for table, _, _ in rows],
            "keys": [key for _, key, _ in rows],
            "values": [value for _, _, value in rows],
        },
    )


def _drop(db: Connection, name: bytes) -> None:
    space = "(SELECT space FROM memsvc_spaces WHERE namespace = %s)"
    for table in BY_SPACE:
        db.execute(f"DELETE FROM {table} WHERE space = {space}", [name])
    for table in BY_NAMESPACE:
        db.execute(f"DELETE FROM {table} WHERE namespace = %s", [name])
