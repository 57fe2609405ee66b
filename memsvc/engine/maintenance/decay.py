"""The Decay RPC, and the schedule of background passes."""

import math
import struct
from collections.abc import Callable
from concurrent import futures
from itertools import islice
from typing import NamedTuple

from memsvc.api import validation
from memsvc.api.context import CallContext, UntilClosed
from memsvc.api.records import SECOND
from memsvc.decay.policy import effective
from memsvc.engine import stored_policy
from memsvc.engine.core import Core
from memsvc.engine.maintenance.decay_pass import DecayPass
from memsvc.engine.txn import idempotency
from memsvc.errors import Cancelled, InvalidArgument
from memsvc.scheduling import Loop, log_failure
from memsvc.storage import meta
from memsvc.v1.memory_pb2 import DecayRequest, DecayResponse

# A process claims a round for this long, and renews the claim while it works. So this is also how
# long the others wait after it crashes, and the first backoff after a failure.
CLAIM_SECONDS = 30.0
NAMESPACES_AT_ONCE = 64  # namespaces queued for the thread pool at a time

_KEY = b"decay"
_LAYOUT = struct.Struct(">qq")


def decay(core: Core, request: DecayRequest, call: CallContext) -> DecayResponse:
    namespace = core.namespace(request.namespace)
    now = validation.moment(request, "now")
    if now is not None and not (request.dry_run or core.settings.allow_simulated_time):
        raise InvalidArgument(
            "now: would fade memories ahead of their time; add dry_run, "
            "or set MEMSVC_ALLOW_SIMULATED_TIME=1"
        )
    view, retry_key = core.view(namespace), idempotency.request_key(request)
    if retry_key and (earlier := idempotency.replay(view, retry_key)) is not None:
        return DecayResponse.FromString(earlier)
    tokens = view.search.totals(view.now).tokens
    work = DecayPass(core, namespace, call, now, dry_run=request.dry_run)
    work.run()
    reply = work.reply
    reply.tokens_before, reply.tokens_after = tokens, max(tokens - work.saved_tokens, 0)
    return core.mutate(namespace, request, DecayResponse, lambda _: reply, call)


class _Schedule(NamedTuple):
    """When the last round finished, and when the current one was claimed.

    It is kept in the store, so that short-lived processes know when a round is due.
    """

    finished: int = 0
    claimed: int = 0


class Decayer:
    """Runs decay in the background: a round, one pass over each namespace, at each interval.

    Between rounds it retries only the namespaces whose pass failed, with exponential backoff.
    """

    def __init__(self, core: Core, on_pass: Callable[[DecayResponse], None] | None = None) -> None:
        core.settings.function("summarizer")  # fail at start-up if the setting is invalid
        self._core, self._on_pass = core, on_pass
        self._claim_seconds = min(CLAIM_SECONDS, core.settings.decay_interval_seconds)
        self._loop = Loop("decay", self._step, self._claim_seconds)
        self._call = UntilClosed(self._loop.closed)
        self._failed: set[str] = set()
        self._tried, self._backoff_seconds = 0, self._claim_seconds

    def start(self) -> None:
        if self._core.settings.decay_interval_seconds:
            self._loop.start(at_once=True)

    def close(self) -> None:
        """Stop after the current batch. The next process to open the store does the rest."""
        self._loop.close()

    def run_if_due(self) -> bool:
        """Run a round if one is due and no other process has claimed it. True if it ran."""
        if is_mine := self._claim():
            self._round()
            self._tried, self._backoff_seconds = self._core.now(), self._claim_seconds
        elif self._is_retry_due():
            for namespace in list(self._failed):
                self._pass(namespace)
            self._tried, self._backoff_seconds = self._core.now(), 2 * self._backoff_seconds
        return is_mine

    def _is_retry_due(self) -> bool:
        has_waited = self._core.now() - self._tried >= self._backoff_seconds * SECOND
        return bool(self._failed) and has_waited and self._seconds_left() < math.inf

    def _step(self) -> float:
        self.run_if_due()
        return min(self._seconds_left(), CLAIM_SECONDS)  # short, in case the machine sleeps

    def _round(self) -> None:
        names, renewed = self._core.storage.all_namespaces(), self._core.now()
        with futures.ThreadPoolExecutor(self._core.settings.decay_threads, "decay") as pool:
            running: set[futures.Future[None]] = set()
            while True:
                if not self._call.closed.is_set():
                    more = islice(names, NAMESPACES_AT_ONCE - len(running))
                    running |= {pool.submit(self._pass, name) for name in more}
                if not running:
                    break
                _, running = futures.wait(running, CLAIM_SECONDS / 3, futures.FIRST_COMPLETED)
                if self._core.now() - renewed > CLAIM_SECONDS / 3 * SECOND:
                    renewed = self._core.now()
                    self._note(lambda schedule: schedule._replace(claimed=self._core.now()))
        if self._call.closed.is_set():
            self._note(lambda schedule: schedule._replace(claimed=0))
        else:
            self._note(lambda _: _Schedule(finished=self._core.now()))

    def _pass(self, namespace: str) -> None:
        self._failed.discard(namespace)
        try:
            self._call.check()
            work = DecayPass(self._core, namespace, self._call)
            work.run()
            if self._on_pass:
                self._on_pass(work.reply)
        except Cancelled:
            pass
        except Exception as error:
            log_failure("a decay pass", error)
            self._failed.add(namespace)

    def _claim(self) -> bool:
        def claim(schedule: _Schedule) -> _Schedule:
            return schedule if self._seconds_left() else schedule._replace(claimed=self._core.now())

        return not self._seconds_left() and self._note(claim)

    def _seconds_left(self) -> float:
        """Seconds until a round may begin; infinite if background decay is off.

        A stored time far in the future, written under a wrong clock, is ignored.
        """
        storage, given = self._core.storage, stored_policy.given(self._core.settings)
        if not (interval := effective(stored_policy.read(storage), given).decay_interval_seconds):
            return math.inf
        schedule, now = _schedule(meta.read(storage, _KEY)), self._core.now()
        waits = ((schedule.finished, interval), (schedule.claimed, self._claim_seconds))
        left = [(span - (now - since) / SECOND, span) for since, span in waits if since]
        return max([0.0, *(seconds for seconds, span in left if seconds <= 2 * span)])

    def _note(self, change: Callable[[_Schedule], _Schedule]) -> bool:
        return meta.update(
            self._core.storage, _KEY, lambda stored: _LAYOUT.pack(*change(_schedule(stored)))
        )


def _schedule(stored: bytes) -> _Schedule:
    return _Schedule(*_LAYOUT.unpack(stored)) if stored else _Schedule()
