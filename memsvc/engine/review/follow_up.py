"""Reviews what an embedded client's Remember has queued, since no `Reviewer` runs beside it."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from memsvc import scheduling
from memsvc.api.context import POLL_SECONDS, CallContext, UntilClosed
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.review.background import YieldingJudge, await_pause_in_writes
from memsvc.engine.review.consolidate import review_stored
from memsvc.engine.txn import review_queue
from memsvc.errors import Cancelled


class FollowUps:
    """Gives each Remember its `entailment_seconds` after it has returned, on one thread.

    A follow-up takes its own memories first, and then the captured ones that an earlier follow-up,
    or a process that was killed, has left in the queue. Python waits for it before it exits.
    """

    def __init__(self, core: Core) -> None:
        self._core, self._call = core, UntilClosed(threading.Event())
        self._thread = ThreadPoolExecutor(1, "memsvc-review", scheduling.lower_priority)
        self._last: dict[str, Future[None]] = {}  # by namespace, until it is done
        self._lock = threading.Lock()
        self._awaited = threading.Event()  # a call waits, so writes do not go first
        self._patience = core.settings.entailment_wait_seconds  # for the model to load

    def start(self, namespace: str, own: set[str]) -> None:
        with self._lock:
            self._last = {name: each for name, each in self._last.items() if not each.done()}
            if not self._last:
                self._awaited.clear()
            # While Python exits, it starts no more work. The queue keeps it.
            with suppress(RuntimeError):
                self._last[namespace] = self._thread.submit(self._follow_up, namespace, own)

    def wait(self, namespaces: Iterable[str], call: CallContext) -> None:
        """Return once those of these namespaces that have been started are done."""
        for follow_up in filter(None, map(self._last.get, namespaces)):
            while not follow_up.done():
                self._awaited.set()
                call.check()
                wait([follow_up], POLL_SECONDS)

    def close(self) -> None:
        """Finish them all. If that is interrupted, stop after the model call in hand."""
        self._awaited.set()
        try:
            wait(self._last.values())
        finally:
            self._call.closed.set()
            self._thread.shutdown(cancel_futures=True)

    def _follow_up(self, namespace: str, own: set[str]) -> None:
        try:
            self._review(namespace, own)
        except Cancelled:
            pass
        except Exception as error:
            scheduling.log_failure("a review", error)

    def _review(self, namespace: str, own: set[str]) -> None:
        core, call = self._core, self._call
        ids = review_queue.captured_ids(core.storage, namespace)
        judge = YieldingJudge(core, Embeddings(core, call), call)
        if not ids or judge.is_spent or not self._await_model():
            return
        for memory_id in sorted(ids, key=lambda each: each not in own):
            if judge.is_spent:
                return
            await_pause_in_writes(core, self._awaited)
            review_stored(core, namespace, memory_id, judge, call)

    def _await_model(self) -> bool:
        """Whether it is ready. The patience is spent once, so a long download holds up one call."""
        model = self._core.entailment
        model.start()
        while model.status == "loading" and self._patience > 0:
            self._call.check()
            model.wait(POLL_SECONDS)
            self._patience -= POLL_SECONDS
        return model.wait(0)
