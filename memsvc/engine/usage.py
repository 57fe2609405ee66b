"""Usage tracking: collects the memories that recalls used, and commits that in the background."""

import atexit
import logging
import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from google.protobuf.empty_pb2 import Empty

from memsvc.api import limits, records
from memsvc.api.context import CallContext
from memsvc.decay import levels
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import MemsvcError, Unavailable
from memsvc.models.embedding import Embedder
from memsvc.storage.per_process import PerProcess

log = logging.getLogger(__name__)

DELAY_SECONDS = 2.0
BATCH = 100  # records in each commit: few enough not to slow recalls


class UsageRecorder:
    def __init__(
        self,
        mutate: Callable[..., object],
        now: Callable[[], int],
        embedder: Callable[[], Embedder],
    ) -> None:
        self._mutate, self._now, self._embedder = mutate, now, embedder
        self._lock = threading.Lock()
        self._flushing = threading.Lock()
        self._pending: dict[str, dict[str, int]] = {}  # namespace -> memory id -> when
        self._writing: dict[str, dict[str, int]] = {}  # the same, while it is flushed
        self._timer: threading.Timer | None = None
        _recorders.get().add(self)

    def add(self, namespace: str, ids: Iterable[str]) -> None:
        if not (used := dict.fromkeys(ids, self._now())):
            return
        with self._lock:
            self._pending.setdefault(namespace, {}).update(used)
            if self._timer is None:
                self._timer = threading.Timer(DELAY_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def pending(self, namespace: str) -> set[str]:
        """The memories whose use may not be in their records yet."""
        with self._lock:
            return {*self._pending.get(namespace, ()), *self._writing.get(namespace, ())}

    def flush(self) -> None:
        with self._flushing:
            with self._lock:
                self._writing, self._pending = self._pending, {}
                timer, self._timer = self._timer, None
            if timer:
                timer.cancel()
            for namespace, used in self._writing.items():
                uses = list(used.items())
                try:
                    for start in range(0, len(uses), BATCH):
                        note = partial(self._note, dict(uses[start : start + BATCH]))
                        self._mutate(namespace, None, Empty, note, CallContext())
                except MemsvcError as error:
                    log.warning("could not note which memories were recalled: %s", error)
            self._writing = {}

    def _note(self, used: dict[str, int], txn: WriteTxn) -> Empty:
        txn.only_uses = True
        for record in txn.live(used):
            record.referenced_us = max(record.referenced_us, used[record.id])
            record.uses = min(record.uses + 1, limits.INT32_MAX)
            txn.touch(record)
            if levels.can_restore(record):
                # Embedding a long text needs threads, which are gone while Python exits. The record
                # is then restored at its next use.
                with suppress(Unavailable):
                    parts = self._embedder().embed(records.embedded_texts(record))
                    levels.restore(record)
                    embedding = levels.embedding_of(record, parts)
                    txn.only_uses = False
                    txn.put(record, embedding, keeps_etag=True)  # recall showed this text
        return Empty()


def _flush_all(recorders: Iterable[UsageRecorder]) -> None:
    for recorder in list(recorders):
        recorder.flush()


# Weak references, so that a dropped client releases its store. A recorder with pending uses is kept
# alive by its timer.
_recorders = PerProcess(weakref.WeakSet[UsageRecorder], _flush_all)
atexit.register(_recorders.close)
