"""Keeps the index of one namespace in step with storage, by following its change log."""

import threading
from collections.abc import Callable, Sequence

from memsvc.api import records
from memsvc.config import Settings
from memsvc.errors import MemsvcError
from memsvc.index.documents import IndexDocument, document_of
from memsvc.index.local import snapshots
from memsvc.index.local.index import LocalIndex
from memsvc.scheduling import BulkWork
from memsvc.storage.base import EMPTY, Head, Storage, Table
from memsvc.storage.changelog import changes_since
from memsvc.v1.record_pb2 import Record

PAGE = 2000  # records read at a time
GENTLE_PAGE = 100  # records read at a time in a background rebuild, to disturb searches less
STALE_ROWS = 2000  # up to this many rows of changed and removed memories never cause a rebuild
# Save the index once this share of its rows has changed, or a restart would spend longer on the log
# than on the file.
UNSAVED_SHARE = 0.2


class Follower:
    def __init__(
        self, storage: Storage, namespace: str, dimension: int, settings: Settings
    ) -> None:
        self._storage, self._namespace = storage, namespace
        self._dimension, self._settings = dimension, settings
        self._file = snapshots.path_of(storage.snapshots, namespace) if storage.snapshots else None
        self._following = threading.Lock()
        self._waiting: set[int] = set()  # the threads that wait for `_following`
        self._saving = threading.Lock()
        self.index = LocalIndex(dimension)
        self._head = self._saved_head = EMPTY
        self._unsaved = 0  # memories that changed since `_saved_head`

    def at(self, head: Head) -> LocalIndex:
        """Return the index, after applying every commit up to `head`."""
        if self._head != head:
            self._waiting.add(thread := threading.get_ident())
            with self._following:
                self._waiting.discard(thread)
                if self._head != head:
                    self._catch_up()
        return self.index

    def wants_upkeep(self) -> bool:
        return self._is_stale() or self._wants_training(self.index) or self._is_worth_saving()

    def upkeep(self, stopped: Callable[[], bool]) -> None:
        """Rebuild, train and save the index as needed, while reads and writes go on."""
        rebuilt = self._build(stopped, GENTLE_PAGE) if self._is_stale() else None
        index = rebuilt[0] if rebuilt else self.index
        if trained := self._wants_training(index) and not stopped():
            index.train(stopped)
        if stopped():
            return
        if rebuilt:
            with self._following:
                if head := self._replay(*rebuilt):
                    self.index, self._head = index, head
        if rebuilt or trained or self._is_worth_saving():
            self.save(again=True)

    def save(self, again: bool = False) -> None:
        """Write the index to its file, if it is large enough and has changed."""
        with self._saving:
            with self._following, self.index.lock.reading():
                if not self._has_file() or (self._head == self._saved_head and not again):
                    return
                index, arrays = self.index, snapshots.capture(self.index, self._head)
                self._saved_head, self._unsaved = self._head, 0
            assert self._file
            snapshots.save(self._file, arrays, lambda: self._is_outdated(index))

    def save_if_far_behind(self) -> None:
        """Save the index at exit, unless replaying its few changes from the log is quicker."""
        if self._saved_head == EMPTY or self._unsaved > len(self.index.rows) // 100:
            self.save()

    def _has_file(self) -> bool:
        return bool(self._file) and len(self.index.rows.row_of) >= self._settings.snapshot_from

    def _is_stale(self) -> bool:
        rows = self.index.rows
        if len(rows) - len(rows.row_of) > max(STALE_ROWS, len(rows.row_of) // 2):
            return True
        return self._has_file() and self._is_outdated(self.index)

    def _is_outdated(self, index: LocalIndex) -> bool:
        """Whether the index predates the last compaction, and so may hold erased data.

        Such an index still serves searches, but is never saved.
        """
        try:
            return index.generation != self._generation()
        except MemsvcError:  # exit must work while the store is unreachable
            return True

    def _generation(self) -> int:
        return snapshots.generation(self._storage) if self._file else 0

    def _wants_training(self, index: LocalIndex) -> bool:
        return index.vectors.wants_training(self._settings.ivf_from)

    def _is_worth_saving(self) -> bool:
        if not self._has_file():
            return False
        size = len(self.index.rows.row_of)
        behind = self._head.revision - self._saved_head.revision
        return self._unsaved > UNSAVED_SHARE * size or 2 * behind > log_length(self._settings, size)

    def _catch_up(self) -> None:
        if self._head == EMPTY and (saved := self._load()):
            if saved[0].vectors.dimension == self._dimension and (head := self._replay(*saved)):
                self.index, self._head, self._saved_head = saved[0], head, saved[1]
                return
        elif self._head != EMPTY and (head := self._replay(self.index, self._head)):
            self._head = head
            return
        if self._file:
            self._file.unlink(missing_ok=True)
        # Commits during the build are in the log after its head, and the next read applies them.
        self.index, self._head = self._build()
        self._saved_head, self._unsaved = EMPTY, len(self.index.rows)

    def _load(self) -> tuple[LocalIndex, Head] | None:
        return snapshots.load(self._file, self._generation()) if self._file else None

    def _replay(self, index: LocalIndex, known: Head) -> Head | None:
        """Apply the commits after `known` to the index, and return the new head.

        Returns `None` if the log no longer reaches back to `known`.
        """
        if (changes := changes_since(self._storage, self._namespace, known)) is None:
            return None
        ids, stamp = sorted(changes.changed), changes.head.stamp
        for start in range(0, len(ids), PAGE):
            keys = [records.number_key(number) for number in ids[start : start + PAGE]]
            documents = self._documents(
                keys, self._storage.read(self._namespace, Table.RECORDS, keys)
            )
            index.apply(
                documents, set(ids[start : start + PAGE]) - {c.id for c in documents}, (), stamp
            )
        if changes.touched:
            index.apply((), (), changes.touched, stamp)
            index.set_usage(changes.usage)
        self._unsaved += len(ids)
        return changes.head

    def _build(
        self, stopped: Callable[[], bool] = lambda: False, size: int = PAGE
    ) -> tuple[LocalIndex, Head]:
        index = LocalIndex(self._dimension, self._generation())
        head = self._storage.head(self._namespace)
        for page in self._storage.pages(self._namespace, Table.RECORDS, size=size):
            if stopped():
                break
            keys, stored = zip(*page, strict=True)
            index.apply(self._documents(keys, stored), (), (), head.stamp)
        return index, head

    def _documents(
        self, keys: Sequence[bytes], stored: Sequence[bytes | None]
    ) -> list[IndexDocument]:
        vectors = self._storage.read(self._namespace, Table.VECTORS, keys)
        bits = self._storage.read(self._namespace, Table.TOKEN_BITS, keys)
        documents, pace = [], BulkWork()
        for record, vector, token_bits in zip(stored, vectors, bits, strict=True):
            if record and vector:
                documents.append(
                    document_of(Record.FromString(record), vector, len(token_bits or b""))
                )
            if not self._waiting:
                pace.yield_to_recalls()
        return documents


def log_length(settings: Settings, memories: int) -> int:
    """Return how many commits the change log keeps for a namespace of this size.

    A small namespace gets a short log, since reloading it is as quick as replaying a long one.
    """
    return min(settings.log_entries, max(settings.min_log_entries, memories // 4))
