"""File locks around LMDB's reader and writer locks, so that a killed process blocks nobody.

On Linux LMDB uses robust mutexes, which the kernel frees. On macOS it uses POSIX semaphores, which
a dead process keeps for ever. So a process first takes a file lock, which every kernel frees. If it
then finds that the last holder died, it releases the semaphore in that holder's place.
"""

import ctypes
import errno
import fcntl
import os
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Self

from memsvc.atomic import locked
from memsvc.errors import Unavailable
from memsvc.storage import files
from memsvc.storage.base import CLOSED

LOCK_FILE = "lock.mdb"
PATIENCE_SECONDS = 5.0  # how long to wait for a semaphore that another program holds
_POLL_SECONDS = 0.005
_NO_LOCK = nullcontext()

# How lock.mdb starts on macOS: the name of the readers' semaphore, the id of the last
# commit, and the name of the writer's. Other builds have mutexes in place of the names.
_HEADER = struct.Struct("=8x32sQ16x32s")
_COMMIT_ID, _COMMIT_ID_OFFSET = struct.Struct("=Q"), 40
_SEM_FAILED = (None, ctypes.c_void_p(-1).value)  # on Linux, and on macOS

_libc = ctypes.CDLL(None, use_errno=True)
_libc.sem_open.restype = ctypes.c_void_p


class Semaphore:
    """One of the two POSIX semaphores with which LMDB locks on macOS."""

    @classmethod
    def named(cls, name: bytes) -> Self | None:
        """Open LMDB's semaphore of this name, or return `None` if there is none."""
        handle = _libc.sem_open(name, 0) if name.startswith(b"/MDB") else None
        return None if handle in _SEM_FAILED else cls(ctypes.c_void_p(handle))

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = handle

    def try_acquire(self) -> bool:
        while _libc.sem_trywait(self._handle):
            if ctypes.get_errno() != errno.EINTR:
                return False
        return True

    def release(self) -> None:
        _libc.sem_post(self._handle)

    def close(self) -> None:
        _libc.sem_close(self._handle)


def open_semaphores(lock_file: int) -> tuple[Semaphore | None, Semaphore | None]:
    """Open the reader and writer semaphores that the lock file names. On Linux both are `None`."""
    header = os.pread(lock_file, _HEADER.size, 0).ljust(_HEADER.size, b"\0")
    readers, _, writer = _HEADER.unpack(header)
    return Semaphore.named(readers), Semaphore.named(writer)


def publish_commit(lock_file: int, commit_id: int) -> None:
    """Write the id of the last commit to LMDB's lock file, so that new transactions see it.

    A writer normally does this itself, once its commit is on disk.
    """
    os.pwrite(lock_file, _COMMIT_ID.pack(commit_id), _COMMIT_ID_OFFSET)


class Locks:
    """The file locks that guard LMDB's own locks in one directory.

    Close them after the environment. Closing any descriptor of LMDB's lock file drops the record
    locks by which LMDB knows that this process is alive.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with ExitStack() as opened:
            self._lock_file = files.open_lock(folder / LOCK_FILE)
            opened.callback(os.close, self._lock_file)
            self._readers = _Guard(folder / "readers.lock")
            opened.callback(self._readers.close)
            self._writer = _Guard(folder / "writer.lock")
            opened.callback(self._writer.close)
            self.close = opened.pop_all().close

    @contextmanager
    def opening(self) -> Iterator[None]:
        """Hold the locks needed to open the environment, and then attach to its semaphores.

        Opening reads, so it needs the reader lock. The first process to open makes new semaphores.
        """
        with locked(self._folder):
            self._watch(*open_semaphores(self._lock_file) if self._is_in_use() else (None, None))
            with self.reader_table():
                yield
            self._watch(*open_semaphores(self._lock_file))

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Lock the folder while the environment closes.

        The last process to close removes the semaphores, which must not happen while another opens.
        """
        with ExitStack() as held:
            with suppress(OSError):  # the folder may be gone
                held.enter_context(locked(self._folder))
            yield

    def reader_table(self) -> AbstractContextManager[None]:
        """Return the lock to hold while starting a read or clearing dead readers.

        It does nothing where LMDB uses mutexes.
        """
        return self._readers.held() if self._readers.semaphore else _NO_LOCK

    def writing(self, last_on_disk: Callable[[], int]) -> AbstractContextManager[None]:
        """Return the lock to hold during a write transaction.

        It is needed even where LMDB uses mutexes: the kernel knows their owner by its thread id,
        which a thread in another container may also have.
        """

        def repair() -> None:
            # If the dead writer's commit is on disk, the next one must not write over its pages.
            with self.reader_table():
                publish_commit(self._lock_file, last_on_disk())

        return self._writer.held(repair)

    def _watch(self, readers: Semaphore | None, writer: Semaphore | None) -> None:
        self._readers.watch(readers)
        self._writer.watch(writer)

    def _is_in_use(self) -> bool:
        """True if another process has the environment open.

        This is LMDB's own test: each such process holds a shared lock on the lock file's first
        byte.
        """
        try:
            fcntl.lockf(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1)
        except (BlockingIOError, PermissionError):
            return True
        fcntl.lockf(self._lock_file, fcntl.LOCK_UN, 1)
        return False


class _Guard:
    """The file lock that guards one of LMDB's two locks.

    The file is non-empty while its holder may have the semaphore. So the next holder can tell
    whether a taken semaphore belongs to a dead process or to another program, such as `mdb_copy`.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        # The creator may be root.
        self._file = files.open_lock(path, like=path.with_name(LOCK_FILE))
        self._threads = threading.Lock()
        self.semaphore: Semaphore | None = None

    def watch(self, semaphore: Semaphore | None) -> None:
        earlier, self.semaphore = self.semaphore, semaphore
        if earlier:
            earlier.close()

    @contextmanager
    def held(self, repair: Callable[[], None] = lambda: None) -> Iterator[None]:
        with self._threads:
            if self._file < 0:
                raise Unavailable(CLOSED)
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX)
                with self._freed(self.semaphore, repair) if self.semaphore else _NO_LOCK:
                    yield
            finally:
                fcntl.flock(self._file, fcntl.LOCK_UN)

    def close(self) -> None:
        with self._threads:
            self.watch(None)
            os.close(self._file)
            self._file = -1

    @contextmanager
    def _freed(self, semaphore: Semaphore, repair: Callable[[], None]) -> Iterator[None]:
        holder_died = os.fstat(self._file).st_size > 0
        deadline = time.monotonic() + PATIENCE_SECONDS
        self._mark(True)
        while not semaphore.try_acquire():
            if holder_died:
                repair()
                break
            self._mark(False)
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"another program holds a lock of the store {self._path.parent}, or was killed "
                    "with it; if this lasts, stop every process that has the store open"
                )
            time.sleep(_POLL_SECONDS)
            self._mark(True)
        semaphore.release()
        try:
            yield
        finally:
            self._mark(False)

    def _mark(self, is_held: bool) -> None:
        with suppress(OSError):  # reads go on when the disk is full
            os.ftruncate(self._file, 1 if is_held else 0)
