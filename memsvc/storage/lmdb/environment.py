"""The one LMDB environment that a process may have for a directory, and its transactions."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from types import TracebackType
from typing import Any, ClassVar, Self

import lmdb
import lmdb.verify

from memsvc.errors import (
    FailedPrecondition,
    MemsvcError,
    ResourceExhausted,
    Unavailable,
    on_failure,
)
from memsvc.storage import LMDB_DATA, files, shutdown
from memsvc.storage.base import CLOSED, Table
from memsvc.storage.lmdb import fork_guard
from memsvc.storage.lmdb.locks import LOCK_FILE, Locks
from memsvc.storage.thread_locks import ReadWriteLock

KEYS = {table: f"{table}.keys" for table in Table}
_DATABASES = ("heads", "log", *Table, *KEYS.values())
_READERS = 2048  # the most concurrent read transactions, over all processes
_LOCK_BYTES = 128 + 64 * _READERS  # the size of LMDB's lock file: a header, and a slot per reader
_COMMITS_PER_SWEEP = 16  # until a sweep frees its slot, a killed reader blocks reuse of pages
_ROWS_PER_COPY = 10_000  # bounds the dirty pages that a rewrite holds in memory
_REWRITTEN = "rewritten.mdb"
_DAMAGE = (
    lmdb.InvalidError,
    lmdb.CorruptedError,
    lmdb.PageNotFoundError,
    lmdb.VersionMismatchError,
    lmdb.IncompatibleError,
)


class Transaction:
    """An LMDB transaction, as a context manager: it commits on exit, or aborts on an exception.

    It must stay on the thread that began it.
    """

    def __init__(self, environment: "Environment", txn: Any, databases: dict[str, Any]) -> None:
        self._environment = environment
        self._txn = txn
        self._databases = databases

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        txn, self._txn = self._txn, None  # a reader keeps its slot until the object is freed
        try:
            txn.commit() if kind is None else txn.abort()
        except lmdb.Error as failure:
            error = error or failure
        if isinstance(error, lmdb.Error):
            raise self._environment.explain(error) from None

    def cursor(self, database: str) -> Any:
        return self._txn.cursor(self._databases[database])

    def get(self, database: str, key: bytes) -> bytes | None:
        value: bytes | None = self._txn.get(key, None, self._databases[database])
        return value

    def get_many(self, database: str, keys: list[bytes]) -> list[bytes | None]:
        # `getmulti` is avoided: beside a busy thread, it loses the GIL more often than this loop.
        get, handle = self._txn.get, self._databases[database]
        return [get(key, None, handle) for key in keys]

    def put(self, database: str, key: bytes, value: bytes, overwrite: bool = True) -> None:
        handle = self._databases[database]
        # Appending leaves pages full, not half full. It is refused unless the key is the last.
        if not self._txn.put(key, value, append=True, db=handle):
            self._txn.put(key, value, overwrite=overwrite, db=handle)

    def delete(self, database: str, key: bytes) -> None:
        self._txn.delete(key, db=self._databases[database])


class Environment:
    """An LMDB environment, shared by all users of one directory in this process.

    `join` opens or reuses it, and the last `leave` closes it.
    """

    _open: ClassVar[dict[tuple[int, int], "Environment"]] = {}
    _registry: ClassVar[threading.Lock] = threading.Lock()

    @classmethod
    def join(cls, path: Path, map_size_mb: int) -> "Environment":
        status = path.stat()
        identity = status.st_dev, status.st_ino
        with fork_guard.held_off(), cls._registry:
            shared = cls._open.get(identity)
            if shared and shared._pid != os.getpid():
                shared._lmdb.close()  # inherited by a fork; LMDB forbids a child to use it
                shared = None
            if shared is None:
                shared = cls._open[identity] = cls(path, identity, map_size_mb)
            shared._users += 1
            return shared

    def __init__(self, path: Path, identity: tuple[int, int], map_size_mb: int) -> None:
        self._path = path
        self._identity = identity
        self._map_size_mb = map_size_mb
        self._pid = os.getpid()
        self._users = 0
        self._commits = 0
        self._writer = threading.Lock()
        self._file = ReadWriteLock()  # shared by transactions; exclusive to replace the file
        # LMDB would map a sparse file, and on a full disk its first write there kills the process.
        files.reserve(path / LOCK_FILE, _LOCK_BYTES)
        self._locks = Locks(path)
        with on_failure(self._locks.close):
            self._connect()

    @classmethod
    def _drop_inherited_locks(cls) -> None:
        """Close the lock files in a forked child, whose copies would hold a killed parent's
        locks."""
        for shared in cls._open.values():
            shared._locks.close()

    def leave(self) -> None:
        if self._pid != os.getpid():
            return
        with fork_guard.held_off(), self._registry:
            self._users -= 1
            if not self._users:
                del self._open[self._identity]
                with self._writer:
                    self._disconnect()
                    self._locks.close()

    @contextmanager
    def begin(self) -> Iterator[Transaction]:
        self._refuse_fork()
        with (
            fork_guard.held_off(),
            self._file.reading(),
            Transaction(self, self._start_reading(), self._databases) as txn,
        ):
            yield txn

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        self._refuse_fork()
        with (
            self._writer,
            fork_guard.held_off(),
            self._write_lock(),
            shutdown.held_off(),
            Transaction(self, self._start_writing(), self._databases) as txn,
        ):
            self._commits += 1
            if self._commits % _COMMITS_PER_SWEEP == 0:
                self._sweep()
            yield txn

    def rewrite(self) -> None:
        """Replace the data file by a fresh copy of the live rows, so that no deleted bytes remain.

        LMDB's own compacting copy takes whole pages, with the deleted bytes in their gaps.
        The caller keeps other processes out. The one rename is the only change to the store.
        Writers wait throughout, and readers only for the rename.
        """
        fresh = self._path / _REWRITTEN
        with fork_guard.held_off(), self._writer:
            try:
                fresh.unlink(missing_ok=True)
                self._copy(fresh)
                files.copy_access(self._path / LMDB_DATA, fresh)  # root may be compacting
                files.sync(fresh)
                with self._file.writing():
                    self._disconnect()
                    try:
                        fresh.replace(self._path / LMDB_DATA)
                        files.sync(self._path)
                    finally:
                        self._connect()
            except lmdb.Error as error:
                raise self.explain(error) from None
            finally:
                fresh.unlink(missing_ok=True)

    def explain(self, error: Exception) -> MemsvcError:
        if isinstance(error, lmdb.MapFullError | lmdb.MapResizedError):
            return ResourceExhausted(
                f"the store {self._path} has reached its limit of {self._map_size_mb} MiB; "
                "raise the setting map_size_mb, or run memsvc compact"
            )
        if isinstance(error, lmdb.ReadersFullError):
            return ResourceExhausted(f"the store has over {_READERS} readers at once; try again")
        # LMDB marks live readers by a lock for each process id
        if isinstance(error, lmdb.LockError):
            return FailedPrecondition(
                f"a process in another container has the store {self._path} open and has the same "
                f"process id, {self._pid}, which LMDB cannot tell apart; stop that one first, let "
                "the containers share a PID namespace, or use a sqlite:///FILE store or a database"
            )
        if isinstance(error, lmdb.MemoryError):
            return ResourceExhausted(
                f"cannot map {self._map_size_mb} MiB for the store; lower the setting map_size_mb"
            )
        # LMDB reports a write that the disk cut short as an I/O error.
        if isinstance(error, lmdb.DiskError) or _names(error, errno.EIO, errno.EFBIG, errno.EDQUOT):
            return files.disk_full(self._path)
        for code in (errno.EACCES, errno.EPERM, errno.EROFS):
            if _names(error, code):
                return files.explain(OSError(code, os.strerror(code)), self._path)
        if "closed" in str(error):
            return Unavailable(CLOSED)
        if isinstance(error, _DAMAGE):
            return files.damaged(self._path)
        return FailedPrecondition(f"cannot use the store {self._path}: {error}")

    def _refuse_fork(self) -> None:
        if self._pid != os.getpid():
            raise Unavailable("the store was opened before a fork; open it again in this process")

    def _start_reading(self) -> Any:
        try:
            with self._locks.reader_table():
                try:
                    return self._lmdb.begin()
                except lmdb.ReadersFullError:
                    self._lmdb.reader_check()
                    return self._lmdb.begin()
        except lmdb.Error as error:
            raise self.explain(error) from None

    def _start_writing(self) -> Any:
        try:
            return self._lmdb.begin(write=True)
        except lmdb.Error as error:
            raise self.explain(error) from None

    def _write_lock(self) -> AbstractContextManager[None]:
        return self._locks.writing(lambda: self._lmdb.info()["last_txnid"])

    def _sweep(self) -> None:
        """Free the slots of killed readers."""
        with self._locks.reader_table():
            self._lmdb.reader_check()

    def _connect(self) -> None:
        try:
            with self._locks.opening():
                self._lmdb = self._open_file(self._path, max_readers=_READERS)
            with on_failure(self._disconnect):
                self._databases = self._open_databases()
        except lmdb.Error as error:
            raise self.explain(error) from None

    def _disconnect(self) -> None:
        with self._locks.closing():
            self._lmdb.close()

    def _open_databases(self) -> dict[str, Any]:
        self._sweep()
        with self._write_lock(), shutdown.held_off(), self._lmdb.begin(write=True) as txn:
            if self._is_cut_short() or (txn.cursor().first() and txn.get(b"heads") is None):
                raise files.damaged(self._path)
            return {name: self._lmdb.open_db(name.encode(), txn) for name in _DATABASES}

    def _is_cut_short(self) -> bool:
        """True if the data file is truncated. Reading past its mapped end would kill the
        process."""
        claimed = (self._lmdb.info()["last_pgno"] + 1) * self._lmdb.stat()["psize"]
        if (self._path / LMDB_DATA).stat().st_size >= claimed:
            return False
        try:  # a sound file is short too if its last pages were freed before they were written
            return bool(lmdb.verify.verify(str(self._path)))
        except lmdb.verify.VerifyError:
            return True

    def _open_file(self, path: Path, **options: object) -> Any:
        size, mode = self._map_size_mb << 20, files.PRIVATE_FILE
        return lmdb.open(str(path), size, max_dbs=len(_DATABASES), mode=mode, **options)

    def _copy(self, path: Path) -> None:
        with self._open_file(path, subdir=False, lock=False, sync=False) as target:
            for name in _DATABASES:
                handle = target.open_db(name.encode())
                with self.begin() as source:
                    rows = iter(source.cursor(name))
                    while some := list(islice(rows, _ROWS_PER_COPY)):
                        with target.begin(handle, write=True) as txn:
                            txn.cursor().putmulti(some, append=True)


os.register_at_fork(after_in_child=Environment._drop_inherited_locks)


def _names(error: Exception, *codes: int) -> bool:
    """True if the error is one of these errno codes. py-lmdb gives only their text."""
    return any(os.strerror(code) in str(error) for code in codes)
