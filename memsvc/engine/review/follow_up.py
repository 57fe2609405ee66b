"""Reviews the memories that Remember queues in an embedded client, which has no `Reviewer`."""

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
    """Runs a review after each Remember, on one thread, for up to `entailment_seconds`.

    A follow-up reviews that call's memories first, and then any captured memories still in the
    queue. Python waits for it before exiting.
    """

    def __init__(self, core: Core) -> None:
        self._core, self._call = core, UntilClosed(threading.Event())
        self._thread = ThreadPoolExecutor(1, "memsvc-review", scheduling.lower_priority)
        self._last: dict[str, Future[None]] = {}  # each namespace's latest follow-up
        self._lock = threading.Lock()
        self._awaited = threading.Event()  # set while a call waits: do not pause for writes
        # Seconds left to wait for the model to load.
        self._patience = core.settings.entailment_wait_seconds

    def start(self, namespace: str, own: set[str]) -> None:
        with self._lock:
            self._last = {name: each for name, each in self._last.items() if not each.done()}
            if not self._last:
                self._awaited.clear()
            # `submit` fails while Python exits. The memories then stay in the queue.
            with suppress(RuntimeError):
                self._last[namespace] = self._thread.submit(self._follow_up, namespace, own)

    def wait(self, namespaces: Iterable[str], call: CallContext) -> None:
        """Block until the follow-ups already started for these namespaces are done."""
        for follow_up in filter(None, map(self._last.get, namespaces)):
            while not follow_up.done():
                self._awaited.set()
                call.check()
                wait([follow_up], POLL_SECONDS)

    def close(self) -> None:
        """Wait for all follow-ups. If interrupted, stop after the current model call."""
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
        """Wait for the entailment model to load, and return whether it is ready.

        All follow-ups share one allowance of waiting time, so a long download delays only one.
        """
        model = self._core.entailment
        model.start()
        while model.status == "loading" and self._patience > 0:
            self._call.check()
            model.wait(POLL_SECONDS)
            self._patience -= POLL_SECONDS
        return model.wait(0)
