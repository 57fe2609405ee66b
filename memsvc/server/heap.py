"""Tunes the garbage collector and the allocator for a process that runs for months."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memsvc.scheduling import Loop

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # mallopt(3)
LARGE_BYTES = 4 << 20  # larger than a recall's arrays, so that their memory is reused
TRIM_SECONDS = 5.0
# More objects than one call creates, so most are freed before any collection.
YOUNG_OBJECTS = 10_000


def freeze() -> None:
    """Exempt all existing objects from garbage collection. Call it once the server has started.

    Otherwise a full collection would walk every imported module in the middle of a call.
    """
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


@contextmanager
def trimmed() -> Iterator[None]:
    """While active, make glibc give freed memory back to the system every few seconds.

    By default glibc keeps a heap for each thread, as large as the thread's largest job.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_ARENA_MAX, 1)  # one heap, so threads reuse each other's freed memory
    libc.mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)
    libc.mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BYTES)

    def trim() -> None:
        libc.malloc_trim(0)

    with closing(Loop("memsvc-heap", trim, TRIM_SECONDS)) as loop:
        loop.start()
        yield
