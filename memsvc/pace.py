"""Keeps background work from slowing down the calls that share its interpreter."""

import time
from collections.abc import Callable

# A recall gives up the interpreter lock many times, and each time it waits for whoever took it.
SLICE_SECONDS = 0.001
REST = 3  # slices of rest after one of work
MAX_REST_SECONDS = 0.05
# Other threads are at work if they used this share of a core, and count as such for a while.
BUSY_SHARE = 0.05
BUSY_FOR_SECONDS = 2.0


class Pace:
    """Full speed while the process is otherwise idle, and short slices while it is not."""

    def __init__(self, check: Callable[[], None] = lambda: None) -> None:
        self._check = check
        self._busy_until = 0.0
        self._since, self._own, self._all = (
            time.monotonic(),
            time.thread_time(),
            time.process_time(),
        )

    @property
    def is_busy(self) -> bool:
        """Whether other threads have been at work lately."""
        return time.monotonic() < self._busy_until

    def breathe(self) -> None:
        """Call this between small pieces of work. It raises if `check` does."""
        now = time.monotonic()
        if now - self._since < SLICE_SECONDS:
            return
        self._check()
        own, everyone = time.thread_time(), time.process_time()
        worked = own - self._own
        if everyone - self._all - worked > BUSY_SHARE * (now - self._since):
            self._busy_until = now + BUSY_FOR_SECONDS
        self._own, self._all = own, everyone
        time.sleep(min(worked * REST, MAX_REST_SECONDS) if now < self._busy_until else 0)
        self._since = time.monotonic()
