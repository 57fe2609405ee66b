"""Reads a turn that is already stored, and adds statements to it."""

from dataclasses import replace

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.api.records import Authority
from memsvc.capture.classifier import Label
from memsvc.capture.noise import is_notice, pasted_in, without_asides
from memsvc.capture.turns import Turn
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.handler import Provenance, Writer
from memsvc.text.excerpts import split_quote, unquoted
from memsvc.v1.memory_pb2 import StoreRequest
from memsvc.v1.record_pb2 import Record, Witness


def turns_in(text: str, sighting: Witness) -> tuple[Turn, Turn | None]:
    """Parse a stored captured text into its turn, and the question that it quotes, if any."""
    speaker = sighting.source
    is_assistant = records.sighting_authority(sighting) is Authority.ASSISTANT
    quote, words = split_quote(text, speaker)[0], unquoted(text, speaker)
    asker, _, question = quote.partition(": ")
    is_named = words.startswith(f"{speaker}: ")
    turn = Turn(
        speaker,
        without_asides(words.removeprefix(f"{speaker}: ")),
        is_named,
        is_assistant,
        pasted_in(words),
    )
    if is_notice(words):
        turn = replace(turn, pasted=(turn.text,))
    return turn, Turn(asker, question, is_assistant=not is_assistant) if quote else None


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
