"""Connections to a Redis or Valkey server or cluster, its errors, and its files on disk."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from memsvc.errors import (
    FailedPrecondition,
    InvalidArgument,
    MemsvcError,
    ResourceExhausted,
    Unavailable,
    on_failure,
)
from memsvc.storage.base import CLOSED

log = logging.getLogger(__name__)

_OLDEST = 7  # the first version whose scripts take flags
_OPTIONS: dict[str, Any] = {
    "socket_connect_timeout": 2,
    "socket_timeout": 5,
    "max_connections": 1000,  # one for each calling thread; the default of 100 is too few
    "protocol": 2,
}
_POLL_SECONDS = 0.05
_DEMOTED = (exceptions.ReadOnlyError, exceptions.MasterDownError)
_PASSING = ("BUSY", "MISCONF", "NOREPLICAS")  # prefixes of errors that may be transient


class _PrimaryClient(redis.Redis):
    """A Redis client that follows a failover: if its server has become a replica, it reconnects.

    It drops all its connections, because reads on them would still succeed, with stale data.
    """

    def execute_command(self, *command: Any, **options: Any) -> Any:
        execute: Any = super().execute_command
        try:
            return execute(*command, **options)
        except _DEMOTED:
            self.connection_pool.update_active_connections_for_reconnect()
            self.connection_pool.disconnect(inuse_connections=False)
            return execute(*command, **options)


class RedisServer:
    def __init__(self, url: str) -> None:
        self._closed = False
        # One more try replaces a connection that died while idle. Every command here is repeatable.
        retry = Retry(NoBackoff(), 1, (exceptions.ConnectionError,))
        try:
            self._client: Any = _PrimaryClient.from_url(url, retry=retry, **_OPTIONS)
            target: Any = self._client.connection_pool.make_connection()
            # Validate the database number; redis-py takes a bad one for 0.
            int(urlsplit(url).path.strip("/") or 0)
        except (ValueError, TypeError, exceptions.RedisError):
            raise InvalidArgument(
                "store: not a Redis URL; write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]"
            ) from None
        self.place = f"{target.host}:{target.port}/{target.db}"
        with on_failure(self.close):
            with self.client() as client:
                about = client.info()
                if about.get("cluster_enabled"):
                    client.close()
                    self._client = redis.RedisCluster.from_url(
                        url, retry=Retry(NoBackoff(), 1), require_full_coverage=False, **_OPTIONS
                    )
            self._review(about)

    @contextmanager
    def client(self) -> Iterator[Any]:
        if self._closed:
            raise Unavailable(CLOSED)
        try:
            yield self._client
        except (exceptions.RedisError, exceptions.RedisClusterException) as error:
            raise self._explain(error) from None

    def rewrite_files(self) -> tuple[int, int]:
        """Have every node rewrite its AOF and RDB files. Returns the total size before and
        after."""
        before = after = 0
        with self.client() as client:
            for node in _nodes(client):
                before += _size(about := node.info())
                if about["aof_enabled"]:
                    self._expect(_run(node, "BGREWRITEAOF")["aof_last_bgrewrite_status"])
                if _has_snapshot(node, about):
                    self._expect(_run(node, "BGSAVE")["rdb_last_bgsave_status"])
                after += _size(node.info())
        return before, after

    def close(self) -> None:
        self._closed = True
        with suppress(exceptions.RedisError):
            self._client.close()

    def _expect(self, status: str) -> None:
        if status != "ok":
            raise FailedPrecondition(
                f"Redis at {self.place} could not write its files; see its log"
            )

    def _review(self, about: dict[str, Any]) -> None:
        if int(str(about.get("redis_version", _OLDEST)).partition(".")[0]) < _OLDEST:
            raise FailedPrecondition(f"Redis at {self.place} is too old; use {_OLDEST} or later")
        if about.get("aof_enabled") == 0:
            log.warning(
                "Redis at %s has appendonly off, so its restart loses memories; "
                "set appendonly yes and appendfsync always",
                self.place,
            )
        if (policy := about.get("maxmemory_policy", "noeviction")) != "noeviction":
            log.warning(
                "Redis at %s may evict keys (maxmemory-policy %s); set it to noeviction",
                self.place,
                policy,
            )

    def _explain(self, error: Exception) -> MemsvcError:
        where = f"Redis at {self.place}"
        if isinstance(error, exceptions.AuthenticationError):
            return FailedPrecondition(f"{where} refused the user name or password in the store URL")
        if isinstance(error, exceptions.OutOfMemoryError):
            return ResourceExhausted(f"{where} is full; raise its maxmemory or forget memories")
        if isinstance(error, _DEMOTED):
            return Unavailable(f"{where} is a read-only replica; name the primary")
        passing = exceptions.ClusterError | exceptions.AskError | exceptions.TryAgainError
        if isinstance(error, exceptions.ResponseError) and not isinstance(error, passing):
            # Redis goes on to quote the arguments of the command, which may be users' text.
            reason = str(error).partition(", with args")[0]
            kind = Unavailable if reason.startswith(_PASSING) else FailedPrecondition
            return kind(f"{where} refused a command: {reason}")
        if "certificate" in str(error):
            return FailedPrecondition(
                f"the certificate of {where} is not trusted; see ssl_ca_certs"
            )
        return Unavailable(f"cannot reach {where}; check that it is running")


def _nodes(client: Any) -> list[Any]:
    if isinstance(client, redis.Redis):
        return [client]
    client.nodes_manager.initialize()  # nodes may have joined since the store was opened
    return [client.get_redis_connection(node) for node in client.get_nodes()]


def _has_snapshot(node: Any, about: dict[str, Any]) -> bool:
    started_from_one = not about["aof_enabled"] and about.get("rdb_last_load_keys_loaded")
    return bool(started_from_one or about.get("rdb_saves") or node.config_get("save")["save"])


def _run(node: Any, command: str) -> dict[str, Any]:
    """Run BGSAVE or BGREWRITEAOF, after any that is running, and wait for it. Returns the node's
    INFO."""
    while True:
        _when_idle(node)
        try:
            node.execute_command(command)
        except exceptions.ResponseError as error:
            if not any(busy in str(error) for busy in ("in progress", "child process is active")):
                raise
        else:
            return _when_idle(node)


def _when_idle(node: Any) -> dict[str, Any]:
    busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
    while any(map((about := node.info()).get, busy)):
        time.sleep(_POLL_SECONDS)
    return dict(about)


def _size(about: dict[str, Any]) -> int:
    return int(about.get("aof_current_size", about["used_memory"]))
