"""The cache for reads. It has no invalidation: a key must hold all that its value depends on."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import Any

ENTRY_BYTES = 400  # the estimated overhead of an entry


class Cache:
    """A thread-safe LRU cache whose capacity is in bytes."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._bytes = self._hits = self._misses = 0

    def get(self, key: Hashable) -> Any:
        return self.get_many([key])[0]

    def get_many(self, keys: Iterable[Hashable]) -> list[Any]:
        """The value for each key, or None for a key that is not cached."""
        values: list[Any] = []
        with self._lock:
            for key in keys:
                if entry := self._entries.get(key):
                    self._entries.move_to_end(key)
                    self._hits += 1
                    values.append(entry[0])
                else:
                    self._misses += 1
                    values.append(None)
        return values

    def put(self, key: Hashable, value: Any, size: int) -> None:
        self.put_many([(key, value, size)])

    def put_many(self, items: Iterable[tuple[Hashable, Any, int]]) -> None:
        with self._lock:
            for key, value, size in items:
                if key not in self._entries:
                    self._entries[key] = value, size + ENTRY_BYTES
                    self._bytes += size + ENTRY_BYTES
            while self._bytes > self._capacity:
                self._bytes -= self._entries.popitem(last=False)[1][1]

    def gauges(self) -> dict[str, float]:
        return {"cache_bytes": self._bytes, "cache_hits": self._hits, "cache_misses": self._misses}
