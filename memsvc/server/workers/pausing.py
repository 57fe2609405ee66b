"""Lets one worker compact an LMDB store. That replaces the file, so the others close it
meanwhile."""

import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

from memsvc.api.context import CallContext
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.index.local import snapshots
from memsvc.index.opening import open_searches
from memsvc.storage import open_storage
from memsvc.storage.base import SYSTEM, WHOLE_LOG, Batch, Head, Storage, Table


class PausableStorage(Storage):
    """A store that can be closed temporarily. While it is paused, every call on it waits."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._open = open_storage(settings)
        self.snapshots = self._open.snapshots
        self._changed = threading.Condition()
        self._users = self._commits = 0  # in progress; a commit counts as both
        self._is_paused = self._is_closed = False

    def pause(self) -> None:
        with self._changed:
            self._is_paused = True
            self._changed.wait_for(lambda: not self._users)
            self._open.close()

    def resume(self) -> None:
        with self._changed:
            if not self._is_closed:
                self._open = open_storage(self._settings)
            self._is_paused = False
            self._changed.notify_all()

    def head(self, namespace: str) -> Head:
        with self._used() as storage:
            return storage.head(namespace)

    def log(self, namespace: str, after: int, limit: int = WHOLE_LOG) -> list[tuple[int, bytes]]:
        with self._used() as storage:
            return storage.log(namespace, after, limit)

    def read(self, namespace: str, table: Table, keys: Sequence[bytes]) -> list[bytes | None]:
        if (namespace, table) == (SYSTEM, Table.META) and list(keys) == [snapshots._GENERATION]:
            # Saving an index reads the generation under a lock that compaction needs, so this read
            # must not wait. While paused, return a random generation, which matches no index.
            with self._changed:
                if self._is_paused:
                    return [secrets.token_bytes(8)]
                return self._open.read(namespace, table, keys)
        with self._used() as storage:
            return storage.read(namespace, table, keys)

    def scan(
        self, namespace: str, table: Table, after: bytes, limit: int
    ) -> list[tuple[bytes, bytes]]:
        with self._used() as storage:
            return storage.scan(namespace, table, after, limit)

    def namespaces(self, after: str, limit: int) -> list[str]:
        with self._used() as storage:
            return storage.namespaces(after, limit)

    def commit(self, namespace: str, build: Callable[[Head], Batch | None]) -> bool:
        with self._used(commits=True) as storage:
            return storage.commit(namespace, build)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._used() as storage, storage.exclusive():
            yield

    def compact(self) -> tuple[int, int]:
        with self._used() as storage:
            return storage.compact()

    def check(self) -> None:
        with self._used() as storage:
            storage.check()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
        self._open.close()

    @contextmanager
    def _used(self, commits: bool = False) -> Iterator[Storage]:
        with self._changed:
            # Allow reads until the last commit ends, since a commit may wait for a read that
            # updates the index.
            while self._is_paused and (commits or not self._commits):
                self._changed.wait()
            self._users += 1
            if commits:
                self._commits += 1
        try:
            yield self._open
        finally:
            with self._changed:
                self._users -= 1
                if commits:
                    self._commits -= 1
                if self._is_paused:
                    self._changed.notify_all()


class PausableEngine(Engine):
    """A worker's engine on LMDB. It runs `Compact` inside `alone`, which pauses the other
    workers."""

    storage: PausableStorage

    def __init__(
        self, settings: Settings, alone: Callable[[CallContext], AbstractContextManager[None]]
    ) -> None:
        super().__init__(settings)
        self._alone = alone
        with closing(self.storage):
            self.storage = self.core.storage = PausableStorage(settings)
        self.core.searches = open_searches(self.storage, self.core.dimension, settings)

    def call(self, rpc: str, request: Any, call: CallContext | None = None) -> Any:
        if rpc != "Compact":
            return super().call(rpc, request, call)
        with self._alone(call or CallContext()):
            return super().call(rpc, request, call)

    def close(self) -> None:
        with closing(self.storage), closing(self.core.searches):
            super().close()
