"""Whether the engine can serve. One thread asks, so probes never wait for a store that hangs."""

import logging
import threading
from collections.abc import Callable

from memsvc.server.gateway import presentable

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0


class Readiness:
    def __init__(self, check: Callable[[], None]) -> None:
        self.listeners: list[Callable[[bool], None]] = []
        self.ready = True
        self._check = check
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="memsvc-health", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Not ready, from now on."""
        self._stopping.set()
        self._set(False)

    def _watch(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self._check()
            except Exception as error:
                if self.ready and not self._stopping.is_set():
                    log.error("not ready: %s", presentable(error))
                self._set(False)
            else:
                if not self.ready:
                    log.info("ready again")
                self._set(True)

    def _set(self, ready: bool) -> None:
        with self._lock:
            ready = ready and not self._stopping.is_set()
            if ready != self.ready:
                self.ready = ready
                for listener in self.listeners:
                    listener(ready)
