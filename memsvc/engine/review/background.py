"""Works off the review queues on one thread, in the time that recalls and writes leave."""

import logging
import math
import random
import threading
import time

from memsvc import scheduling
from memsvc.api.context import UntilClosed
from memsvc.config import OFF
from memsvc.engine.core import Core
from memsvc.engine.review.consolidate import review_stored
from memsvc.engine.review.timed_judge import TimedJudge
from memsvc.engine.txn.embeddings import Embeddings
from memsvc.errors import Cancelled, MemsvcError
from memsvc.models.entailment import Scores
from memsvc.storage.base import Table

log = logging.getLogger(__name__)

IDLE_SECONDS = 1.0  # between looks at the queues that this process has filled
SWEEP_SECONDS = 600.0  # between looks at every queue, for those of processes that have ended
RETRY_SECONDS = 30.0
MOST_WAIT_SECONDS = 10.0  # for writes to pause, so that endless ones slow it down and never stop it
AT_ONCE = 16  # of one namespace, in random order, so that two processes seldom take the same


class Reviewer:
    def __init__(self, core: Core) -> None:
        self._core, self._call = core, UntilClosed()
        self._thread = threading.Thread(target=self._serve, name="review", daemon=True)

    def start(self) -> None:
        if self._core.settings.entailment != OFF:
            self._thread.start()

    def close(self) -> None:
        """Stop after the model call in hand. The queue keeps the rest."""
        self._call.closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def _serve(self) -> None:
        scheduling.lower_priority()
        swept, pause = -math.inf, 0.0
        while not self._call.closed.wait(pause):
            try:
                if time.monotonic() - swept > SWEEP_SECONDS:
                    self._sweep()
                    swept = time.monotonic()
                did_work = [self._take_turn(name) for name in list(self._core.queued)]
                pause = 0 if any(did_work) else IDLE_SECONDS
            except Cancelled:
                return
            except Exception as error:
                # Only memsvc's own messages are sure to quote no user's text.
                cause = error if isinstance(error, MemsvcError) else type(error).__name__
                log.error("a review failed and will be tried again: %s", cause)
                pause = RETRY_SECONDS

    def _sweep(self) -> None:
        work = scheduling.BulkWork(self._call.check)
        for namespace in self._core.storage.all_namespaces():
            work.yield_to_recalls()
            if self._core.storage.scan(namespace, Table.REVIEW_QUEUE, b"", 1):
                self._core.queued.add(namespace)

    def _take_turn(self, namespace: str) -> bool:
        core = self._core
        if not core.entailment.wait(0):
            return False
        core.queued.discard(namespace)  # before the look, so that no later write is missed
        if not (rows := core.storage.scan(namespace, Table.REVIEW_QUEUE, b"", AT_ONCE)):
            return False
        core.queued.add(namespace)
        for key, _ in random.sample(rows, len(rows)):
            deadline = time.monotonic() + MOST_WAIT_SECONDS
            while core.writes.is_recent and time.monotonic() < deadline:
                self._call.closed.wait(IDLE_SECONDS / 10)
                self._call.check()
            judge = _YieldingJudge(core, Embeddings(core, self._call), self._call, math.inf)
            review_stored(core, namespace, key.hex(), judge, self._call)
        return True


class _YieldingJudge(TimedJudge):
    """One direction after the other, which leaves a core to recalls."""

    def _score(self, a: str, b: str) -> tuple[Scores, Scores] | None:
        scores, work = [], scheduling.BulkWork(self._call.check)
        for premise, hypothesis in ((a, b), (b, a)):
            scores.append(self._model.score(premise, hypothesis))
            work.yield_to_recalls()
        forward, backward = scores
        return (forward, backward) if forward and backward else None
