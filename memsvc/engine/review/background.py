"""Works through the review queues on one thread, pausing for recalls and writes."""

import math
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memsvc import scheduling
from memsvc.api.context import UntilClosed
from memsvc.config import OFF
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.review.consolidate import review_stored
from memsvc.engine.write.timed_judge import TimedJudge
from memsvc.errors import Cancelled
from memsvc.models.entailment import Scores
from memsvc.storage.base import Table

IDLE_SECONDS = 1.0  # between checks of the queues that this process has added to
SWEEP_SECONDS = 600.0  # between scans of all queues, to find work left by other processes
RETRY_SECONDS = 30.0
MOST_WAIT_SECONDS = 10.0  # the longest wait for a pause in writes, so review never starves
# Queue entries taken from a namespace at a time. They are shuffled, so that two processes seldom
# review the same memory.
AT_ONCE = 16


class Reviewer:
    def __init__(self, core: Core) -> None:
        self._loop = scheduling.Loop("review", self._step, RETRY_SECONDS)
        self._core, self._call = core, UntilClosed(self._loop.closed)
        self._swept = -math.inf
        self._retry_at: dict[str, float] = {}  # when to retry each namespace that failed

    def start(self) -> None:
        if self._core.settings.entailment != OFF:
            self._loop.start(at_once=True, low_priority=True)

    def close(self) -> None:
        """Stop after the current model call. Unreviewed memories stay in the queue."""
        self._loop.close()

    def _step(self) -> float:
        if (now := time.monotonic()) - self._swept > SWEEP_SECONDS:
            self._sweep()
            self._swept = time.monotonic()
        self._retry_at = {name: due for name, due in self._retry_at.items() if due > now}
        pause = IDLE_SECONDS
        for namespace in self._core.queued.copy().difference(self._retry_at):
            with self._isolating(namespace):
                if self._take_turn(namespace):
                    pause = 0
        return pause

    @contextmanager
    def _isolating(self, namespace: str) -> Iterator[None]:
        """Catch and log an error, and postpone only this namespace for RETRY_SECONDS."""
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            scheduling.log_failure("a review", error)
            self._core.queued.add(namespace)
            self._retry_at[namespace] = time.monotonic() + RETRY_SECONDS

    def _sweep(self) -> None:
        work = scheduling.BulkWork(self._call.check)
        for namespace in self._core.storage.all_namespaces():
            work.yield_to_recalls()
            with self._isolating(namespace):
                if self._core.storage.scan(namespace, Table.REVIEW_QUEUE, b"", 1):
                    self._core.queued.add(namespace)

    def _take_turn(self, namespace: str) -> bool:
        core = self._core
        if not core.entailment.wait(0):
            return False
        core.queued.discard(namespace)  # before the scan, so that no later write is missed
        if not (rows := core.storage.scan(namespace, Table.REVIEW_QUEUE, b"", AT_ONCE)):
            return False
        core.queued.add(namespace)
        for key, _ in random.sample(rows, len(rows)):
            await_pause_in_writes(core, self._call.closed)
            self._call.check()
            judge = YieldingJudge(core, Embeddings(core, self._call), self._call, math.inf)
            review_stored(core, namespace, key.hex(), judge, self._call)
        return True


def await_pause_in_writes(core: Core, unless: threading.Event) -> None:
    deadline = time.monotonic() + MOST_WAIT_SECONDS
    while core.writes.is_recent and time.monotonic() < deadline:
        if unless.wait(IDLE_SECONDS / 10):
            return


class YieldingJudge(TimedJudge):
    """A judge for background work, which leaves a core free for recalls.

    It scores a pair's two directions one after the other, where TimedJudge scores them at once.
    """

    def _score(self, a: str, b: str) -> tuple[Scores, Scores] | None:
        scores, work = [], scheduling.BulkWork(self._call.check)
        for premise, hypothesis in ((a, b), (b, a)):
            scores.append(self._model.score(premise, hypothesis))
            work.yield_to_recalls()
        forward, backward = scores
        return (forward, backward) if forward and backward else None
