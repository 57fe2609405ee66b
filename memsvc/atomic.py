"""Atomic file replacement, and a lock on a folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(
    path: Path,
    *,
    mode: int = 0o600,
    sync: bool = True,
    draft: Path | None = None,
    before_rename: Callable[[Path], None] = lambda draft: None,
) -> Iterator[BinaryIO]:
    """Yield a temporary file that atomically replaces `path` if the block ends without an error."""
    draft = draft or path.with_name(f".memsvc-{os.urandom(8).hex()}.partial")
    try:
        with open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        before_rename(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold an exclusive lock on a folder against other processes. Meant for short sections."""
    import fcntl  # imported here, since Windows lacks it

    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:  # closing would not free it if a child was forked meanwhile
            fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """Open a file or a folder read-only, and yield its descriptor."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
