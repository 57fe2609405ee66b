"""A worker: a whole server on the supervisor's ports, which ends if the supervisor does."""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from memsvc.api.context import CallContext
from memsvc.engine import Engine
from memsvc.errors import MemsvcError
from memsvc.locations import SCHEME
from memsvc.scheduling import Loop
from memsvc.server import heap
from memsvc.server.gateway import Gateway, presentable
from memsvc.server.lifecycle import Role, asks_for_keys, running
from memsvc.server.telemetry.logs import json_logs
from memsvc.server.workers.child import Assignment, Order, Request
from memsvc.server.workers.pausing import PausableEngine

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
SHARE_SECONDS = 0.5  # between exchanges with the supervisor


class Worker:
    def __init__(self, orders: int, requests: int) -> None:
        self._orders, self._requests = Connection(orders), Connection(requests)
        self._asking = threading.Lock()
        self._gateway: Gateway
        with _or_exit():
            self._assignment: Assignment = self._orders.recv()

    def serve(self) -> None:
        """Run the server until a signal raises `SystemExit`."""
        settings, is_leader, is_replacement, _ = self._assignment
        role = Role(
            shares_ports=True,
            runs_background=is_leader,
            checks_exposure=is_leader and not is_replacement,
            prepare=self._prepare,
        )
        threading.Thread(target=self._obey, name="memsvc-obey", daemon=True).start()
        # The heartbeat has its own thread and never touches the store: replacing the worker would
        # not fix a store that hangs.
        Loop("memsvc-beat", lambda: self._ask(Request.ALIVE), SHARE_SECONDS).start(at_once=True)
        with json_logs(settings.log_level):
            try:
                with self._open() as engine:
                    # Before binding, since connections arrive once the port is bound.
                    engine.warm_up()
                    with running(engine, role):
                        heap.freeze()
                        fields = {"pid": os.getpid(), "leader": is_leader}
                        log.info("worker ready", extra={"fields": fields})
                        self._ask(Request.READY)
                        Loop("memsvc-share", self._share, SHARE_SECONDS).start(at_once=True)
                        while True:
                            time.sleep(POLL_SECONDS)
            except Exception as error:
                self._ask(Request.FAILED, presentable(error))
                sys.exit(MemsvcError.exit_code)

    def _open(self) -> Engine:
        settings = self._assignment.settings
        is_lmdb = not SCHEME.match(settings.store)
        return PausableEngine(settings, self._alone) if is_lmdb else Engine(settings)

    def _prepare(self, gateway: Gateway) -> None:
        self._gateway = gateway
        if self._assignment.was_closed:
            gateway.access.assume_keys()
        gateway.metrics.collect = lambda: self._ask(Request.METRICS)

    def _ask(self, request: Request, argument: object = None) -> Any:
        with self._asking, _or_exit():
            self._requests.send((request, argument))
            return self._requests.recv()

    def _obey(self) -> None:
        with _or_exit():
            while order := self._orders.recv():
                if isinstance(engine := self._gateway.engine, PausableEngine):
                    if order is Order.PAUSE:
                        engine.storage.pause()
                    elif order is Order.RESUME:
                        engine.storage.resume()
                self._orders.send(list(self._gateway.metrics.collect_own()))

    def _share(self) -> None:
        """Tell the supervisor whether keys are required, and pass review queues on to the
        leader."""
        queued = self._gateway.engine.core.queued
        with suppress(MemsvcError):  # the store is unreachable or closed
            self._ask(Request.KEYS, asks_for_keys(self._gateway))
        if self._assignment.is_leader:
            queued.update(self._ask(Request.TAKE_QUEUED))
        elif queued:
            self._ask(Request.QUEUED, {queued.pop() for _ in range(len(queued))})

    @contextmanager
    def _alone(self, call: CallContext) -> Iterator[None]:
        while not self._ask(Request.PAUSE_OTHERS):
            time.sleep(POLL_SECONDS)
            call.check()
        try:
            yield
        finally:
            self._ask(Request.RESUME_OTHERS)


@contextmanager
def _or_exit() -> Iterator[None]:
    """On any error in the block, exit the process at once.

    That frees the ports and loses no acknowledged write. It need not wait for a write in progress:
    workers run only on Linux, which frees a dead process's LMDB lock.
    """
    try:
        yield
    except Exception as error:
        if not isinstance(error, EOFError | OSError):  # these mean that the supervisor is gone
            log.error("the worker cannot go on: %s", presentable(error))
            time.sleep(POLL_SECONDS)  # lets the log thread write the line
        os._exit(MemsvcError.exit_code)
