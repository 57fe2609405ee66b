"""Atomic steps on files: replacing one whole, and taking turns in a folder."""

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
    """A new file, the draft, that takes the place of `path` if the block ends without an error."""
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
    """Take turns with other processes, for a moment."""
    import fcntl  # which Windows lacks

    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:  # closing would not free it if a child was forked meanwhile
            fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """The descriptor of a file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
