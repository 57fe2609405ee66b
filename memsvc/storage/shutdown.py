"""Ends the process without waiting for its threads, but never in the middle of an LMDB write."""

import os
from typing import NoReturn

from memsvc.storage.thread_locks import ReadWriteLock

_process = ReadWriteLock()  # shared by writes; exclusive for the exit
held_off = _process.reading


def exit_between_writes() -> NoReturn:
    with _process.writing():
        os._exit(0)
