"""Loads something slow on a thread, so that start-up, requests and exit need not wait for it."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from memsvc.errors import MemsvcError, Unavailable
from memsvc.models.download import describe

RETRY_SECONDS = 60.0

log = logging.getLogger(__name__)
T = TypeVar("T")


class Background(Generic[T]):
    """A value that a thread loads once.

    After a failure, a later `start` tries again.

    `consequence` tells the log what does not work if loading fails.
    """

    def __init__(self, load: Callable[[], T], consequence: str) -> None:
        self.value: T | None = None
        self.error: MemsvcError | None = None
        self._load = load
        self._consequence = consequence
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._failed_at = 0.0

    @property
    def started(self) -> bool:
        return self._thread is not None

    def start(self) -> None:
        with self._lock:
            if self._thread is None or self._is_due_again(self._thread):
                self._thread = threading.Thread(target=self._run, name="memsvc-load", daemon=True)
                self._thread.start()

    def wait(self, seconds: float) -> T | None:
        """Start loading if needed, wait up to `seconds`, and return the value or `None`.

        It does not wait for a retry after a failure, which will probably fail too.
        """
        if self.value is None:
            self.start()
            if self._thread and self.error is None:
                self._thread.join(min(seconds, threading.TIMEOUT_MAX))
        return self.value

    def _is_due_again(self, last: threading.Thread) -> bool:
        if last.is_alive() or self.value is not None:
            return False
        # A dead thread with neither a value nor an error belongs to the parent of a fork.
        return self.error is None or time.monotonic() - self._failed_at >= RETRY_SECONDS

    def _run(self) -> None:
        try:
            self.value = self._load()
            self.error = None
        except Exception as error:
            fault = error if isinstance(error, MemsvcError) else Unavailable(describe(error))
            if self.error is None:
                log.warning("%s: %s", self._consequence, fault)
            self._failed_at, self.error = time.monotonic(), fault
