"""A store in Redis, Valkey or Redis Cluster, which several instances may share.

    memsvc:{GROUP}:head:NAME          revision and stamp
    memsvc:{GROUP}:log:NAME           a sorted set of entries, by revision
    memsvc:{GROUP}:TABLE:NAME         a hash of the rows
    memsvc:{GROUP}:TABLE.keys:NAME    their keys, as a sorted set
    memsvc:{GROUP}:names              the namespaces of the group

A cluster places a key by its first braces, so a namespace has one slot whatever is in its name.
It shares that slot with its group's list of names, and one script can change both.
"""

import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from heapq import merge
from itertools import chain, islice

from memsvc.errors import Unavailable, on_failure
from memsvc.storage import files
from memsvc.storage.base import EMPTY, SYSTEM, WHOLE_LOG, Batch, Head, Storage, Table
from memsvc.storage.per_process import PerProcess
from memsvc.storage.redis.connection import RedisServer
from memsvc.storage.redis.leases import Leases
from memsvc.storage.thread_locks import KeyedLock

GROUPS = 128  # part of the stored format: enough to spread over a cluster, few enough to list
_HEAD = struct.Struct(">QQ")
_ARGUMENTS = 4000  # per command; even, to keep pairs together, and within what Lua can unpack

Argument = bytes | str | int
Command = tuple[str, str, Sequence[Argument]]  # name, key, other arguments

_SCAN = """
local keys = redis.call('ZRANGEBYLEX', KEYS[1], ARGV[1], '+', 'LIMIT', 0, ARGV[2])
local values = {}
for place, key in ipairs(keys) do values[place] = redis.call('HGET', KEYS[2], key) end
return {keys, values}
"""
# Runs the commands in ARGV if the caller's lease holds, or lapsed with nobody writing meanwhile.
# A full server refuses a script at its first write or not at all, so it never stops half-way.
_COMMIT = """
local token, before, after = ARGV[1], ARGV[2], ARGV[3]
local holder, head = redis.call('GET', KEYS[1]), redis.call('GET', KEYS[2]) or ''
if head == after then return 1 end -- done already: the reply was lost
if head ~= before or (holder or token) ~= token then return 0 end
local at = 4
while at <= #ARGV do
  local last = at + 2 + ARGV[at + 2]
  redis.call(ARGV[at], KEYS[tonumber(ARGV[at + 1])], unpack(ARGV, at + 3, last))
  at = last + 1
end
redis.call('DEL', KEYS[1]) -- here, it costs the server no sync of its own
return 1
"""
# Checks that the server accepts writes, without making one: Redis refuses a script with flags
# wherever it would refuse a write. A full server passes, since it can still read and forget.
_CHECK = """#!lua flags=allow-oom
return redis.call('EXISTS', KEYS[1])
"""


class _Member:
    """One process's connections and locks."""

    def __init__(self, url: str, clean_up: Callable[[], None]) -> None:
        self.server = RedisServer(url)
        self.writers = KeyedLock()
        with on_failure(self.server.close):
            self.leases = Leases(self.server, clean_up)

    def close(self) -> None:
        self.leases.close()
        self.server.close()


class RedisStorage(Storage):
    is_remote = True

    def __init__(self, url: str) -> None:
        self._members = PerProcess(
            lambda: _Member(url, clean_up=lambda: files.empty(self.snapshots)), _Member.close
        )
        self.snapshots = files.cache_folder(f"redis://{self._server.place}")

    @property
    def _server(self) -> RedisServer:
        return self._members.get().server

    @property
    def _leases(self) -> Leases:
        return self._members.get().leases

    def head(self, namespace: str) -> Head:
        with self._server.client() as client:
            return _head(client.get(_key(namespace, "head")))

    def log(self, namespace: str, after: int, limit: int = WHOLE_LOG) -> list[tuple[int, bytes]]:
        with self._server.client() as client:
            members = client.zrangebyscore(_key(namespace, "log"), f"({after}", "+inf", 0, limit)
        return [(int.from_bytes(member[:8]), member[8:]) for member in members]

    def read(self, namespace: str, table: Table, keys: Sequence[bytes]) -> list[bytes | None]:
        with self._server.client() as client:
            return list(client.hmget(_key(namespace, table), list(keys))) if keys else []

    def scan(
        self, namespace: str, table: Table, after: bytes, limit: int
    ) -> list[tuple[bytes, bytes]]:
        rows, order = _table_keys(namespace, table)
        with self._server.client() as client:
            keys, values = client.eval(_SCAN, 2, order, rows, b"(" + after, limit)
        return list(zip(keys, values, strict=True))

    def namespaces(self, after: str, limit: int) -> list[str]:
        with self._server.client() as client, client.pipeline(transaction=False) as pipeline:
            for group in range(GROUPS):
                pipeline.zrangebylex(_names_key(group), f"({after}", "+", 0, limit)
            return [name.decode() for name in islice(merge(*pipeline.execute()), limit)]

    def commit(self, namespace: str, build: Callable[[Head], Batch | None]) -> bool:
        fence = _key(namespace, "lock"), _key(namespace, "head")
        writers = self._members.get().writers
        with writers.of(namespace), self._leases.hold(*fence) as (token, before):
            head = _head(before)
            batch = build(head)
            if batch is None:
                return False
            if batch.drop:
                after, commands = b"", _dropping(namespace)
            else:
                after = _HEAD.pack(head.revision + 1, batch.stamp)
                commands = _writing(namespace, head.revision + 1, after, batch)
            keys, arguments = _flatten(fence, commands)
            with self._server.client() as client:
                if not client.eval(_COMMIT, len(keys), *keys, token, before, after, *arguments):
                    raise Unavailable("this process stalled and lost its turn to write; try again")
            return True

    def exclusive(self) -> AbstractContextManager[None]:
        return self._leases.alone()

    def compact(self) -> tuple[int, int]:
        self._leases.clean_up_everywhere()
        return self._server.rewrite_files()

    def check(self) -> None:
        with self._server.client() as client:
            client.eval(_CHECK, 1, _key(SYSTEM, "head"))

    def close(self) -> None:
        self._members.close()


def _group(namespace: str) -> int:
    return zlib.crc32(namespace.encode()) % GROUPS


def _key(namespace: str, part: str) -> str:
    return f"memsvc:{{{_group(namespace)}}}:{part}:{namespace}"


def _table_keys(namespace: str, table: Table) -> tuple[str, str]:
    return _key(namespace, table), _key(namespace, f"{table}.keys")


def _names_key(group: int) -> str:
    return f"memsvc:{{{group}}}:names"


def _head(packed: bytes | None) -> Head:
    return Head(*_HEAD.unpack(packed)) if packed else EMPTY


def _dropping(namespace: str) -> Iterator[Command]:
    tables = (key for table in Table for key in _table_keys(namespace, table))
    for key in (*tables, _key(namespace, "log"), _key(namespace, "head")):
        yield "UNLINK", key, ()
    yield "ZREM", _names_key(_group(namespace)), [namespace]


def _writing(namespace: str, revision: int, head: bytes, batch: Batch) -> Iterator[Command]:
    """Yield the Redis commands that apply a batch.

    Deletions come first, so that a full server still accepts a batch that frees something.
    """
    for table in batch.clear:
        yield from (("UNLINK", key, ()) for key in _table_keys(namespace, table))
    for table, writes in batch.writes.items():
        rows, order = _table_keys(namespace, table)
        gone = [key for key, value in writes.items() if value is None]
        yield from chain(_in_parts("HDEL", rows, gone), _in_parts("ZREM", order, gone))
    for table, writes in batch.writes.items():
        rows, order = _table_keys(namespace, table)
        kept = [(key, value) for key, value in writes.items() if value is not None]
        yield from _in_parts("HSET", rows, [part for row in kept for part in row])
        yield from _in_parts("ZADD", order, [part for key, _ in kept for part in (b"0", key)])
    yield "SET", _key(namespace, "head"), [head]
    yield "ZADD", _key(namespace, "log"), [revision, revision.to_bytes(8) + batch.entry]
    yield "ZREMRANGEBYSCORE", _key(namespace, "log"), [0, revision - batch.keep]
    yield "ZADD", _names_key(_group(namespace)), [0, namespace]


def _in_parts(name: str, key: str, arguments: Sequence[Argument]) -> Iterator[Command]:
    for start in range(0, len(arguments), _ARGUMENTS):
        yield name, key, arguments[start : start + _ARGUMENTS]


def _flatten(first: Sequence[str], commands: Iterator[Command]) -> tuple[list[str], list[Argument]]:
    """Encode commands as the KEYS and ARGV of the commit script.

    Each command adds to ARGV its name, its key's index in KEYS, its argument count and its
    arguments.
    """
    keys = list(first)
    arguments: list[Argument] = []
    for name, key, rest in commands:
        keys.append(key)
        arguments += name, len(keys), len(rest), *rest
    return keys, arguments
