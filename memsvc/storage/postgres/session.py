"""One connection to Postgres: its settings, whether it is usable, and cutting it off if frozen."""

import os
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from memsvc.scheduling import Loop

Connection = psycopg.Connection[Any]

IS_WRITABLE = "current_setting('transaction_read_only') = 'off'"
# Hosted databases keep pgvector in a schema of its own. As the last on the path, it gets no table.
FIND_PGVECTOR = """
SELECT set_config(
    'search_path', current_setting('search_path') || ', ' || extnamespace::regnamespace, false
) FROM pg_extension WHERE extname = 'vector' AND current_schema() IS NOT NULL
"""
SETTINGS = f"""
SET default_transaction_isolation = 'read committed';  -- a writer must see past its wait for a lock
SET idle_in_transaction_session_timeout = '2min';  -- a frozen replica gives up its namespace
SET lock_timeout = '150s';  -- long enough to wait that replica out
SET plan_cache_mode = force_custom_plan;  -- tenants differ too much in size to share a plan
SET random_page_cost = 1.1;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
SELECT set_config('idle_session_timeout', '0', false)
WHERE current_setting('idle_session_timeout', true) <> '0';  -- Postgres 13 has no such setting
{FIND_PGVECTOR}
"""

SUSPECT_SECONDS = 2.0  # far longer than a usual statement, so the server is rarely asked


def is_usable(db: Connection) -> bool:
    if db.closed or db.info.transaction_status != TransactionStatus.IDLE:
        return False
    # An idle connection has nothing to read, unless the server has said goodbye.
    readable = select.poll()
    readable.register(db.fileno(), select.POLLIN)
    return not readable.poll(0)


class Watchdog:
    """Ends the wait for a server that has frozen, which a driver with no read timeout never does.

    Slow work alone is no fault: sockets are cut only once `answers` denies that the server does.

    Keepalives cannot tell, because the kernel of a frozen server still acknowledges them.
    """

    def __init__(self, answers: Callable[[], bool]) -> None:
        self._answers = answers
        self._since: dict[socket.socket, float] = {}
        self._lock = threading.Lock()
        self._loop = Loop("store-watchdog", self._watch, SUSPECT_SECONDS)
        self._loop.start()

    @contextmanager
    def over(self, descriptor: int) -> Iterator[None]:
        # A copy, since the driver may close its own, and the number then go to another socket.
        with socket.socket(fileno=os.dup(descriptor)) as line:
            with self._lock:
                self._since[line] = time.monotonic()
            try:
                yield
            finally:
                with self._lock:
                    del self._since[line]

    def close(self) -> None:
        self._loop.close()

    def _watch(self) -> None:
        with self._lock:
            oldest = min(self._since.values(), default=float("inf"))
        if time.monotonic() - oldest > SUSPECT_SECONDS and not self._answers():
            with self._lock:
                for line in self._since:
                    with suppress(OSError):
                        line.shutdown(socket.SHUT_RDWR)
