"""A worker's process, as the supervisor holds it."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe

from prometheus_client import Metric

from memsvc.server.workers.messages import Assignment, Order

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
