"""Adds statements to a turn that is already stored."""

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.capture.classifier import Label
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.handler import Provenance, Writer
from memsvc.v1.memory_pb2 import StoreRequest
from memsvc.v1.record_pb2 import Record, Witness


def add_statements(
    core: Core,
    txn: WriteTxn,
    turn: Record,
    sighting: Witness,
    statements: dict[str, Label],
    embeddings: Embeddings,
    call: CallContext,
) -> None:
    """Store the statements as Remember would have, for one sighting of their turn."""
    request, authority = StoreRequest(), records.sighting_authority(sighting)
    for text in statements:
        entry = request.entries.add(
            text=text, source=sighting.source, tags=turn.tags, metadata=turn.metadata
        )
        entry.occurred_at.FromMicroseconds(sighting.last_us)
        if turn.HasField("expires_us"):
            entry.expires_at.FromMicroseconds(turn.expires_us)
    provenances = [Provenance(authority, label, turn.id) for label in statements.values()]
    Writer(core, request, call, provenances, embeddings).decide(txn, sighting.session_id)
