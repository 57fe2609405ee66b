"""Keeps bulk work from slowing down the recalls that share its interpreter.

A recall gives up the interpreter lock a few hundred times, and each time it would wait up to five
milliseconds for a busy thread to hand it back. So bulk work stands aside while a recall runs.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SLICE_SECONDS = 0.001  # of bulk work between two looks
MOST_WAIT_SECONDS = 0.01  # so that endless recalls slow it down, and never stop it
BUSY_FOR_SECONDS = 2.0
MOST_TURN_SECONDS = 0.1  # then a recall goes ahead anyway: one slow one must not hold up the rest

_urgent: set[int] = set()  # the threads that somebody waits for
_turn = threading.RLock()
_all_done = threading.Condition()
_last_urgent = -math.inf


@contextmanager
def serving_recall() -> Iterator[None]:
    """Work on this thread that bulk work makes way for."""
    global _last_urgent
    _urgent.add(thread := threading.get_ident())
    try:
        yield
    finally:
        with _all_done:
            _urgent.discard(thread)
            _last_urgent = time.monotonic()
            if not _urgent:
                _all_done.notify_all()


@contextmanager
def in_turn() -> Iterator[None]:
    """Work that needs the interpreter nearly throughout, and is quicker done one after another."""
    is_mine = _turn.acquire(timeout=MOST_TURN_SECONDS)
    try:
        yield
    finally:
        if is_mine:
            _turn.release()


class BulkWork:
    """Bulk work at full speed, except while urgent work runs on another thread."""

    def __init__(self, check: Callable[[], None] = lambda: None) -> None:
        self._check = check
        self._since = time.monotonic()

    @property
    def is_busy(self) -> bool:
        """Whether there has been urgent work lately."""
        return time.monotonic() < _last_urgent + BUSY_FOR_SECONDS

    def yield_to_recalls(self) -> None:
        """Call this between small pieces of work. It raises if `check` does."""
        if time.monotonic() - self._since < SLICE_SECONDS:
            return
        self._check()
        if self.is_busy:
            time.sleep(0)  # lets a call that is arriving get as far as `urgent`
        if _urgent and threading.get_ident() not in _urgent:
            with _all_done:
                _all_done.wait_for(lambda: not _urgent, MOST_WAIT_SECONDS)
        self._since = time.monotonic()
