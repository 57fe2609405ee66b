"""Tunes the garbage collector and the allocator for a process that runs for months."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memsvc.scheduling import Loop

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # mallopt(3)
LARGE_BYTES = 4 << 20  # above the masks and scores of a recall, so that those are reused
TRIM_SECONDS = 5.0
YOUNG_OBJECTS = 10_000  # more than a call makes, so that most die before any collection


def freeze() -> None:
    """Call it once started: a full collection would walk every imported module in mid-call."""
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


@contextmanager
def trimmed() -> Iterator[None]:
    """Gives freed memory back to the system.

    Left alone, glibc keeps a heap for each thread, as large as the thread's largest job.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_ARENA_MAX, 1)  # so that one thread fills the holes that another leaves
    libc.mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)
    libc.mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BYTES)

    def trim() -> None:
        libc.malloc_trim(0)

    with closing(Loop("memsvc-heap", trim, TRIM_SECONDS)) as loop:
        loop.start()
        yield
