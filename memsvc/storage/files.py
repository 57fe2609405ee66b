"""What the backends need of the file system: private folders, a lock, and plain errors."""

import errno
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO

import platformdirs

from memsvc.atomic import locked, opened
from memsvc.errors import FailedPrecondition, MemsvcError, ResourceExhausted, Unavailable
from memsvc.locations import IS_POSIX
from memsvc.storage.base import CLOSED, IN_USE, LOCKED_OUT

if IS_POSIX:  # other systems support only the in-memory store
    import fcntl

PRIVATE_FOLDER = 0o700
PRIVATE_FILE = 0o600
LEAVE_SECONDS = 10.0  # how long to wait for guests to close the store; one may be suspended
_RETRY_SECONDS = 0.02


class OpenFileLock:
    """A shared file lock that says "this store is open". The system frees it when a process dies.

    The lock belongs to the open file, so two of these in one process exclude each other too.
    """

    def __init__(self, store: Path) -> None:
        path = _lock_path(store)
        self._folder, self._guests = path.parent, Guests(store)
        self._file = os.fdopen(open_lock(path), "rb", 0)
        self._alone = False
        self._turn = threading.RLock()
        if not _try_lock(self._file, fcntl.LOCK_SH):
            self.close()
            raise FailedPrecondition(LOCKED_OUT)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Hold the lock exclusively, or raise `FailedPrecondition` if others have the store open.

        Threads of this process wait for each other.
        """
        with self._turn:
            if self._file.closed:
                raise Unavailable(CLOSED)
            if self._alone:
                yield
                return
            with self._guests.sent_out():
                self._convert(fcntl.LOCK_EX)
                self._alone = True
                try:
                    yield
                finally:
                    self._alone = False
                    if not self._file.closed:
                        self._convert(fcntl.LOCK_SH)

    def close(self) -> None:
        self._file.close()

    def _convert(self, kind: int) -> None:
        # flock drops the old lock before it tries for the new one. Locking the folder meanwhile
        # keeps another process from taking the exclusive lock in that gap.
        with locked(self._folder):
            if not _try_lock(self._file, kind):
                fcntl.flock(self._file, fcntl.LOCK_SH)
                raise FailedPrecondition(IN_USE)


class Guests:
    """The locks that coordinate a store's guests.

    A guest is a process that closes the store when another needs exclusive access, as for
    compaction, and opens it again afterwards.
    """

    def __init__(self, store: Path) -> None:
        self._like = _lock_path(store)
        self._door = _lock_path(store, "door.")  # held by the process that needs exclusive access
        self._seats = _lock_path(store, "seats.")  # shared by the guests that have the store open

    @contextmanager
    def visit(self) -> Iterator[Callable[[], bool]]:
        """Register as a guest, after waiting for any exclusive access to end.

        Yields a function that returns True once another process wants the guest to close the store.
        """
        with self._opened(self._door) as door, self._opened(self._seats) as seats:
            fcntl.flock(door, fcntl.LOCK_SH)
            fcntl.flock(seats, fcntl.LOCK_SH)
            fcntl.flock(door, fcntl.LOCK_UN)

            def must_leave() -> bool:
                is_open = _try_lock(door, fcntl.LOCK_SH)
                fcntl.flock(door, fcntl.LOCK_UN)
                return not is_open

            yield must_leave

    @contextmanager
    def sent_out(self) -> Iterator[None]:
        """Ask guests to close the store, wait up to `LEAVE_SECONDS` for them, and keep new ones
        out."""
        if not self._seats.exists():
            yield
            return
        with self._opened(self._door) as door, self._opened(self._seats) as seats:
            deadline = time.monotonic() + LEAVE_SECONDS
            for each in (door, seats):
                while not _try_lock(each, fcntl.LOCK_EX) and time.monotonic() < deadline:
                    time.sleep(_RETRY_SECONDS)
            yield

    def _opened(self, path: Path) -> BinaryIO:
        return os.fdopen(open_lock(path, self._like), "rb", 0)


def _lock_path(store: Path, kind: str = "") -> Path:
    """Return the path of a lock file: inside a store that is a directory, else beside its file."""
    if store.is_dir():
        return store / f"open.{kind}lock"
    return store.with_name(f"{store.name}-{kind}lock")


def _try_lock(file: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def open_lock(path: Path, like: Path | None = None) -> int:
    """Open a lock file and return its descriptor.

    A new file is private, or takes the owner and mode of the file `like`.
    """
    is_new = not path.exists()
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, PRIVATE_FILE)
    if is_new and like:
        with suppress(PermissionError):  # another user has just made it
            copy_access(like, path)
    return descriptor


def make_private(folder: Path) -> Path:
    """Create a folder that only its owner may use, and return it. An existing one is left as is."""
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    return folder


def cache_folder(store: str) -> Path:
    """Return the folder for a store's saved indexes in this user's cache. It may not exist yet."""
    name = blake2b(os.fsencode(store), digest_size=12).hexdigest()
    return platformdirs.user_cache_path("memsvc") / "indexes" / name


def empty(folder: Path | None) -> None:
    """Delete the files in a folder. The folder itself stays, so that it keeps its owner."""
    if folder and folder.exists():
        try:
            with locked(folder):  # waits for a file that is being written
                for path in folder.iterdir():
                    path.unlink(missing_ok=True)
        except OSError as error:
            raise explain(error, folder) from None


def reserve(path: Path, size: int) -> None:
    """Allocate `size` bytes of disk for the file now, if the system supports that."""
    try:
        if hasattr(os, "posix_fallocate") and size_of(path) < size:
            with os.fdopen(open_lock(path), "rb", 0) as file:
                os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
            raise explain(error, path.parent) from None


def copy_access(source: Path, target: Path) -> None:
    """Give the target the source's mode, and its group and owner as far as this user may."""
    status = source.stat()
    if IS_POSIX:
        with suppress(PermissionError):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    shutil.copymode(source, target)


def size_of(*paths: Path | None) -> int:
    """The bytes in these files and folders; a missing one has none."""
    size = 0
    for each in [each for path in paths if path for each in (path, *path.rglob("*"))]:
        with suppress(FileNotFoundError):
            size += each.stat().st_size if each.is_file() else 0
    return size


def sync(path: Path) -> None:
    with opened(path) as descriptor:
        if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync leaves the data in the drive's cache
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fsync(descriptor)


def disk_full(path: Path) -> ResourceExhausted:
    return ResourceExhausted(f"the disk of the store {path} is full; free some space, then retry")


def damaged(path: Path) -> FailedPrecondition:
    return FailedPrecondition(
        f"the store {path} is damaged or was not made by memsvc; "
        "choose another place, and import an export if you have one"
    )


def explain(error: OSError, path: Path) -> MemsvcError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return disk_full(path)
    return FailedPrecondition(
        f"cannot write to the store {path}: {error.strerror}; "
        "mend its permissions or choose another place"
    )
