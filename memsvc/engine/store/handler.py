"""The Store handler: validates the entries, and decides the outcome of each."""

import time

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.records import NEVER, expiry
from memsvc.dedup.judge import Judge, Neighbour, Relation, Verdict
from memsvc.engine.core import Core
from memsvc.engine.records import links, sightings
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.engine.store import upsert
from memsvc.engine.store.neighbours import Neighbours
from memsvc.engine.store.write_batch import Placed, WriteBatch, repeated
from memsvc.engine.txn.embeddings import Embeddings
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument
from memsvc.models.entailment import Scores
from memsvc.scheduling import BulkWork
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import LEVEL_FULL, Record


def store(core: Core, request: pb.StoreRequest, call: CallContext) -> pb.StoreResponse:
    namespace = core.namespace(request.namespace)
    validation.name("session_id", request.session_id)
    if not request.entries:
        raise InvalidArgument("entries: is empty; give at least one entry")
    validation.count("entries", request.entries, limits.ENTRIES)
    for place, entry in enumerate(request.entries):
        validation.entry(entry, f"entries[{place}].")
    writer = _Writer(core, request, call)
    return core.mutate(namespace, request, pb.StoreResponse, writer.decide, call)


class _Writer:
    """Decides one Store, and caches what the models said across its retries."""

    def __init__(self, core: Core, request: pb.StoreRequest, call: CallContext) -> None:
        self._core, self._request, self._call = core, request, call
        self._embeddings = Embeddings(core, call)
        self._neighbours = Neighbours(self._embeddings)
        self._bulk = BulkWork(call.check)
        self._judge = Judge(self._entail)
        self._patience = core.settings.entailment_wait_seconds

    def decide(self, txn: WriteTxn) -> pb.StoreResponse:
        all_ = [
            _incoming(entry, self._request.session_id, txn.now + place)  # keeps their order
            for place, entry in enumerate(self._request.entries)
        ]
        batch = self._prepare(txn, all_)
        with self._call.stage("dedup"):
            placed = [self._place(batch, each, place) for place, each in enumerate(all_)]
        reply = pb.StoreResponse(total_memories=txn.total_memories())
        for record, outcome, reason, live_id in placed:
            if records.is_expired(record, txn.now):
                reason += "; its expires_at has passed, so no read shows it"
            conflicts = [other.id for other in txn.live(record.conflicts_with)]
            reply.results.add(
                id=record.id,
                outcome=outcome,
                reason=reason,
                conflicts_with=conflicts,
                live_id=live_id,
            )
            if outcome in (pb.OUTCOME_DUPLICATE, pb.OUTCOME_MERGED):
                reply.merged += 1
            else:
                reply.stored += 1
        return reply

    def _prepare(self, txn: WriteTxn, all_: list[IncomingWrite]) -> WriteBatch:
        """Embed, search and read in bulk what the entries will ask for one by one."""
        if self._core.info is None:
            self._core.embedder.embed([])  # a new store gets its model before it is searched
        txn.look_up_keys(each.entry.key for each in all_)
        batch = WriteBatch(txn, self._embeddings, all_)
        new = [each.entry for each in all_ if not batch.may_repeat(each)]
        self._embeddings.prepare(e.text for e in new if not _repeats_its_key(txn, e))
        with self._call.stage("search"):
            self._neighbours.prepare(txn.view, [e.text for e in new if not upsert.declares(e)])
            txn.fetch(self._neighbours.stored_ids())
        return batch

    def _place(self, batch: WriteBatch, write: IncomingWrite, place: int) -> Placed:
        if not batch.txn.locked:
            self._bulk.yield_to_recalls()
        if upsert.declares(write.entry):
            placed = upsert.place(batch, write, f"entries[{place}].")
        elif record := batch.repeat(write):
            placed = repeated(record)
        else:
            placed = self._judged(batch, write)
        batch.note(write, placed.record)
        return placed

    def _judged(self, batch: WriteBatch, write: IncomingWrite) -> Placed:
        txn, text = batch.txn, write.entry.text
        near = self._neighbours.of(txn.view, text, batch.written)
        neighbours = [_neighbour(r, near[r.id], write) for r in txn.live(near)]
        verdict = self._judge.review(text, neighbours, use_model=not txn.locked)
        placed = _follow(batch, verdict, write)
        for other in txn.live(verdict.conflicts):
            if other is not placed.record:
                links.link_conflict(txn, placed.record, other)
        return placed

    def _entail(self, premise: str, hypothesis: str) -> Scores | None:
        """The model's view, if it loads within what is left of this request's patience."""
        self._call.check()
        model, started = self._core.entailment, time.monotonic()
        ready = model.wait(self._patience)
        self._patience = max(self._patience - (time.monotonic() - started), 0)
        return model.score(premise, hypothesis) if ready else None


def _incoming(entry: pb.Entry, session_id: str, now: int) -> IncomingWrite:
    occurred, expires = (
        validation.moment(entry, "occurred_at"),
        validation.moment(entry, "expires_at"),
    )
    return IncomingWrite(
        entry,
        session_id,
        now if occurred is None else occurred,
        NEVER if expires is None else expires,
    )


def _repeats_its_key(txn: WriteTxn, entry: pb.Entry) -> bool:
    holder = txn.holder(entry.key) if entry.key else None
    return holder is not None and records.text_of(holder) == entry.text


def _follow(batch: WriteBatch, verdict: Verdict, write: IncomingWrite) -> Placed:
    """Do as the judge says, unless the two lifetimes forbid it."""
    txn, reason = batch.txn, verdict.reason
    record = txn.get(verdict.match) if verdict.match else None
    if record is None or verdict.relation is Relation.NEW:
        reason = "keep_separate was set" if write.entry.keep_separate else reason
    elif verdict.relation is Relation.RICHER:
        outlived = write.expires < expiry(record)
        if not outlived and write.entry.pinned >= record.pinned:
            sightings.enrich(record, write, txn.now)
            batch.put_text(record)
            return Placed(record, pb.OUTCOME_MERGED, reason)
        reason = f"it says more than memory {record.id}, but has a shorter life"
    elif verdict.relation is Relation.CONTAINED and write.outlasts(record):
        reason = f"memory {record.id} says this and more, but expires sooner"
    else:
        same = verdict.relation is Relation.SAME
        meaning = record.wordings[0].meaning if same else sightings.new_meaning(record)
        sightings.add(record, write, meaning, txn.now)
        txn.put(record)
        return Placed(record, pb.OUTCOME_DUPLICATE, reason)
    return Placed(batch.create(write), pb.OUTCOME_STORED, reason)


def _neighbour(record: Record, cosine: float, write: IncomingWrite) -> Neighbour:
    entry = write.entry
    mergeable = (
        not (entry.keep_separate or record.key)
        and record.level == LEVEL_FULL
        and record.metadata == entry.metadata
        and sightings.has_room(record, write)
    )
    origin = min(record.wordings, key=lambda wording: wording.meaning).text
    text = records.text_of(record)
    return Neighbour(record.id, text, cosine, mergeable, origin or text)
