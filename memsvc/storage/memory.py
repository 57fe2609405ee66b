"""A store in the memory of one process, for development and tests."""

import threading
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import takewhile

from memsvc.errors import Unavailable
from memsvc.storage.base import CLOSED, EMPTY, WHOLE_LOG, Batch, Head, Storage, Table
from memsvc.storage.thread_locks import KeyedLock


@dataclass
class _Rows:
    values: dict[bytes, bytes] = field(default_factory=dict)
    keys: list[bytes] = field(default_factory=list)  # sorted

    def write(self, key: bytes, value: bytes | None) -> None:
        if value is not None:
            if key not in self.values:
                insort(self.keys, key)
            self.values[key] = value
        elif self.values.pop(key, None) is not None:
            del self.keys[bisect_left(self.keys, key)]


@dataclass
class _Namespace:
    head: Head = EMPTY
    log: deque[tuple[int, bytes]] = field(default_factory=deque)
    tables: defaultdict[Table, _Rows] = field(default_factory=lambda: defaultdict(_Rows))

    def apply(self, batch: Batch) -> None:
        for table in batch.clear:
            self.tables.pop(table, None)
        for table, writes in batch.writes.items():
            for key, value in writes.items():
                self.tables[table].write(key, value)
        self.head = Head(self.head.revision + 1, batch.stamp)
        self.log.append((self.head.revision, batch.entry))
        while len(self.log) > batch.keep:
            self.log.popleft()


class MemoryStorage(Storage):
    def __init__(self) -> None:
        self._namespaces: dict[str, _Namespace] = {}
        self._lock = threading.Lock()
        self._writers = KeyedLock()
        self._closed = False

    def head(self, namespace: str) -> Head:
        with self._locked(namespace) as space:
            return space.head

    def log(self, namespace: str, after: int, limit: int = WHOLE_LOG) -> list[tuple[int, bytes]]:
        with self._locked(namespace) as space:
            newer = list(takewhile(lambda entry: entry[0] > after, reversed(space.log)))
        return newer[::-1][:limit]

    def read(self, namespace: str, table: Table, keys: Sequence[bytes]) -> list[bytes | None]:
        with self._locked(namespace) as space:
            return list(map(space.tables[table].values.get, keys))

    def scan(
        self, namespace: str, table: Table, after: bytes, limit: int
    ) -> list[tuple[bytes, bytes]]:
        with self._locked(namespace) as space:
            rows = space.tables[table]
            start = bisect_right(rows.keys, after)
            return [(key, rows.values[key]) for key in rows.keys[start : start + limit]]

    def namespaces(self, after: str, limit: int) -> list[str]:
        with self._locked():
            return sorted(name for name in self._namespaces if name > after)[:limit]

    def commit(self, namespace: str, build: Callable[[Head], Batch | None]) -> bool:
        with self._writers.of(namespace):
            batch = build(self.head(namespace))
            if batch is None:
                return False
            with self._locked(namespace) as space:
                if batch.drop:
                    self._namespaces.pop(namespace, None)
                else:
                    space.apply(batch)
                    self._namespaces[namespace] = space
            return True

    def exclusive(self) -> AbstractContextManager[None]:
        with self._locked():
            return nullcontext()

    def compact(self) -> tuple[int, int]:
        with self._locked():
            tables = (rows for space in self._namespaces.values() for rows in space.tables.values())
            size = sum(len(value) for rows in tables for value in rows.values.values())
        return size, size

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._namespaces.clear()

    @contextmanager
    def _locked(self, namespace: str = "") -> Iterator[_Namespace]:
        with self._lock:
            if self._closed:
                raise Unavailable(CLOSED)
            yield self._namespaces.get(namespace) or _Namespace()
