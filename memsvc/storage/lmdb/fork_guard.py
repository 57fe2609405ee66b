"""Makes a fork wait until no thread is inside an LMDB transaction.

A child must close the environment that it inherits before it can open its own. With a transaction
open, that would hang on the parent's writer, or free the slot that protects the parent's reader.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_idle = threading.Condition(_lock)
_transactions = 0


@contextmanager
def held_off() -> Iterator[None]:
    global _transactions
    with _lock:
        _transactions += 1
    try:
        yield
    finally:
        with _lock:
            _transactions -= 1
            if not _transactions:
                _idle.notify_all()


def _before_fork() -> None:
    _lock.acquire()
    _idle.wait_for(lambda: not _transactions)


os.register_at_fork(
    before=_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release
)
