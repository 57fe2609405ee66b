"""The Update RPC."""

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.rpcs import UPDATE_FIELDS
from memsvc.decay import levels
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import edits, history, links, reversals
from memsvc.engine.records.to_proto import check_etag, to_changed_memory
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write import linking, stored_secrets
from memsvc.engine.write.timed_judge import TimedJudge
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.text.secrets.screen import KEPT, means_to_keep
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import KIND_NONE, KIND_UNSPECIFIED, Kind, Record

_LABELS = {"key", "tags", "metadata", "kind", "occurred_at", "expires_at"}


def update(core: Core, request: pb.UpdateRequest, call: CallContext) -> pb.UpdateResponse:
    namespace = core.namespace(request.namespace)
    fields = _checked_fields(request)
    embeddings = Embeddings(core, call)
    judge = TimedJudge(core, embeddings, call)
    undo_key = reversals.signing_key(core.storage, namespace) if request.undoable else None

    def decide(txn: WriteTxn) -> pb.UpdateResponse:
        record = history.current(txn, request.id)
        check_etag(record, request.etag)
        embedded = records.embedding_inputs(record)
        is_edit = "text" in fields and request.text != records.text_of(record)
        words = records.words_of(record.wordings[0])
        is_kept_whole = not is_edit and (request.pinned or request.key)
        if levels.can_restore(record) and (request.text == words or is_kept_whole):
            is_edit = False
            levels.restore(record)
        if is_edit:
            source = request.source if "source" in fields else ""
            edits.overwrite(record, request.text, source, txn.now)
            links.unlink(txn, record)
        labels = record.key, dict(record.metadata)
        old_tags, was_pinned = set(record.tags), record.pinned
        _set_fields(record, request, fields)
        if fields & _LABELS or ("source" in fields and not is_edit):
            record.relabelled = True
        if is_edit and request.source:  # so that forgetting the editor removes these tags and pin
            editor = record.wordings[0].witnesses[0]
            editor.tags.extend(tag for tag in record.tags if tag not in old_tags)
            editor.pinned = record.pinned and not was_pinned
        if "supersedes" in fields:
            for old in history.superseded(txn, "supersedes", request.supersedes):
                mine = records.last_occurred(record)
                at = mine if mine >= records.last_occurred(old) else txn.now
                history.inherit_labels(record, old)
                history.replace(txn, old, record, at)
        if "key" in fields:
            if request.key and (holder := txn.holder(request.key)) and holder is not record:
                raise FailedPrecondition(
                    f"key: belongs to memory {holder.id}; name that in supersedes to take it over"
                )
            record.key = request.key
        if (record.key, dict(record.metadata)) != labels:
            links.unlink(txn, record, conflicts=False)  # repeats must agree in key and metadata
        if "reinstates" in fields:
            history.reinstate(txn, record, "reinstates", request.reinstates)
        if "both_true" in fields:
            for place, other in enumerate(request.both_true):
                if not (found := txn.live([other])):
                    raise NotFound(
                        f"both_true[{place}]: no live memory in this namespace has that id"
                    )
                links.keep_apart(txn, record, found[0])
        record.referenced_us = max(record.referenced_us, txn.now)
        if "kind" in fields or (is_edit and record.confidence < records.GIVEN):
            _set_kind(record, request.kind if "kind" in fields else KIND_UNSPECIFIED, embeddings)
        if "confirms_merge" in fields and request.confirms_merge:
            _confirm_merges(txn, record)
        if not means_to_keep(request):
            stored_secrets.untag_if_new(txn, record)
        is_reworded = is_edit or records.embedding_inputs(record) != embedded
        txn.put(record, embeddings.of(record) if is_reworded else None)
        if is_edit:
            linking.review(txn, record, embeddings[request.text].vectors[0], judge, is_edit=True)
        reply = pb.UpdateResponse(memory=to_changed_memory(txn, record))
        if undo_key:
            reply.memory.undo_token = reversals.token_of(txn, [record.id], undo_key)
        return reply

    return core.mutate(namespace, request, pb.UpdateResponse, decide, call)


def _checked_fields(request: pb.UpdateRequest) -> set[str]:
    validation.memory_id(request.id)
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
    validation.kind("kind", request.kind)
    validation.names("tags", request.tags, limits.TAGS)
    for field in ("supersedes", "both_true", "reinstates"):
        validation.names(field, getattr(request, field), limits.SUPERSEDES)
        if request.id in getattr(request, field):
            raise InvalidArgument(f"{field}: names the memory itself; name the other one")
    validation.metadata("metadata", request.metadata)
    validation.moment(request, "expires_at")
    if validation.moment(request, "occurred_at") is None and "occurred_at" in fields:
        raise InvalidArgument("occurred_at: cannot be cleared; give a time")
    return fields


def _set_kind(record: Record, kind: Kind, embeddings: Embeddings) -> None:
    """Set the record's kind to `kind`, or if that is unspecified, to the classifier's choice."""
    if kind:
        record.kind, record.confidence = kind, records.GIVEN
        for sighting in records.all_sightings(record):
            if sighting.kind == KIND_NONE:
                sighting.kind = KIND_UNSPECIFIED  # the kind is now the memory's own
    else:
        label = embeddings.classifier.label_of_note(records.words_of(record.wordings[0]))
        record.kind, record.confidence = label or (KIND_UNSPECIFIED, 0)


def _confirm_merges(txn: WriteTxn, record: Record) -> None:
    record.merged_us = 0
    for wording in record.wordings:
        wording.probable = False
    links.confirm_same(txn, record)


def _new_tags(record: Record, request: pb.UpdateRequest, fields: set[str]) -> list[str]:
    tags = dict.fromkeys(request.tags if "tags" in fields else record.tags)
    if request.keep_secrets:
        tags[KEPT] = None
    elif "keep_secrets" in fields:
        tags.pop(KEPT, None)
    validation.count("tags", tags, limits.TAGS)
    return list(tags)


def _set_fields(record: Record, request: pb.UpdateRequest, fields: set[str]) -> None:
    if "source" in fields:
        record.wordings[0].witnesses[0].source = request.source
    if "tags" in fields or "keep_secrets" in fields or request.keep_secrets:
        record.tags[:] = _new_tags(record, request, fields)
        for sighting in records.all_sightings(record):
            sighting.tags[:] = [tag for tag in sighting.tags if tag in record.tags]
    if "metadata" in fields:
        record.metadata.clear()
        record.metadata.update(request.metadata)
    if "pinned" in fields:
        record.pinned = request.pinned
        for sighting in records.all_sightings(record):
            sighting.pinned = False  # so that forgetting a sighting leaves the pin as it is
    if "occurred_at" in fields:
        for sighting in records.sightings_of(record):
            sighting.first_us = sighting.last_us = request.occurred_at.ToMicroseconds()
    if "expires_at" in fields:
        record.ClearField("expires_us")
        if request.HasField("expires_at"):
            record.expires_us = request.expires_at.ToMicroseconds()
