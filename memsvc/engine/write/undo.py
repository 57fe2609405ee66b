"""The Undo RPC."""

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import links, reversals
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import Aborted
from memsvc.v1.memory_pb2 import UndoRequest, UndoResponse
from memsvc.v1.record_pb2 import Record, Reversal


def undo(core: Core, request: UndoRequest, call: CallContext) -> UndoResponse:
    namespace = core.namespace(request.namespace)
    token = reversals.verified(request.undo_token, reversals.signing_key(core.storage, namespace))
    embeddings = Embeddings(core, call)

    def decide(txn: WriteTxn) -> UndoResponse:
        pairs = [(_unchanged(txn, reversal), reversal) for reversal in token.reversals]
        for record, reversal in pairs:
            if not reversal.is_new:
                _put_back(txn, record, reversal, token.made_us, embeddings)
        for record, reversal in pairs:
            if reversal.is_new:
                links.remove(txn, record)
        for record, _ in pairs:
            _check_key(txn, record)
            txn.erased.add(record.id)  # the change's cached reply may quote text that is now gone
        return UndoResponse(ids=[record.id for record, _ in pairs])

    return core.mutate(namespace, request, UndoResponse, decide, call)


def _unchanged(txn: WriteTxn, reversal: Reversal) -> Record:
    record = txn.get(reversal.before.id)
    if record is None or records.is_expired(record, txn.now):
        raise Aborted("undo_token: a memory that the change reached is gone; it cannot be undone")
    if reversals.hash_of(record, reversal.fields) != reversal.after_hash:
        raise Aborted(f"undo_token: memory {record.id} has changed again; it cannot be undone")
    return record


def _put_back(
    txn: WriteTxn, record: Record, reversal: Reversal, made: int, embeddings: Embeddings
) -> None:
    shown, fields = records.embedding_inputs(record), set(reversal.fields)
    if record.referenced_us > made:  # keep the time of a use since the change
        fields.discard("referenced_us")
    reversals.copy_fields(reversal.before, record, fields)
    is_reworded = records.embedding_inputs(record) != shown
    txn.put(record, embeddings.of(record) if is_reworded else None)
    if "reviewed" in fields:
        txn.mark_reviewed(record, record.reviewed)


def _check_key(txn: WriteTxn, record: Record) -> None:
    holders = [each for each in txn.live(set(txn.keyed_ids())) if each.key == record.key]
    if record.key and len(holders) > 1:
        raise Aborted(
            f"undo_token: the key of memory {record.id} has another value now; it cannot be undone"
        )
