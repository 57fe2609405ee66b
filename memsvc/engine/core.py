"""The state that handlers share: storage, indexes, models, and the commit protocol."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TypeVar

from google.protobuf.message import Message

from memsvc.api import limits, validation
from memsvc.api.context import CallContext
from memsvc.config import OFF, Settings
from memsvc.engine import readability, store_info, stored_policy
from memsvc.engine.cache import Cache
from memsvc.engine.notifier import Notifier
from memsvc.engine.txn import idempotency
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.usage import UsageRecorder
from memsvc.errors import Aborted, FailedPrecondition, InvalidArgument, NotFound
from memsvc.index.opening import open_searches
from memsvc.models.embedding import Embedder
from memsvc.models.entailment import Entailment
from memsvc.models.token_counters import Counters
from memsvc.ranking.intent import Intents
from memsvc.scheduling import Activity, log_failure
from memsvc.storage import open_storage
from memsvc.storage.base import Batch, Head
from memsvc.storage.changelog import rebased
from memsvc.storage.per_process import PerProcess

Reply = TypeVar("Reply", bound=Message)

TRIES_WITHOUT_LOCK = 2
WATCH_REPLY_BYTES = 2 << 20  # capacity of the cache in which watchers share replies


class Core:
    def __init__(
        self,
        settings: Settings,
        embedder: Embedder | None = None,
        clock: Callable[[], int] | None = None,
        records_policy: bool = True,
    ) -> None:
        self.settings = settings
        self.unrecorded_policy = [] if records_policy else [stored_policy.given(settings)]
        self.now = clock or (lambda: time.time_ns() // 1000)
        self.extractor = settings.function("extractor")
        self.cache = Cache(settings.cache_mb << 20)
        # Separate, so watchers never evict recall's entries.
        self.watch_replies = Cache(WATCH_REPLY_BYTES)
        self.counters = Counters(settings.tokenizers)
        self.intents = Intents(lambda text: self.embedder.embed_query(text))
        self.writes = Activity()  # the Stores in progress, which background review waits for
        self.queued: set[str] = set()  # namespaces whose review queue may hold something
        self.to_extract: set[str] = set()  # namespaces that may have turns for the extractor
        self._queue_limit = 0 if settings.entailment == OFF else settings.review_queue_limit
        self._given_embedder = embedder
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()
        self._unacknowledged: dict[int, Head] = {}  # a commit's stamp -> the head before it
        self._parts = ExitStack()
        with ExitStack() as on_failure:
            on_failure.push(self._parts)
            self.notifier = PerProcess(partial(Notifier, self._head), Notifier.notify_all)
            self._parts.callback(self.notifier.close)  # last, so that watchers find it closed
            self.storage = open_storage(settings)
            self._parts.callback(self.storage.close)
            self.info = store_info.read(self.storage)
            self.entailment = Entailment(settings.entailment)
            self._parts.callback(self.entailment.close)
            name = embedder.name if embedder else settings.embedder
            if self.info and self.info.embedder != name:
                self._load_embedder()  # raises unless the other name is the same model
            store_info.upgrade(self.storage)
            if records_policy:
                stored_policy.record_settings(self.storage, settings)
            stored_policy.start_clock(self.storage, self.now())
            self.searches = open_searches(self.storage, self.dimension, settings)
            self._parts.callback(self.searches.close)
            recorder = partial(UsageRecorder, self.mutate, self.now, lambda: self.embedder)
            self._usage = PerProcess(recorder, UsageRecorder.flush)
            self._parts.callback(self._usage.close)
            thread = partial(ThreadPoolExecutor, 1, "memsvc-query")
            self._query_thread = PerProcess(thread, ThreadPoolExecutor.shutdown)
            self._parts.callback(self._query_thread.close)
            on_failure.pop_all()

    def close(self) -> None:
        self._parts.close()

    @property
    def embedder(self) -> Embedder:
        return self._embedder or self._load_embedder()

    @property
    def reads(self) -> readability.Reads:
        """A test of whether the embedder knows a text's language, which never loads the model."""
        if embedder := self._embedder or self._given_embedder:
            return embedder.reads
        if self._loading.locked():
            return lambda _: True
        return self._tokenizer_reads

    @cached_property
    def _tokenizer_reads(self) -> readability.Reads:
        return readability.tokenizer_reads(self.storage, self.settings.embedder)

    @property
    def usage(self) -> UsageRecorder:
        return self._usage.get()

    @property
    def query_thread(self) -> ThreadPoolExecutor:
        """The thread that embeds a long prompt's later parts while the first are searched."""
        return self._query_thread.get()

    def dimension(self) -> int:
        """The length of the store's vectors, or 1 for a new store that has no embedder yet."""
        self.info = self.info or store_info.read(self.storage)
        return self.info.dimension if self.info else 1

    def namespace(self, name: str) -> str:
        """Validate a request's namespace, and return it, or the default one if it is empty."""
        validation.name("namespace", name)
        if not name and self.settings.require_namespace:
            raise InvalidArgument("namespace: is required here; name one")
        return name or limits.DEFAULT_NAMESPACE

    def view(self, namespace: str) -> ReadView:
        head = self.storage.head(namespace)
        return ReadView(self.storage, self.searches.get(), namespace, head, self.now())

    def acknowledged_view(self, namespace: str) -> ReadView:
        """A view that leaves out the last commit if this process is still indexing it.

        That write has not returned to its caller yet, so a read need not wait for it.
        """
        view = self.view(namespace)
        view.head = self._unacknowledged.get(view.head.stamp, view.head)
        return view

    def mutate(
        self,
        namespace: str,
        request: Message | None,
        reply_type: type[Reply],
        decide: Callable[[WriteTxn], Reply],
        call: CallContext,
    ) -> Reply:
        """Run `decide` in a write transaction, commit its writes, and return its reply.

        Concurrency is optimistic: `decide` runs outside the write lock, and runs again if another
        commit came first, unless that only counted uses of other memories. The last attempt runs
        under the lock. So `decide` should cache what it asks a model. A request with a known
        `request_id` gets its stored reply instead.
        """
        retry_key = idempotency.request_key(request)
        reply, txn = reply_type(), None

        def attempt(locked: bool) -> Batch | None:
            nonlocal reply, txn
            txn = WriteTxn(self.view(namespace), locked, self._queue_limit)
            if retry_key and (earlier := idempotency.replay(txn.view, retry_key)) is not None:
                reply = reply_type.FromString(earlier)
                return None
            reply = decide(txn)
            if txn.erased:
                idempotency.withdraw(txn, txn.erased)
            if retry_key:
                idempotency.keep(txn, retry_key, reply)
            call.check()
            return txn.batch(self.settings)

        def on_top(decided: Batch | None, head: Head) -> Batch | None:
            """Return the batch to commit after `head`, or None. It is called under the write lock.

            `decided` is a batch that was built outside the lock. If other commits have come since,
            it is rebased onto `head`, and the result is None if it cannot be. If `decided` is None,
            `decide` runs now.
            """
            batch = decided or attempt(locked=True)
            assert txn
            if decided and head != txn.view.head:
                batch = rebased(self.storage, namespace, decided, txn.view.head)
            if batch:
                self._unacknowledged[batch.stamp] = head
                acknowledging.callback(self._unacknowledged.pop, batch.stamp, None)
            return batch

        with ExitStack() as acknowledging:
            for _ in range(TRIES_WITHOUT_LOCK):
                try:
                    batch = attempt(locked=False)
                except (Aborted, FailedPrecondition, NotFound):
                    # The error may come from reading during another commit, even one by a retry of
                    # this request. If there was such a commit, try again.
                    if txn is None or txn.view.is_current():
                        raise
                    continue
                if batch is None:
                    return reply
                with call.stage("commit"):
                    if self.storage.commit(namespace, partial(on_top, batch)):
                        break
            else:
                self.storage.commit(namespace, partial(on_top, None))
            if txn and any(txn.queue.wanted.values()):
                self.queued.add(namespace)
            if txn and txn.changes_search:
                self._index_now(namespace)
        self.notifier.get().notify(namespace)
        return reply

    def _head(self, namespace: str) -> Head:
        return self.storage.head(namespace)  # looked up each time: a worker replaces `storage`

    def _index_now(self, namespace: str) -> None:
        """Update the namespace's index right after a write, so that the next recall need not."""
        try:
            self.searches.get().search(namespace, self.storage.head(namespace))
        except Exception as error:  # the write stands, and the next search catches up with it
            log_failure("indexing", error)

    def _load_embedder(self) -> Embedder:
        with self._loading, ExitStack() as loaded:
            if self._embedder is None:
                name = self.settings.embedder
                embedder = self._given_embedder or store_info.open_embedder(self.storage, name)
                if not self._given_embedder:
                    loaded.callback(embedder.close)
                self.info = store_info.claim(self.storage, embedder)
                self._parts.push(loaded.pop_all())
                self._embedder = embedder
            return self._embedder
