"""Makes a statement of the words that a caller has marked in a captured turn."""

from memsvc.api import records
from memsvc.capture.classifier import Label
from memsvc.capture.statements import statement_text
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import sightings, turns
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import NotFound
from memsvc.v1.memory_pb2 import Entry
from memsvc.v1.record_pb2 import Kind, Record


def mark(txn: WriteTxn, record: Record, words: str, kind: Kind, embeddings: Embeddings) -> Record:
    """Store `words`, a passage of the captured turn `record`, as a statement of this kind.

    Returns the statement. If a live memory already holds these words, that memory is given the kind
    and returned instead. Raises `NotFound` if the turn does not have the words.
    """
    text, sighting = records.words_of(record.wordings[0]), record.wordings[0].witnesses[0]
    turn, before = turns.turns_in(text, sighting)
    if (start := turn.text.find(words)) < 0:
        raise NotFound("text: is not among the speaker's words in this memory")
    label = Label(kind, records.GIVEN)
    held = turns.holder(txn, record, text, sighting.source, words)
    if held and records.is_live(held, txn.now):
        sightings.take_label(held, label)
        held.relabelled, held.rejected_by = True, ""
        txn.put(held)
        return held
    statement = statement_text((start, start + len(words)), turn, before)
    entry = Entry(
        text=statement, source=sighting.source, tags=record.tags, metadata=record.metadata
    )
    write = IncomingWrite(
        entry,
        sighting.session_id,
        sighting.last_us,
        records.expiry(record),
        label=label,
        turn_id=record.id,
    )
    new = sightings.new_record(write, txn.now)
    txn.put(new, embeddings.of(new))
    txn.mark_reviewed(new, False)
    turns.link_statement(txn, record.id, new)
    return new
