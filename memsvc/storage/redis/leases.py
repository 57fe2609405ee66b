"""Leases in Redis: locks on a namespace or the whole store that expire when their holder dies.

They also list the processes that have the store open, so compaction can ask each to clean up.
"""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from memsvc.errors import FailedPrecondition, MemsvcError, Unavailable
from memsvc.scheduling import Loop
from memsvc.storage.base import IN_USE, LOCKED_OUT
from memsvc.storage.redis.connection import RedisServer

LEASE_MS = 3000  # how long a killed process delays the others
RENEW_SECONDS = 0.5
PATIENCE_SECONDS = 10.0  # how long to wait for other processes to clean up
_POLL_SECONDS = 0.003
_WAIT_SECONDS = 60
_STORE_KEYS = ("memsvc:{store}:open", "memsvc:{store}:alone")
# Process -> the id of the clean-up request that it has yet to answer.
_ASKED = "memsvc:{store}:asked"

# Leases work on a full server too, or nothing could be forgotten to make room.
_TAKE = """#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return false end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return redis.call('GET', KEYS[2]) or ''
"""
_PROLONG = """#!lua flags=allow-oom
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
"""
# Renews this process's lease on the store. Returns the other processes with their expiry times, or
# nil if one of them has exclusive access.
_ANNOUNCE = """#!lua flags=allow-oom
local open, alone, me, lease = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
if (redis.call('GET', alone) or me) ~= me then return false end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREM', open, me)
redis.call('ZREMRANGEBYSCORE', open, 0, now)
local others = redis.call('ZRANGE', open, 0, -1, 'WITHSCORES')
redis.call('ZADD', open, now + lease, me)
redis.call('PEXPIRE', open, lease)
if ARGV[3] == '1' and #others == 0 then
  redis.call('SET', alone, me, 'PX', lease)
else
  redis.call('DEL', alone)
end
return others
"""
_ANSWER = """#!lua flags=allow-oom
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end
"""


class Leases:
    """This process's leases: one that marks the store as open, and one for each lock that it holds.

    A background thread renews them all.
    """

    def __init__(self, server: RedisServer, clean_up: Callable[[], None]) -> None:
        self._server = server
        self._clean_up = clean_up  # deletes this process's saved indexes
        self._name = secrets.token_hex(16)
        self._held: dict[str, str] = {}  # each lock with its token
        self._alone = False
        self._present_until = 0.0
        self._announcing = threading.Lock()
        self._announce()
        self._renewer = Loop("redis-leases", self._renew, RENEW_SECONDS)
        self._renewer.start()

    @contextmanager
    def hold(self, lock: str, guarded: str) -> Iterator[tuple[str, bytes]]:
        """Hold the lease on the key `lock`.

        Yields the lease's token, and the value that the key `guarded` had when the lease was taken.
        """
        # Another process may have taken exclusive access.
        if time.monotonic() > self._present_until:
            self._announce()
        token, deadline = secrets.token_hex(16), time.monotonic() + _WAIT_SECONDS
        with self._server.client() as client:
            while (value := client.eval(_TAKE, 2, lock, guarded, token, LEASE_MS)) is None:
                if time.monotonic() > deadline:
                    raise Unavailable("another process keeps the namespace locked; try again")
                time.sleep(_POLL_SECONDS)
        self._held[lock] = token
        try:
            yield token, value
        finally:
            del self._held[lock]
            with suppress(MemsvcError), self._server.client() as client:
                client.eval(_PROLONG, 1, lock, token, 0)

    @contextmanager
    def alone(self) -> Iterator[None]:
        was_alone, self._alone = self._alone, True
        try:
            # Wait for dead processes' leases to expire. A new or renewed lease means a live
            # process.
            first = others = self._announce()
            while others:
                if not others <= first:
                    raise FailedPrecondition(IN_USE)
                time.sleep(RENEW_SECONDS / 10)
                others = self._announce()
            yield
        finally:
            self._alone = was_alone
            with suppress(MemsvcError):
                self._announce()

    def clean_up_everywhere(self) -> None:
        """Have every process that has the store open run its `clean_up`, and wait until it has."""
        self._clean_up()
        if not (others := [name for name, _ in self._announce()]):
            return
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self._server.client() as client:
            client.hset(_ASKED, mapping=dict.fromkeys(others, secrets.token_hex(16)))
            while any(client.hmget(_ASKED, others)):
                if time.monotonic() > deadline:
                    raise FailedPrecondition(
                        "another process that had the store open has not deleted its saved "
                        "indexes; stop it, delete memsvc/indexes in its cache directory, "
                        "then try again"
                    )
                time.sleep(RENEW_SECONDS / 10)

    def close(self) -> None:
        self._renewer.close()
        with suppress(MemsvcError), self._server.client() as client:
            client.zrem(_STORE_KEYS[0], self._name)
            self._answer()

    def _answer(self) -> None:
        with self._server.client() as client:
            if request := client.hget(_ASKED, self._name):
                self._clean_up()
                client.eval(_ANSWER, 1, _ASKED, self._name, request)

    def _announce(self) -> set[tuple[bytes, bytes]]:
        with self._announcing, self._server.client() as client:
            until = time.monotonic() + LEASE_MS / 1000 / 2  # half, to leave time for a write
            others = client.eval(_ANNOUNCE, 2, *_STORE_KEYS, self._name, LEASE_MS, int(self._alone))
            self._present_until = 0.0 if others is None else until
        if others is None:
            raise FailedPrecondition(LOCKED_OUT)
        return set(zip(others[::2], others[1::2], strict=True))

    def _renew(self) -> None:
        for lock, token in self._held.copy().items():
            with suppress(MemsvcError), self._server.client() as client:
                client.eval(_PROLONG, 1, lock, token, LEASE_MS)
        with suppress(MemsvcError):
            self._announce()
            self._answer()
