"""A worker's process as the supervisor holds it, and what the two say over their pipes."""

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
    """The first message to a worker."""

    settings: Settings
    is_leader: bool  # runs decay and review for all
    is_replacement: bool
    was_closed: bool  # the server asks for API keys


class Order(Enum):
    """From the supervisor. When it is carried out, the worker replies with its metrics."""

    REPORT = auto()
    PAUSE = auto()  # close the store, and hold every use of it
    RESUME = auto()


class Request(Enum):
    """From a worker, with one argument."""

    ALIVE = auto()  # a heartbeat
    READY = auto()
    FAILED = auto()  # the error that stops it
    METRICS = auto()  # -> those of the whole server
    KEYS = auto()  # whether it asks for API keys
    QUEUED = auto()  # the namespaces whose review queue it has added to
    TAKE_QUEUED = auto()  # -> those of all workers, since the last time
    PAUSE_OTHERS = auto()  # -> whether they are paused; if not, ask again
    RESUME_OTHERS = auto()


# How long a worker may take over an order. A pause waits for the commits that have begun.
PATIENCE_SECONDS = {Order.REPORT: 2.0, Order.PAUSE: 60.0, Order.RESUME: 2.0}


class Child:
    """A new interpreter: gRPC, LMDB and onnxruntime do not survive a fork."""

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
        """Returns when it is carried out, the worker has ended, or patience has run out."""
        with self._ordering, suppress(EOFError, OSError):
            self._receive(0)
            if self._unanswered and order is Order.REPORT:
                return  # or a frozen worker's pipe would fill
            self._orders.send(order)
            self._unanswered += 1
            self._receive(PATIENCE_SECONDS[order])

    def wait(self) -> int:
        """The exit status, which is minus the signal for a killed worker."""
        status = self.process.wait()
        with self._ordering:
            self._orders.close()
        self.requests.close()
        return status

    def _receive(self, seconds: float) -> None:
        while self._unanswered and self._orders.poll(seconds):
            self.metrics = self._orders.recv()
            self._unanswered -= 1
