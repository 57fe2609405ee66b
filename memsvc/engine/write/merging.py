"""Merges a write into the memory that the judge matched, unless that could lose a fact."""

from memsvc.api import records
from memsvc.api.records import Authority, expiry
from memsvc.decay import levels
from memsvc.dedup.judge import Relation, Verdict
from memsvc.engine.records import links, sightings
from memsvc.engine.records.links import may_stand_for
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.write_batch import Placed, WriteBatch, echo_of
from memsvc.v1.memory_pb2 import OUTCOME_DUPLICATE, OUTCOME_MERGED, OUTCOME_STORED
from memsvc.v1.record_pb2 import Record


def place(batch: WriteBatch, write: IncomingWrite, draft: Record, verdict: Verdict) -> Placed:
    """Merge the write as the verdict says, or else store `draft`, the write as a new record."""
    txn, reason = batch.txn, verdict.reason
    record = txn.get(verdict.match) if verdict.match else None
    if record and not (reason := _why_apart(txn, write, draft, record, verdict)):
        if not write.may_write_into(record):
            return _said_back(batch, draft, record, verdict)
        return _merged(batch, write, record, verdict)
    batch.put_text(draft)
    is_asked_for = write.entry.keep_separate and not record
    return Placed(draft, OUTCOME_STORED, "keep_separate was set" if is_asked_for else reason)


def _why_apart(
    txn: WriteTxn, write: IncomingWrite, draft: Record, record: Record, verdict: Verdict
) -> str:
    """The reason not to merge the write into the matched record, or "" if they may merge."""
    if verdict.relation is Relation.RICHER:
        if write.expires < expiry(record) or (record.pinned and not draft.pinned):
            return f"it says more than memory {record.id}, but has a shorter life"
        if not may_stand_for(draft, record):
            return f"it says more than memory {record.id}, whose word counts for more"
    elif verdict.relation is not Relation.SAME:
        if write.outlasts(record):
            return f"memory {record.id} says this and more, but expires sooner"
        # The write repeats part of a contradicted memory. Merging would make the whole memory the
        # newer side of the conflict, including its outdated part.
        if any(later.id not in verdict.conflicts for later in links.overruling(txn, record)):
            return f"memory {record.id} says this and more, but is probably outdated"
        # A caller's text may merge into a person's statement. It becomes the shown wording, and the
        # statement follows in brackets.
        is_statement = records.has_kind(record) and records.authority(record) is Authority.PERSON
        if not (is_statement or may_stand_for(record, draft)):
            return f"memory {record.id} says this and more, but its word counts for less"
    if not verdict.is_certain and write.expires != expiry(record):
        return f"it probably repeats memory {record.id}, but expires at another time"
    are_both_given = draft.confidence == record.confidence == records.GIVEN
    if not verdict.is_certain and are_both_given and draft.kind != record.kind:
        return f"it probably repeats memory {record.id}, but is of another kind"
    return ""


def _said_back(batch: WriteBatch, draft: Record, record: Record, verdict: Verdict) -> Placed:
    """Write an assistant's repeat, `draft`, of a `record` that came from a person or a caller.

    A certain repeat is an echo, and is not stored. A probable one is stored as a separate record,
    and linked so that `record` is shown in its place.
    """
    if verdict.is_certain:
        return echo_of(record)
    batch.put_text(draft)
    links.link_same(batch.txn, draft, record, probable=True)
    return Placed(draft, OUTCOME_STORED, verdict.reason)


def _merged(batch: WriteBatch, write: IncomingWrite, record: Record, verdict: Verdict) -> Placed:
    probable = not verdict.is_certain
    if verdict.relation is Relation.RICHER:
        levels.restore(record)
        sightings.enrich(record, write, batch.txn.now, probable=probable)
        batch.put_text(record)
        return Placed(record, OUTCOME_MERGED, verdict.reason)
    is_same = verdict.relation is Relation.SAME and verdict.is_certain
    meaning = record.wordings[0].meaning if is_same else sightings.new_meaning(record)
    batch.add(record, write, meaning, probable=probable)
    return Placed(record, OUTCOME_DUPLICATE, verdict.reason)
