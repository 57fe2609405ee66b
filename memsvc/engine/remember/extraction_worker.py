"""Works through the extraction queues on one thread, in any process that remembers or serves."""

import math
import random
import threading
import time

from memsvc import scheduling
from memsvc.api.context import UntilClosed
from memsvc.engine.core import Core
from memsvc.engine.remember import extraction_queue
from memsvc.engine.remember.extraction import extract

IDLE_SECONDS = 0.2  # between checks of the queues that this process has added to
SWEEP_SECONDS = 600.0  # between scans of all queues, to find work left by other processes
RETRY_SECONDS = 30.0


class ExtractionWorker:
    def __init__(self, core: Core) -> None:
        self._loop = scheduling.Loop("extraction", self._step, RETRY_SECONDS)
        self._core, self._call = core, UntilClosed(self._loop.closed)
        self._swept = -math.inf
        self._unstarted = threading.Lock()

    def start(self) -> None:
        """Start the worker's thread, unless it has been started already."""
        if self._unstarted.acquire(blocking=False):
            self._loop.start(at_once=True, low_priority=True)

    def close(self) -> None:
        """Stop without waiting for the endpoint's reply. Unfinished turns stay in the queue."""
        self._loop.close()

    def _step(self) -> float:
        """Extract from one queued turn, and return the seconds to wait before the next step.

        The turn is a random one of the oldest, so a turn that keeps failing does not block the
        rest.
        """
        core = self._core
        if time.monotonic() - self._swept > SWEEP_SECONDS:
            self._sweep()
            self._swept = time.monotonic()
        if not (namespaces := list(core.to_extract)):
            return IDLE_SECONDS
        namespace = random.choice(namespaces)
        core.to_extract.discard(namespace)  # before the scan, so that no later write is missed
        if waiting := extraction_queue.oldest(core.storage, namespace):
            core.to_extract.add(namespace)
            extract(core, namespace, random.choice(waiting), self._call)
        return 0

    def _sweep(self) -> None:
        work = scheduling.BulkWork(self._call.check)
        for namespace in self._core.storage.all_namespaces():
            work.yield_to_recalls()
            if extraction_queue.oldest(self._core.storage, namespace):
                self._core.to_extract.add(namespace)
