"""Export and Import."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.keys import Rights
from memsvc.api.messages import batches
from memsvc.api.record_validation import check_record
from memsvc.decay.levels import decayed_embedding
from memsvc.engine import store_info, stored_policy
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import history
from memsvc.engine.remember import ledger, trail
from memsvc.engine.sessions.transfer import export_sessions, import_session_part
from memsvc.engine.transfer import store_state
from memsvc.engine.transfer.snapshot import snapshot_items
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument
from memsvc.models.embedding import Embedding, unpack_vectors
from memsvc.storage.base import Table
from memsvc.text.secrets.conversation import Conversation
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import LEVEL_FULL, Item, LedgerRow, Record

# The size of an Export message: far enough below the limit that Import accepts it unchanged.
MESSAGE_BYTES = limits.MESSAGE_BYTES // 4

# For each kind of ledger, a function that raises `struct.error` if its content is damaged.
_LEDGER_READERS: dict[bytes, Callable[[bytes], object]] = {
    ledger.MESSAGES: struct.Struct("8s").iter_unpack,
    ledger.TRAIL: trail.parse,
    ledger.SECRETS: Conversation,
}


def export(core: Core, request: pb.ExportRequest, call: CallContext) -> Iterator[pb.ExportResponse]:
    everything = request.all_namespaces
    names = core.storage.all_namespaces() if everything else [core.namespace(request.namespace)]
    core.usage.flush()
    # A hash can confirm a guess at a forgotten message. So can Remember, but not for a reader.
    key = call.api_key()
    with_ledgers = key is None or key.rights >= Rights.WRITE
    items = chain(
        store_state.items(core) if everything else (),
        (item for name in names for item in _items(core, name, with_ledgers, call)),
    )
    for batch in batches(items, most_bytes=MESSAGE_BYTES):
        call.check()
        yield pb.ExportResponse(items=batch)


def _items(core: Core, namespace: str, with_ledgers: bool, call: CallContext) -> Iterator[Item]:
    contents = _contents(core, namespace, with_ledgers, call)
    first = next(contents, Item(namespace=namespace))
    if (policy := stored_policy.for_export(core.storage, namespace)).ListFields():
        first.policy.CopyFrom(policy)
    if first.WhichOneof("content") or stored_policy.read(core.storage, namespace).ListFields():
        yield first
    yield from contents


def _contents(core: Core, namespace: str, with_ledgers: bool, call: CallContext) -> Iterator[Item]:
    """Yield a namespace's ledgers, memories and sessions.

    Ledgers come first, so that they name no message which is newer than the memories, and so that
    an interrupted import already knows what was forgotten.
    """
    if with_ledgers:
        for row in ledger.exported(core.view(namespace)):
            yield Item(namespace=namespace, ledger=row)
    now, info = core.now(), store_info.read(core.storage)
    for item in snapshot_items(core.storage, namespace, call):
        if item.vector and info:
            item.embedder = info.embedder_identity
        if not records.is_expired(item.memory, now):
            yield item
    for part in export_sessions(core, namespace, call):
        yield Item(namespace=namespace, session=part)


def import_(
    core: Core, requests: Iterable[pb.ImportRequest], call: CallContext
) -> pb.ImportResponse:
    total = pb.ImportResponse()
    was_empty: dict[str, bool] = {}
    for request in requests:
        by_namespace = _checked(core, request)
        for state in (item.store for item in request.items if item.HasField("store")):
            if request.all_namespaces and store_state.restore(core, state):
                total.imported += 1
            else:
                total.skipped += 1
        for namespace, items in by_namespace.items():
            is_empty = core.view(namespace).is_empty(Table.RECORDS, Table.SESSIONS)
            importer = _Importer(core, items, call, was_empty.setdefault(namespace, is_empty))
            importer.prepare(namespace)
            reply = core.mutate(namespace, request, pb.ImportResponse, importer.decide, call)
            total.imported += reply.imported
            total.skipped += reply.skipped
    return total


def _checked(core: Core, request: pb.ImportRequest) -> dict[str, list[Item]]:
    """Validate an Import request's items, and group them by the namespace they go to."""
    validation.message_size(request)
    validation.count("items", request.items, limits.ENTRIES)
    chosen = None if request.all_namespaces else core.namespace(request.namespace)
    found = defaultdict(list)
    for place, item in enumerate(request.items):
        validation.name(f"items[{place}].namespace", item.namespace)
        stored_policy.check(item.policy, f"items[{place}].policy")
        if item.HasField("store"):
            store_state.check(item.store, f"items[{place}].store")
            continue
        if item.HasField("memory"):
            check_record(item.memory, f"items[{place}].memory")
        elif item.HasField("ledger"):
            _check_ledger(item.ledger, f"items[{place}].ledger")
        elif not (item.HasField("session") or item.HasField("policy")):
            raise InvalidArgument(f"items[{place}]: is empty; give a memory or a session")
        found[chosen or core.namespace(item.namespace)].append(item)
    return found


def _check_ledger(row: LedgerRow, at: str) -> None:
    """Raise unless the row can be read as a ledger of its kind."""
    kind, body = row.key[ledger.HASH_BYTES :], row.value[ledger.HEAD_BYTES :]
    is_cut = len(row.key) < ledger.HASH_BYTES or len(row.value) < ledger.HEAD_BYTES
    with suppress(struct.error):
        if kind in _LEDGER_READERS and not is_cut:
            _LEDGER_READERS[kind](body)
            return
    raise InvalidArgument(f"{at}: is not as memsvc writes it; export it again")


class _Importer:
    def __init__(self, core: Core, items: list[Item], call: CallContext, is_restore: bool) -> None:
        self._core, self._items, self._call = core, items, call
        self._is_restore = is_restore  # the namespace was empty when the import began
        self._memories = [item for item in items if item.HasField("memory")]
        self._embeddings = Embeddings(core, call)

    def prepare(self, namespace: str) -> None:
        """Embed the memories that are new to the namespace, before any lock is taken."""
        there = self._core.view(namespace).records(item.memory.id for item in self._memories)
        new = [item for item in self._memories if item.memory.id not in there]
        unknown = [item for item in new if not self._brings_vector(item)]
        self._embeddings.prepare(t for item in unknown for t in records.embedded_texts(item.memory))

    def decide(self, txn: WriteTxn) -> pb.ImportResponse:
        txn.fetch(item.memory.id for item in self._memories)
        txn.look_up_keys(item.memory.key for item in self._memories)
        imported = ledger.restore(txn, [i.ledger for i in self._items if i.HasField("ledger")])
        imported += sum(1 for item in self._items if self._write(txn, item))
        return pb.ImportResponse(imported=imported, skipped=len(self._items) - imported)

    def _write(self, txn: WriteTxn, item: Item) -> bool:
        """Write an item's policy, memory or session. False if the store already has it."""
        takes_policy = self._is_restore and item.HasField("policy")
        took_policy = takes_policy and stored_policy.restore(txn, item.policy)
        if item.HasField("memory"):
            return self._restore(txn, item)
        if item.HasField("session"):
            return import_session_part(txn, item.session)
        return took_policy and not item.HasField("ledger")

    def _restore(self, txn: WriteTxn, item: Item) -> bool:
        self._call.check()
        if txn.get(item.memory.id) is not None:
            return False
        record = Record()
        record.CopyFrom(item.memory)
        if not self._is_restore:  # it has new neighbours to be compared with
            record.reviewed = False
        is_live = records.is_live(record, txn.now)
        holder = txn.holder(record.key) if record.key and is_live else None
        txn.put(record, self._embedding(item))
        # The store may have an older state, in which the records that this one replaced are live.
        for old in txn.live(record.history):
            history.replace(txn, old, record, records.first_occurred(record))
        if holder and not holder.replaced_by:
            if records.last_occurred(holder) > records.last_occurred(record):
                history.backdate(txn, record, holder)
            else:
                history.replace(txn, holder, record, records.last_occurred(record))
        return True

    def _brings_vector(self, item: Item) -> bool:
        """True if the item is a faded memory with a vector that this store's embedder can use.

        That vector must be kept: it cannot be computed again if the original text was erased.
        """
        embedder = self._core.embedder
        return (
            item.memory.level != LEVEL_FULL
            and item.embedder == embedder.identity
            and len(item.vector) == embedder.dimension
            and any(item.vector)
        )

    def _embedding(self, item: Item) -> Embedding:
        if self._brings_vector(item):
            return decayed_embedding(item.memory, unpack_vectors(item.vector, len(item.vector)))
        return self._embeddings.of(item.memory)
