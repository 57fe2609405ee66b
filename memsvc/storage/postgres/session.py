"""One connection to Postgres: its settings, a check that it is usable, and a watchdog."""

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
# Appends pgvector's schema to the search path, since hosted databases keep it in a schema of its
# own. It comes last so that no table is created there.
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

SUSPECT_SECONDS = 2.0  # a call that takes longer makes the watchdog probe the server


def is_usable(db: Connection) -> bool:
    if db.closed or db.info.transaction_status != TransactionStatus.IDLE:
        return False
    # An idle connection has nothing to read, unless the server has closed it.
    readable = select.poll()
    readable.register(db.fileno(), select.POLLIN)
    return not readable.poll(0)


class Watchdog:
    """Shuts down the sockets of calls to a frozen server, since the driver has no read timeout.

    A slow call alone is no fault: sockets are shut down only if the probe `answers` also returns
    False. TCP keepalives would not help, because a frozen server's kernel still acknowledges them.
    """

    def __init__(self, answers: Callable[[], bool]) -> None:
        self._answers = answers
        self._since: dict[socket.socket, float] = {}
        self._lock = threading.Lock()
        self._loop = Loop("store-watchdog", self._watch, SUSPECT_SECONDS)
        self._loop.start()

    @contextmanager
    def over(self, descriptor: int) -> Iterator[None]:
        # Watch a duplicate: if the driver closes its descriptor, another socket may reuse the
        # number.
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
