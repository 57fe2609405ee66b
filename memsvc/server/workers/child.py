"""The supervisor's handle on a worker process, and the messages on the pipes between them."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from enum import Enum, auto
from multiprocessing import Pipe
from typing import NamedTuple

from prometheus_client import Metric

from memsvc.config import Settings


class Assignment(NamedTuple):
    """The supervisor's first message to a worker: its settings and its role."""

    settings: Settings
    is_leader: bool  # the one worker that runs decay and review
    is_replacement: bool
    was_closed: bool  # the server was already requiring API keys


class Order(Enum):
    """A command from the supervisor. The worker carries it out, then replies with its metrics."""

    REPORT = auto()
    PAUSE = auto()  # close the store, and block every use of it until RESUME
    RESUME = auto()


class Request(Enum):
    """A message from a worker to the supervisor, sent with one argument. `->` marks the reply."""

    ALIVE = auto()  # a heartbeat
    READY = auto()
    FAILED = auto()  # argument: the error that stops the worker
    METRICS = auto()  # -> the metrics of the whole server
    KEYS = auto()  # argument: whether the worker requires API keys
    QUEUED = auto()  # argument: the namespaces whose review queue it has added to
    TAKE_QUEUED = auto()  # -> the namespaces that workers have QUEUED since the last time
    PAUSE_OTHERS = auto()  # -> whether they are paused; if not, ask again
    RESUME_OTHERS = auto()


# How long a worker may take over an order. A pause waits for the commits that have begun.
PATIENCE_SECONDS = {Order.REPORT: 2.0, Order.PAUSE: 60.0, Order.RESUME: 2.0}


class Child:
    """A worker process. It is a new interpreter, since gRPC, LMDB and onnxruntime cannot fork."""

    def __init__(self, assignment: Assignment) -> None:
        self.is_ready = False
        self.metrics: list[Metric] = []  # as last reported
        self._ordering = threading.Lock()
        self._unanswered = 0
        (self._orders, orders), (self.requests, requests) = Pipe(), Pipe()
        with orders, requests:
            pipes = orders.fileno(), requests.fileno()
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "memsvc.server.workers", *map(str, pipes)],
                stdin=subprocess.DEVNULL,
                pass_fds=pipes,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
            self._orders.send(assignment)  # not as arguments: the store's URL may hold a password

    def order(self, order: Order) -> None:
        """Send an order, and wait until it is carried out, the worker ends or the wait times
        out."""
        with self._ordering, suppress(EOFError, OSError):
            self._receive(0)
            if self._unanswered and order is Order.REPORT:
                return  # more orders would fill a frozen worker's pipe
            self._orders.send(order)
            self._unanswered += 1
            self._receive(PATIENCE_SECONDS[order])

    def wait(self) -> int:
        """Wait for the worker to end. Returns its exit status, or minus the signal that killed
        it."""
        status = self.process.wait()
        with self._ordering:
            self._orders.close()
        self.requests.close()
        return status

    def _receive(self, seconds: float) -> None:
        while self._unanswered and self._orders.poll(seconds):
            self.metrics = self._orders.recv()
            self._unanswered -= 1
