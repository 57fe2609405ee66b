"""The two POSIX semaphores with which LMDB locks on macOS, and the lock file that names them."""

import ctypes
import errno
import os
import struct
from typing import Self

# How lock.mdb starts in such a build: the name of the readers' semaphore, the id of the last
# commit, and the name of the writer's. Other builds have mutexes in place of the names.
_HEADER = struct.Struct("=8x32sQ16x32s")
_COMMIT_ID, _COMMIT_ID_OFFSET = struct.Struct("=Q"), 40
_SEM_FAILED = (None, ctypes.c_void_p(-1).value)  # on Linux, and on macOS

_libc = ctypes.CDLL(None, use_errno=True)
_libc.sem_open.restype = ctypes.c_void_p


class Semaphore:
    @classmethod
    def named(cls, name: bytes) -> Self | None:
        """`None` if LMDB has no semaphore of that name."""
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
    """The readers' and the writer's."""
    header = os.pread(lock_file, _HEADER.size, 0).ljust(_HEADER.size, b"\0")
    readers, _, writer = _HEADER.unpack(header)
    return Semaphore.named(readers), Semaphore.named(writer)


def publish_commit(lock_file: int, commit_id: int) -> None:
    """Do what a writer does after its commit is on disk: tell the next transactions of it."""
    os.pwrite(lock_file, _COMMIT_ID.pack(commit_id), _COMMIT_ID_OFFSET)
