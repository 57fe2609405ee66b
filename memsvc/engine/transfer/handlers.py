"""Export and Import."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.messages import batches
from memsvc.api.record_validation import check_record
from memsvc.decay.levels import decayed_embedding
from memsvc.engine import store_info, stored_policy
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import history
from memsvc.engine.sessions.transfer import export_sessions, import_session_part
from memsvc.engine.transfer.snapshot import snapshot_items
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument
from memsvc.models.embedding import Embedding, unpack_vectors
from memsvc.storage.base import Table
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import LEVEL_FULL, Item, Record

# The size of an Export message: far enough below the limit that Import accepts it unchanged.
MESSAGE_BYTES = limits.MESSAGE_BYTES // 4


def export(core: Core, request: pb.ExportRequest, call: CallContext) -> Iterator[pb.ExportResponse]:
    everything = request.all_namespaces
    names = core.storage.all_namespaces() if everything else [core.namespace(request.namespace)]
    core.usage.flush()
    items = (item for name in names for item in _items(core, name, call))
    for batch in batches(items, most_bytes=MESSAGE_BYTES):
        call.check()
        yield pb.ExportResponse(items=batch)


def _items(core: Core, namespace: str, call: CallContext) -> Iterator[Item]:
    policy = stored_policy.for_export(core.storage, namespace)
    for place, item in enumerate(_contents(core, namespace, call)):
        if not place and policy.ListFields():
            item.policy.CopyFrom(policy)
        yield item


def _contents(core: Core, namespace: str, call: CallContext) -> Iterator[Item]:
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
        for namespace, items in _checked(core, request).items():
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
        if item.HasField("memory"):
            check_record(item.memory, f"items[{place}].memory")
        elif not item.HasField("session"):
            raise InvalidArgument(f"items[{place}]: is empty; give a memory or a session")
        found[chosen or core.namespace(item.namespace)].append(item)
    return found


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
        if self._is_restore and self._items[0].HasField("policy"):
            stored_policy.restore(txn, self._items[0].policy)
        txn.fetch(item.memory.id for item in self._memories)
        txn.look_up_keys(item.memory.key for item in self._memories)
        imported = sum(1 for item in self._items if self._write(txn, item))
        return pb.ImportResponse(imported=imported, skipped=len(self._items) - imported)

    def _write(self, txn: WriteTxn, item: Item) -> bool:
        """Write one item. Returns False if it was skipped, because the store already has it."""
        if item.HasField("memory"):
            return self._restore(txn, item)
        return import_session_part(txn, item.session)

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
