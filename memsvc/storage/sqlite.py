"""A store in one SQLite file, which several processes may share."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from memsvc.atomic import locked
from memsvc.errors import FailedPrecondition, InvalidArgument, MemsvcError, Unavailable, on_failure
from memsvc.storage import files
from memsvc.storage.base import EMPTY, WHOLE_LOG, Batch, Head, Storage, Table
from memsvc.storage.connection_pool import ConnectionPool

PATIENCE_SECONDS = 10.0  # how long compaction waits for readers of the old pages
_CHECKPOINT_MS = 200  # writers wait while a checkpoint does, so it tries briefly and often
_APPLICATION_ID = int.from_bytes(b"msvc")
_CONNECTIONS = 16
_BUSY_SECONDS = 60  # how long a writer waits for those of other processes
_KEYS_PER_QUERY = 900  # older builds allow 999 parameters

# Names are blobs, because text ends at a NUL and may not sort as bytes.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE heads (
    number INTEGER PRIMARY KEY, namespace BLOB NOT NULL UNIQUE,
    revision INTEGER NOT NULL, stamp INTEGER NOT NULL
);
CREATE TABLE log (
    number INTEGER, revision INTEGER, entry BLOB NOT NULL, PRIMARY KEY (number, revision)
);
CREATE TABLE rows (
    number INTEGER, kind TEXT, key BLOB, value BLOB NOT NULL, PRIMARY KEY (number, kind, key)
);
PRAGMA application_id = {_APPLICATION_ID};
COMMIT;
"""
# Without `fullfsync`, a commit on macOS stays in the drive's cache.
_PRAGMAS = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON"
_OF_NAMESPACE = "number = (SELECT number FROM heads WHERE namespace = ?)"


class SqliteStorage(Storage):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer = threading.Lock()
        self._pool = ConnectionPool(
            self._connect, lambda each: not each.in_transaction, _CONNECTIONS
        )
        if os.path.isdir(path):
            raise InvalidArgument(f"store: {path} is a directory; name a file after sqlite:///")
        try:
            files.make_private(path.parent)
            self._presence = files.OpenFileLock(path)
        except OSError as error:
            raise files.explain(error, path) from None
        with on_failure(self.close):
            self._set_up()
        self.snapshots = files.cache_folder(str(path))

    def head(self, namespace: str) -> Head:
        query = "SELECT revision, stamp FROM heads WHERE namespace = ?"
        with self._connection() as db:
            rows = db.execute(query, [namespace.encode()]).fetchall()
        return Head(*rows[0]) if rows else EMPTY

    def log(self, namespace: str, after: int, limit: int = WHOLE_LOG) -> list[tuple[int, bytes]]:
        query = f"SELECT revision, entry FROM log WHERE {_OF_NAMESPACE} AND revision > ? ORDER BY 1"
        with self._connection() as db:
            return db.execute(f"{query} LIMIT ?", [namespace.encode(), after, limit]).fetchall()

    def read(self, namespace: str, table: Table, keys: Sequence[bytes]) -> list[bytes | None]:
        query = f"SELECT key, value FROM rows WHERE {_OF_NAMESPACE} AND kind = ? AND key IN "
        found: dict[bytes, bytes] = {}
        with self._connection() as db:
            db.execute("SAVEPOINT reading")  # one view for all the queries, inside a commit or not
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                marks = f"({','.join('?' * len(some))})"
                found.update(db.execute(query + marks, [namespace.encode(), table, *some]))
            db.execute("RELEASE reading")
        return list(map(found.get, keys))

    def scan(
        self, namespace: str, table: Table, after: bytes, limit: int
    ) -> list[tuple[bytes, bytes]]:
        query = f"""SELECT key, value FROM rows WHERE {_OF_NAMESPACE} AND kind = ? AND key > ?
                    ORDER BY key LIMIT ?"""
        with self._connection() as db:
            return db.execute(query, [namespace.encode(), table, after, limit]).fetchall()

    def namespaces(self, after: str, limit: int) -> list[str]:
        query = "SELECT namespace FROM heads WHERE namespace > ? ORDER BY 1 LIMIT ?"
        with self._connection() as db:
            return [name.decode() for (name,) in db.execute(query, [after.encode(), limit])]

    def commit(self, namespace: str, build: Callable[[Head], Batch | None]) -> bool:
        with self._writer, self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            head = self.head(namespace)
            batch = build(head)
            if batch is None:
                return False
            if batch.drop:
                for table in ("rows", "log", "heads"):
                    db.execute(f"DELETE FROM {table} WHERE {_OF_NAMESPACE}", [namespace.encode()])
            else:
                _apply(db, namespace, head.revision + 1, batch)
            return True

    def exclusive(self) -> AbstractContextManager[None]:
        return self._presence.alone()

    def compact(self) -> tuple[int, int]:
        parts = self._path, self._beside("wal"), self.snapshots
        before = files.size_of(*parts)
        files.empty(self.snapshots)
        with self._writer, self._connection() as db:
            db.execute("VACUUM")
        # The old pages stay in the file and in its write-ahead log until a checkpoint.
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise FailedPrecondition(
                    f"an open transaction of another program keeps forgotten text in {self._path}; "
                    "let it finish or end it, then try again"
                )
            time.sleep(_CHECKPOINT_MS / 1000)
        return before, files.size_of(*parts)

    def close(self) -> None:
        self._pool.close()
        self._presence.close()

    def _empty_log(self) -> bool:
        with self._writer, self._connection() as db:
            db.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_MS}")
            try:
                [(blocked, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                db.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
        return not blocked

    def _beside(self, suffix: str) -> Path:
        return self._path.with_name(f"{self._path.name}-{suffix}")

    def _connect(self) -> sqlite3.Connection:
        # SQLite would create the file readable by all. An existing one must not be opened here:
        # closing any descriptor of a file drops the locks that this process holds on it.
        if not self._path.exists():
            try:
                self._path.touch(files.PRIVATE_FILE)
            except OSError as error:
                raise files.explain(error, self._path) from None
        db = sqlite3.connect(
            self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        with on_failure(db.close):
            db.executescript(_PRAGMAS)
        return db

    def _set_up(self) -> None:
        # Turning WAL on does not wait for other processes as statements do, so take turns.
        with locked(self._path.parent), self._connection() as db:
            [(owner,)] = db.execute("PRAGMA application_id")
            [(tables,)] = db.execute("SELECT count(*) FROM sqlite_master")
            if tables and owner != _APPLICATION_ID:
                raise files.damaged(self._path)
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            if not tables:
                db.executescript(_SCHEMA)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._pool.borrow() as db:
                yield db
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def _explain(self, error: sqlite3.Error) -> MemsvcError:
        code = getattr(error, "sqlite_errorcode", 0)
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE):
            return files.disk_full(self._path)
        match code & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return files.damaged(self._path)
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return Unavailable(f"another process keeps {self._path} locked; try again")
        return FailedPrecondition(f"cannot use the store {self._path}: {error}")


def _apply(db: sqlite3.Connection, namespace: str, revision: int, batch: Batch) -> None:
    db.execute(
        """INSERT INTO heads (namespace, revision, stamp) VALUES (?, ?, ?) ON CONFLICT (namespace)
           DO UPDATE SET revision = excluded.revision, stamp = excluded.stamp""",
        [namespace.encode(), revision, batch.stamp],
    )
    [(number,)] = db.execute("SELECT number FROM heads WHERE namespace = ?", [namespace.encode()])
    for table in batch.clear:
        db.execute("DELETE FROM rows WHERE number = ? AND kind = ?", [number, table])
    db.executemany(
        "DELETE FROM rows WHERE number = ? AND kind = ? AND key = ?",
        [(number, table, key) for table, key in batch.deletions()],
    )
    db.executemany(
        """INSERT INTO rows VALUES (?, ?, ?, ?)
           ON CONFLICT (number, kind, key) DO UPDATE SET value = excluded.value""",
        [(number, *row) for row in batch.insertions()],
    )
    db.execute("INSERT INTO log VALUES (?, ?, ?)", [number, revision, batch.entry])
    db.execute(
        "DELETE FROM log WHERE number = ? AND revision <= ?", [number, revision - batch.keep]
    )
