"""Tracks whether the engine can serve. One thread polls it, so probes never wait on a hung
store."""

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
        """Report not ready from now on, without waiting for a check in progress."""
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
