"""Whether the engine can serve. One thread asks, so probes never wait for a store that hangs."""

import logging
import threading
from collections.abc import Callable

from memsvc.scheduling import Loop
from memsvc.server.gateway import presentable

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0


class Readiness:
    def __init__(self, check: Callable[[], None]) -> None:
        self.listeners: list[Callable[[bool], None]] = []
        self.ready = True
        self._check = check
        self._lock = threading.Lock()
        self._loop = Loop("memsvc-health", self._poll, POLL_SECONDS)

    def start(self) -> None:
        self._loop.start()

    def close(self) -> None:
        """Not ready, from now on. It does not wait for a check that hangs."""
        self._loop.closed.set()
        self._set(False)

    def _poll(self) -> None:
        try:
            self._check()
        except Exception as error:
            if self.ready and not self._loop.closed.is_set():
                log.error("not ready: %s", presentable(error))
            self._set(False)
        else:
            if not self.ready:
                log.info("ready again")
            self._set(True)

    def _set(self, ready: bool) -> None:
        with self._lock:
            ready = ready and not self._loop.closed.is_set()
            if ready != self.ready:
                self.ready = ready
                for listener in self.listeners:
                    listener(ready)
