"""Background loops, and cooperative scheduling: bulk work yields the interpreter to recalls.

A recall gives up the interpreter lock a few hundred times, and each time it would wait up to five
milliseconds for a busy thread to hand it back. So bulk work stands aside while a recall runs.
"""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from memsvc.errors import Cancelled, cause_of

log = logging.getLogger(__name__)

SLICE_SECONDS = 0.001  # how long bulk work runs between checks for recalls
MOST_WAIT_SECONDS = 0.01  # the longest pause, so that constant recalls cannot stop bulk work
BUSY_FOR_SECONDS = 2.0
MOST_TURN_SECONDS = 0.1  # the longest wait in `in_turn`, so that a slow recall blocks no others
BULK_NICENESS = 5  # gives bulk work a third of a query's share of a core
QUIET_SECONDS = 0.5  # how long an `Activity` counts as recent after it ends

_recalling: set[int] = set()  # the threads that serve a recall
_turn = threading.RLock()
_all_done = threading.Condition()
_last_recall = -math.inf


@contextmanager
def serving_recall() -> Iterator[None]:
    """Marks this thread as serving a recall. Imports and decay pause until it ends."""
    global _last_recall
    _recalling.add(thread := threading.get_ident())
    try:
        yield
    finally:
        with _all_done:
            _recalling.discard(thread)
            _last_recall = time.monotonic()
            if not _recalling:
                _all_done.notify_all()


@contextmanager
def in_turn() -> Iterator[None]:
    """Serializes CPU-bound steps of recalls, which finish sooner than if they share the GIL."""
    is_mine = _turn.acquire(timeout=MOST_TURN_SECONDS)
    try:
        yield
    finally:
        if is_mine:
            _turn.release()


def lower_priority() -> None:
    """Lower this thread's CPU priority, on Linux."""
    if sys.platform == "linux":  # elsewhere niceness belongs to the whole process
        with suppress(OSError):
            os.nice(BULK_NICENESS)


def log_failure(work: str, error: Exception) -> None:
    log.error("%s failed and will be tried again: %s", work, cause_of(error))


class Loop:
    """A background thread that calls `step` every `seconds`, until it is closed.

    A step may return a different pause before the next one. If it raises, the error is logged and
    the loop goes on.
    """

    def __init__(self, name: str, step: Callable[[], float | None], seconds: float) -> None:
        self.closed = threading.Event()
        self._name, self._step, self._seconds = name, step, seconds
        self._thread: threading.Thread | None = None

    def start(self, *, at_once: bool = False, low_priority: bool = False) -> None:
        def run() -> None:
            if low_priority:
                lower_priority()
            self._run(0 if at_once else None)

        self._thread = threading.Thread(target=run, name=self._name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop the loop, and wait for the step in progress."""
        self.closed.set()
        if self._thread:
            self._thread.join()

    def _run(self, pause: float | None) -> None:
        while not self.closed.wait(self._seconds if pause is None else pause):
            try:
                pause = self._step()
            except Cancelled:
                return
            except Exception as error:
                log_failure(self._name, error)
                pause = None


class Activity:
    """Tracks whether calls of one kind are in progress, or were a moment ago."""

    def __init__(self) -> None:
        self._threads: set[int] = set()
        self._ended = -math.inf

    @contextmanager
    def running(self) -> Iterator[None]:
        self._threads.add(thread := threading.get_ident())
        try:
            yield
        finally:
            self._ended = time.monotonic()
            self._threads.discard(thread)

    @property
    def is_recent(self) -> bool:
        return bool(self._threads) or time.monotonic() < self._ended + QUIET_SECONDS


class BulkWork:
    """A bulk job, which runs at full speed except while another thread serves a recall."""

    def __init__(self, check: Callable[[], None] = lambda: None) -> None:
        self._check = check
        self._since = time.monotonic()

    @property
    def is_busy(self) -> bool:
        """True if a recall ended within the last `BUSY_FOR_SECONDS`."""
        return time.monotonic() < _last_recall + BUSY_FOR_SECONDS

    def yield_to_recalls(self) -> None:
        """Pause briefly if a recall is running, and call `check`. Call it between small pieces of
        work."""
        if time.monotonic() - self._since < SLICE_SECONDS:
            return
        self._check()
        if self.is_busy:
            time.sleep(0)  # lets a call that is arriving get as far as `serving_recall`
        if _recalling and threading.get_ident() not in _recalling:
            with _all_done:
                _all_done.wait_for(lambda: not _recalling, MOST_WAIT_SECONDS)
        self._since = time.monotonic()
