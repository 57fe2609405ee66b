"""The Split RPC: undoes a merge or a link, or takes a statement from a turn."""

from memsvc.api import records, validation
from memsvc.api.context import CallContext
from memsvc.decay import levels
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import history, links, reversals, sightings
from memsvc.engine.records.to_proto import to_changed_memory
from memsvc.engine.txn import idempotency
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write import marking
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.v1.memory_pb2 import SplitRequest, SplitResponse
from memsvc.v1.record_pb2 import Record


def split(core: Core, request: SplitRequest, call: CallContext) -> SplitResponse:
    namespace = core.namespace(request.namespace)
    validation.memory_id(request.id)
    validation.name("linked_id", request.linked_id)
    if not request.linked_id:
        validation.text("text", request.text)
    elif request.text:
        raise InvalidArgument("linked_id: cannot be combined with text; give one of them")
    validation.kind("kind", request.kind)
    if request.kind and request.linked_id:
        raise InvalidArgument("kind: cannot be combined with linked_id; give text")
    embeddings = Embeddings(core, call)
    undo_key = reversals.signing_key(core.storage, namespace) if request.undoable else None

    def decide(txn: WriteTxn) -> SplitResponse:
        record = history.current(txn, request.id)
        if request.kind:
            parted = marking.mark(txn, record, request.text, request.kind, embeddings)
        else:
            parted = _part(txn, record, request, embeddings)
        reply = SplitResponse(
            memory=to_changed_memory(txn, record), split=to_changed_memory(txn, parted)
        )
        if undo_key:
            reply.memory.undo_token = reversals.token_of(txn, [record.id, parted.id], undo_key)
        return reply

    return core.mutate(namespace, request, SplitResponse, decide, call)


def _part(txn: WriteTxn, record: Record, request: SplitRequest, embeddings: Embeddings) -> Record:
    """Separate what the request names from `record`, and return the record that now holds it.

    If the request names one of the record's wordings, that wording moves to a new record. Otherwise
    it must name a linked record, which is unlinked. Either way the two records are written with a
    mark that keeps review from linking them again.
    """
    if request.text and request.text in map(records.words_of, record.wordings):
        *others, parted = _split_off(txn, record, request.text, embeddings)
    else:
        others, parted = [], _linked(txn, record, request)
    for other in (record, *others):
        links.keep_apart(txn, other, parted)
    return parted


def _split_off(txn: WriteTxn, record: Record, text: str, embeddings: Embeddings) -> list[Record]:
    """Move the wording `text` out of the record into a new record, and write both.

    Returns the new records, with that one last. There are several if the wording had absorbed
    others, as "A and B" absorbs "A" and "B", since those now become separate records too.
    """
    if levels.can_restore(record):
        levels.restore(record)
    record.referenced_us, shown = max(record.referenced_us, txn.now), records.text_of(record)
    parts = sightings.without(record, lambda each, _: each.text == text)
    if not parts:
        raise FailedPrecondition("text: is the memory's only wording; there is nothing to split")
    wording = next(each for each in record.wordings if each.text == text)
    new = [*parts[1:], sightings.apart(record, wording)]
    record.CopyFrom(parts[0])
    for part in (record, *new):
        txn.put(part, embeddings.of(part))
        if part is not record or records.text_of(record) != shown:
            links.unlink(txn, part)
            txn.mark_reviewed(part, False)
    idempotency.share(txn, record.id, [part.id for part in new])
    return new


def _linked(txn: WriteTxn, record: Record, request: SplitRequest) -> Record:
    for other in txn.live(records.linked_ids(record)):
        if request.linked_id == other.id or request.text == records.words_of(other.wordings[0]):
            return other
    if request.linked_id:
        raise NotFound("linked_id: is in neither same_as nor conflicts_with of this memory")
    raise NotFound("text: the memory has no such wording; Get shows those that it has")
