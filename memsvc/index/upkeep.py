"""The background thread that loads, trains and rebuilds indexes. It exits when it has no work."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Upkeep(Generic[Item]):
    """A queue that calls `tend` for each scheduled item, on a background thread.

    An item that is already waiting is not queued again. `tend` must not raise.
    """

    def __init__(self, tend: Callable[[Item], None]) -> None:
        self.closed = threading.Event()
        self._tend = tend
        self._lock = threading.Lock()
        self._due: dict[Item, None] = {}
        self._thread: threading.Thread | None = None

    def schedule(self, item: Item) -> None:
        with self._lock:
            if not self.closed.is_set():
                self._due[item] = None
                if self._thread is None:
                    self._thread = threading.Thread(target=self._run, name="index", daemon=True)
                    self._thread.start()

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            thread = self._thread
        if thread:
            thread.join()

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._due or self.closed.is_set():
                    self._thread = None
                    return
                del self._due[item := next(iter(self._due))]
            self._tend(item)
