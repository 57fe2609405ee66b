"""The supervisor: it reserves the ports, restarts workers, and relays state between them.

It serves no call, and opens neither the store nor a model.
"""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from prometheus_client import Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from memsvc.config import OFF, Settings
from memsvc.errors import InvalidArgument, MemsvcError, Unavailable
from memsvc.locations import SCHEME
from memsvc.server.listening import Address
from memsvc.server.telemetry import metrics
from memsvc.server.workers.child import Assignment, Child, Order, Request

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
RESTART_SECONDS = 1.0  # a pause, so that a worker that cannot start does not spin
SILENCE_SECONDS = 60  # a worker with no heartbeat for this long counts as hung


@contextmanager
def supervised(settings: Settings) -> Iterator[tuple[str, str]]:
    """Run `settings.workers` workers. Yields the gRPC and HTTP addresses once all are ready."""
    _check(settings)
    with ExitStack() as stack:
        bound = {
            name: str(stack.enter_context(Address.parse(name, text).reserved()))
            for name, text in (("grpc", settings.grpc), ("http", settings.http))
            if (name, text) != ("http", OFF)
        }
        settings = settings.model_copy(update=bound)
        stack.enter_context(closing(Supervisor(settings))).start()
        yield settings.grpc, settings.http


def _check(settings: Settings) -> None:
    if sys.platform != "linux":
        raise InvalidArgument(
            "workers: only Linux spreads a port's connections over processes; "
            "use one worker, or several servers behind a load balancer"
        )
    if (scheme := SCHEME.match(settings.store)) and scheme[1].lower() == "memory":
        raise InvalidArgument(
            "workers: processes cannot share a memory:// store; use one worker, or a directory"
        )


class Supervisor:
    """Runs the workers. A thread for each starts it, answers its requests and replaces it if it
    ends."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._threads: list[threading.Thread] = []
        self._children: set[Child] = set()
        self._is_serving = self._is_stopping = self._asks_for_keys = False
        self._failure: MemsvcError | None = None  # why the start failed
        self._compacting: Child | None = None
        self._queued: set[str] = set()
        self._ended: list[Metric] = []  # the counters of workers that have ended
        self._restarts = 0

    def start(self) -> None:
        for number in range(self._settings.workers):
            thread = threading.Thread(target=self._keep, args=[number == 0], daemon=True)
            thread.start()
            self._threads.append(thread)
        with self._changed:
            while not self._is_serving:
                if self._failure:
                    raise self._failure
                # poll, or a signal delivered to another thread would go unnoticed
                self._changed.wait(POLL_SECONDS)

    def close(self) -> None:
        """Send each worker SIGTERM, and wait for them all to stop."""
        with self._changed:
            self._is_stopping = True
            self._changed.notify_all()
            for child in self._children:
                child.process.terminate()
        for thread in self._threads:
            thread.join()

    def _keep(self, is_leader: bool) -> None:
        while not self._is_stopping:
            try:
                if child := self._spawn(is_leader):
                    self._attend(child)
                    self._bury(child)
            except OSError as error:
                self._fail(Unavailable(f"cannot start a worker: {error.strerror}"))
            with self._changed:
                self._changed.wait_for(lambda: self._is_stopping, RESTART_SECONDS)

    def _spawn(self, is_leader: bool) -> Child | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_stopping or not self._compacting)
            if self._is_stopping:
                return None
            if self._is_serving:
                self._restarts += 1
            assignment = Assignment(
                self._settings, is_leader, self._is_serving, self._asks_for_keys
            )
            self._children.add(child := Child(assignment))
            return child

    def _attend(self, child: Child) -> None:
        with suppress(EOFError, OSError):  # the worker has ended
            # Poll a second at a time, so that a suspend of the whole machine counts as only one
            # second.
            while any(child.requests.poll(1) for _ in range(SILENCE_SECONDS)):
                child.requests.send(self._answer(child, *child.requests.recv()))
            self._fail(Unavailable(f"the worker {child.process.pid} hangs, and is killed"))
            child.process.kill()

    def _bury(self, child: Child) -> None:
        status = child.wait()
        self._resume_others(child)
        with self._changed:
            self._children.remove(child)
            self._ended = metrics.merge([self._ended, metrics.counts(child.metrics)])
        if not self._is_stopping:
            cause = f"signal {-status}" if status < 0 else f"status {status}"
            self._fail(Unavailable(f"the worker {child.process.pid} ended with {cause}"))

    def _fail(self, error: MemsvcError) -> None:
        """Log a worker's failure or, if the server is not yet ready, make `start` raise it."""
        with self._changed:
            if self._is_serving:
                log.error("%s", error)
            else:
                self._failure = self._failure or error

    def _answer(self, child: Child, request: Request, argument: Any) -> object:
        match request:
            case Request.READY:
                with self._changed:
                    child.is_ready = True
                    self._is_serving |= len(self._ready()) == self._settings.workers
                    self._changed.notify_all()
            case Request.FAILED:
                self._fail(argument)
            case Request.METRICS:
                return self._metrics()
            case Request.KEYS:
                self._asks_for_keys = argument
            case Request.QUEUED:
                with self._changed:
                    self._queued |= argument
            case Request.TAKE_QUEUED:
                with self._changed:
                    queued, self._queued = self._queued, set()
                return queued
            case Request.PAUSE_OTHERS:
                return self._pause_others(child)
            case Request.RESUME_OTHERS:
                self._resume_others(child)
        return None

    def _ready(self) -> set[Child]:
        with self._changed:
            return {child for child in self._children if child.is_ready}

    def _metrics(self) -> list[Metric]:
        for child in self._ready():
            child.order(Order.REPORT)
        with self._changed:
            own = [
                *ProcessCollector(registry=None).collect(),
                GaugeMetricFamily("memsvc_workers", "Workers that serve.", len(self._ready())),
                CounterMetricFamily("memsvc_worker_restarts", "Workers replaced.", self._restarts),
            ]
            return metrics.merge([own, self._ended, *(each.metrics for each in self._children)])

    def _pause_others(self, child: Child) -> bool:
        with self._changed:
            if self._compacting or self._ready() != self._children:
                return False
            self._compacting = child
        for other in self._ready() - {child}:
            other.order(Order.PAUSE)
        return True

    def _resume_others(self, child: Child) -> None:
        if self._compacting is child:
            for other in self._ready() - {child}:
                other.order(Order.RESUME)
            with self._changed:
                self._compacting = None
                self._changed.notify_all()
