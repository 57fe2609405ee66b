"""The default store: an LMDB directory that several processes may share.

A namespace has a four-byte number, which keys carry in place of its name:

    heads         "/" name          -> number, revision, stamp
    log           number, revision  -> entry
    <table>       key, number       -> value
    <table>.keys  number, key       -> nothing; the order in which `scan` walks

In a table, the row's key comes before the namespace's number. LMDB packs its pages full only when
each new row sorts last in the whole database. Memory ids grow with time, so in this order a new
memory sorts last, whichever namespace it is in.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any

from memsvc.errors import InvalidArgument, Unavailable, on_failure
from memsvc.storage import files
from memsvc.storage.base import CLOSED, EMPTY, WHOLE_LOG, Batch, Head, Storage, Table
from memsvc.storage.lmdb.environment import KEYS, Environment, Transaction

_HEAD = struct.Struct(">4sQQ")
_LAST_NUMBER = b"#"  # the key in `heads` of the last namespace number; sorts before all names


class LmdbStorage(Storage):
    def __init__(self, directory: str, map_size_mb: int) -> None:
        try:
            self._path = Path(directory).expanduser().resolve()
            files.make_private(self._path)
            self.snapshots = files.make_private(self._path / "saved-indexes")
            self._presence = files.OpenFileLock(self._path)
        except (FileExistsError, NotADirectoryError):
            raise InvalidArgument(
                f"store: {directory} is a file or lies below one; "
                "name a directory, or sqlite:///FILE for a store in one file"
            ) from None
        except (ValueError, RuntimeError):
            raise InvalidArgument(f"store: {directory!r} is not a usable path") from None
        except OSError as error:
            raise files.explain(error, Path(directory)) from None
        try:
            with on_failure(self._presence.close):
                self._shared: Environment | None = Environment.join(self._path, map_size_mb)
        except OSError as error:
            raise files.explain(error, self._path) from None

    def head(self, namespace: str) -> Head:
        with self._environment.begin() as txn:
            return _find(txn, namespace)[1]

    def log(self, namespace: str, after: int, limit: int = WHOLE_LOG) -> list[tuple[int, bytes]]:
        with self._environment.begin() as txn:
            number, _ = _find(txn, namespace)
            rows = _walk(txn.cursor("log"), number, after.to_bytes(8))
            return [(int.from_bytes(revision), entry) for revision, entry in islice(rows, limit)]

    def read(self, namespace: str, table: Table, keys: Sequence[bytes]) -> list[bytes | None]:
        with self._environment.begin() as txn:
            number, _ = _find(txn, namespace)
            return txn.get_many(table, [key + number for key in keys])

    def scan(
        self, namespace: str, table: Table, after: bytes, limit: int
    ) -> list[tuple[bytes, bytes]]:
        with self._environment.begin() as txn:
            number, _ = _find(txn, namespace)
            rows = _walk(txn.cursor(KEYS[table]), number, after)
            keys = [key for key, _ in islice(rows, limit)]
            values = txn.get_many(table, [key + number for key in keys])
            return [(key, value) for key, value in zip(keys, values, strict=True) if value]

    def namespaces(self, after: str, limit: int) -> list[str]:
        with self._environment.begin() as txn:
            rows = _walk(txn.cursor("heads"), b"/", after.encode())
            return [name.decode() for name, _ in islice(rows, limit)]

    def commit(self, namespace: str, build: Callable[[Head], Batch | None]) -> bool:
        with self._environment.writing() as txn:
            number, head = _find(txn, namespace)
            batch = build(head)
            if batch is None:
                return False
            if batch.drop:
                _drop(txn, namespace, number)
            else:
                _apply(txn, namespace, _new_number(txn) if head == EMPTY else number, head, batch)
            return True

    def exclusive(self) -> AbstractContextManager[None]:
        return self._presence.alone()

    def compact(self) -> tuple[int, int]:
        with self.exclusive():  # another process would go on with the file that is replaced
            try:
                before = files.size_of(self._path)
                files.empty(self.snapshots)
                self._environment.rewrite()
                return before, files.size_of(self._path)
            except OSError as error:
                raise files.explain(error, self._path) from None

    def close(self) -> None:
        shared, self._shared = self._shared, None
        if shared:
            shared.leave()
            self._presence.close()

    @property
    def _environment(self) -> Environment:
        if (shared := self._shared) is None:
            raise Unavailable(CLOSED)
        return shared


def _find(txn: Transaction, namespace: str) -> tuple[bytes, Head]:
    """Return a namespace's number and head. A missing namespace gets number 0, which no row has."""
    row = txn.get("heads", b"/" + namespace.encode())
    if row is None:
        return bytes(4), EMPTY
    number, revision, stamp = _HEAD.unpack(row)
    return number, Head(revision, stamp)


def _new_number(txn: Transaction) -> bytes:
    number = (int.from_bytes(txn.get("heads", _LAST_NUMBER) or b"") + 1).to_bytes(4)
    txn.put("heads", _LAST_NUMBER, number)
    return number


def _walk(cursor: Any, prefix: bytes, after: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
    """The rows under `prefix` that come after `prefix + after`, with the prefix taken off."""
    if cursor.set_range(prefix + after + b"\0"):
        for key, value in cursor:
            if not key.startswith(prefix):
                return
            yield key[len(prefix) :], value


def _apply(txn: Transaction, namespace: str, number: bytes, head: Head, batch: Batch) -> None:
    for table in batch.clear:
        _clear(txn, number, table)
    for table, writes in batch.writes.items():
        for key, value in sorted(writes.items()):
            if value is None:
                txn.delete(table, key + number)
                txn.delete(KEYS[table], number + key)
            else:
                txn.put(table, key + number, value)
                txn.put(KEYS[table], number + key, b"", overwrite=False)
    revision = head.revision + 1
    txn.put("heads", b"/" + namespace.encode(), _HEAD.pack(number, revision, batch.stamp))
    txn.put("log", number + revision.to_bytes(8), batch.entry)
    _trim(txn, number, revision - batch.keep)


def _drop(txn: Transaction, namespace: str, number: bytes) -> None:
    for table in Table:
        _clear(txn, number, table)
    _trim(txn, number, 2**63)
    txn.delete("heads", b"/" + namespace.encode())


def _clear(txn: Transaction, number: bytes, table: Table) -> None:
    for key, _ in list(_walk(txn.cursor(KEYS[table]), number)):
        txn.delete(table, key + number)
        txn.delete(KEYS[table], number + key)


def _trim(txn: Transaction, number: bytes, through: int) -> None:
    cursor, last = txn.cursor("log"), number + max(through, 0).to_bytes(8)
    cursor.set_range(number)
    while number < cursor.key() <= last:
        cursor.delete()
