"""The Update and Split RPCs."""

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.rpcs import UPDATE_FIELDS
from memsvc.decay import levels
from memsvc.engine import stored_policy
from memsvc.engine.core import Core
from memsvc.engine.records import edits, links, sightings
from memsvc.engine.records.to_proto import check_etag, to_full_memory
from memsvc.engine.txn import idempotency
from memsvc.engine.txn.embeddings import Embeddings
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Record


def update(core: Core, request: pb.UpdateRequest, call: CallContext) -> pb.UpdateResponse:
    namespace = core.namespace(request.namespace)
    fields = _checked_fields(request)
    embeddings = Embeddings(core, call)

    def decide(txn: WriteTxn) -> pb.UpdateResponse:
        record = _live(txn, request.id)
        check_etag(record, request.etag)
        embedding = None
        is_edit = "text" in fields and request.text != records.text_of(record)
        if levels.can_restore(record) and request.text == records.words_of(record.wordings[0]):
            is_edit, embedding = False, embeddings[request.text]
            levels.restore(record)
        if is_edit:
            source = request.source if "source" in fields else ""
            edits.overwrite(record, request.text, source, txn.now)
            links.unlink_conflicts(txn, record)
            embedding = embeddings[request.text]
        _set_fields(record, request, fields)
        if "supersedes" in fields:
            for old in links.superseded(txn, "supersedes", request.supersedes):
                mine = records.last_occurred(record)
                at = mine if mine >= records.last_occurred(old) else txn.now
                links.replace(txn, old, record, at)
        if "key" in fields:
            if request.key and (holder := txn.holder(request.key)) and holder is not record:
                raise FailedPrecondition(
                    f"key: belongs to memory {holder.id}; name that in supersedes to take it over"
                )
            record.key = request.key
        record.referenced_us = max(record.referenced_us, txn.now)
        txn.put(record, embedding)
        return pb.UpdateResponse(memory=_shown(core, txn, record))

    return core.mutate(namespace, request, pb.UpdateResponse, decide, call)


def split(core: Core, request: pb.SplitRequest, call: CallContext) -> pb.SplitResponse:
    namespace = core.namespace(request.namespace)
    _check_id(request.id)
    validation.text("text", request.text)
    embeddings = Embeddings(core, call)

    def decide(txn: WriteTxn) -> pb.SplitResponse:
        record = _live(txn, request.id)
        if levels.can_restore(record):
            levels.restore(record)
        wording = next((each for each in record.wordings if each.text == request.text), None)
        if wording is None:
            raise NotFound("text: the memory has no such wording; Get shows those that it has")
        record.referenced_us = max(record.referenced_us, txn.now)
        parts = sightings.without(record, lambda each, _: each.text == request.text)
        if not parts:
            raise FailedPrecondition(
                "text: is the memory's only wording; there is nothing to split"
            )
        new = sightings.apart(record, wording)
        for part in [*parts, new]:
            txn.put(part, embeddings[records.text_of(part)])
        idempotency.share(txn, record.id, [part.id for part in [*parts[1:], new]])
        return pb.SplitResponse(memory=_shown(core, txn, parts[0]), split=_shown(core, txn, new))

    return core.mutate(namespace, request, pb.SplitResponse, decide, call)


def _checked_fields(request: pb.UpdateRequest) -> set[str]:
    _check_id(request.id)
    named = set(request.update_mask.paths)
    if named - set(UPDATE_FIELDS):
        raise InvalidArgument(f"update_mask: may name only {', '.join(UPDATE_FIELDS)}")
    fields = named or {field.name for field, _ in request.ListFields()} & set(UPDATE_FIELDS)
    if not fields:
        raise InvalidArgument(
            f"update_mask: nothing to change; set one of {', '.join(UPDATE_FIELDS)}"
        )
    if "text" in fields:
        validation.text("text", request.text)
    validation.name("source", request.source)
    validation.name("key", request.key)
    validation.names("tags", request.tags, limits.TAGS)
    validation.names("supersedes", request.supersedes, limits.SUPERSEDES)
    validation.metadata("metadata", request.metadata)
    validation.moment(request, "expires_at")
    if validation.moment(request, "occurred_at") is None and "occurred_at" in fields:
        raise InvalidArgument("occurred_at: cannot be cleared; give a time")
    if request.id in request.supersedes:
        raise InvalidArgument("supersedes: names the memory itself; name the one that it replaces")
    return fields


def _check_id(memory_id: str) -> None:
    if not memory_id:
        raise InvalidArgument("id: is empty; name a memory")
    validation.name("id", memory_id)


def _live(txn: WriteTxn, memory_id: str) -> Record:
    record = txn.get(memory_id)
    if record is None or records.is_expired(record, txn.now):
        raise NotFound("no memory in this namespace has that id")
    if record.replaced_by:
        raise FailedPrecondition(f"id: was replaced by {record.replaced_by}; change that one")
    return record


def _set_fields(record: Record, request: pb.UpdateRequest, fields: set[str]) -> None:
    if "source" in fields:
        record.wordings[0].witnesses[0].source = request.source
    if "tags" in fields:
        record.tags[:] = dict.fromkeys(request.tags)
        for witness in sightings.all_witnesses(record):
            witness.tags[:] = [tag for tag in witness.tags if tag in request.tags]
    if "metadata" in fields:
        record.metadata.clear()
        record.metadata.update(request.metadata)
    if "pinned" in fields:
        record.pinned = request.pinned
        for witness in sightings.all_witnesses(record):
            witness.pinned = False  # the pin is now the memory's own
    if "occurred_at" in fields:
        for witness in records.witnesses(record):
            witness.first_us = witness.last_us = request.occurred_at.ToMicroseconds()
    if "expires_at" in fields:
        record.ClearField("expires_us")
        if request.HasField("expires_at"):
            record.expires_us = request.expires_at.ToMicroseconds()


def _shown(core: Core, txn: WriteTxn, record: Record) -> pb.Memory:
    policy = stored_policy.of(core.storage, txn.view.namespace)
    return to_full_memory(record, txn.fetch, policy, txn.now)
