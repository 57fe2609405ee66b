"""The Store handler: validates the entries, and decides the outcome of each."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.records import NEVER, Authority
from memsvc.capture.classifier import Label
from memsvc.dedup.judge import Neighbour, Verdict
from memsvc.dedup.prefilter import is_small_edit
from memsvc.engine import tombstones
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import links, sightings, turns
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write import answers, echoes, merging, related, stored_secrets, upsert
from memsvc.engine.write.neighbours import Neighbours
from memsvc.engine.write.timed_judge import TimedJudge, neighbour
from memsvc.engine.write.write_batch import Placed, WriteBatch, echo_of, repeated
from memsvc.errors import FailedPrecondition, InvalidArgument
from memsvc.scheduling import BulkWork
from memsvc.text.cues import is_bare
from memsvc.text.secrets.screen import means_to_keep
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Record

# A request with more entries than this counts as an import. To keep up with the embedder, it asks
# the entailment model only about small edits, and leaves rewordings to the review queue.
FEW_ENTRIES = 16
# Entries are judged in steps of this size while the embedder works on the next ones. Nothing runs
# in parallel with the last step, so a short request uses short steps. A long request gains more
# from searching in bulk.
STEP, SHORT_STEP = 16, 4


def store(core: Core, request: pb.StoreRequest, call: CallContext) -> pb.StoreResponse:
    namespace = core.namespace(request.namespace)
    validation.name("session_id", request.session_id)
    if not request.entries:
        raise InvalidArgument("entries: is empty; give at least one entry")
    validation.count("entries", request.entries, limits.ENTRIES)
    for place, entry in enumerate(request.entries):
        validation.entry(entry, f"entries[{place}].")
    validation.between("waited_seconds", request.waited_seconds, 0, limits.INT32_MAX)
    queued_at = core.now() - round(request.waited_seconds * records.SECOND)
    writer = Writer(core, request, call)

    def decide(txn: WriteTxn) -> pb.StoreResponse:
        if request.waited_seconds:
            is_forgotten = tombstones.since(core, queued_at, namespace, request.session_id)
            if any(is_forgotten(entry.source) for entry in request.entries):
                raise FailedPrecondition(
                    "entries: their namespace, session or source was forgotten while they waited"
                )
        return writer.decide(txn, request.session_id)

    with core.writes.running():
        reply = core.mutate(namespace, request, pb.StoreResponse, decide, call)
    related.quote_again(core, namespace, reply)
    return reply


class Provenance(NamedTuple):
    """Where an entry comes from. The default is a caller's Store."""

    authority: Authority = Authority.STORED
    label: Label | None = None  # for a statement: its kind, and the confidence in that
    turn: int | str | None = None  # for a statement: its turn's index in the entries, or its id
    by_participant: bool = False


class Writer:
    """Decides the outcome of each entry of one Store. Model results are cached across retries."""

    def __init__(
        self,
        core: Core,
        request: pb.StoreRequest,
        call: CallContext,
        provenances: Sequence[Provenance] = (),
        embeddings: Embeddings | None = None,
        *,
        asks_model: bool = True,
    ) -> None:
        """Without `asks_model`, what the rules cannot decide goes to the review queue."""
        self._provenances = provenances or [Provenance()] * len(request.entries)
        self._excerpted = {each.turn for each in provenances}  # turns that have statements
        self._core, self._request, self._call = core, request, call
        self._embeddings = embeddings or Embeddings(core, call)
        self._neighbours = Neighbours(self._embeddings, call.check)
        self._bulk = BulkWork(call.check)
        self._judge = TimedJudge(core, self._embeddings, call, None if asks_model else 0)
        self._is_import = len(request.entries) > FEW_ENTRIES

    def decide(self, txn: WriteTxn, session_id: str) -> pb.StoreResponse:
        writes = [
            _incoming(entry, session_id, time_of(entry, place, txn.now), self._provenances[place])
            for place, entry in enumerate(self._request.entries)
        ]
        batch, new_texts = self._begin(txn, writes)
        placed: list[Placed] = []
        step = STEP if len(writes) > 4 * STEP else SHORT_STEP
        for start in range(0, len(writes), step):
            self._prepare(txn, list(filter(None, new_texts[start : start + step])))
            with self._call.stage("dedup"):
                for place, each in enumerate(writes[start : start + step], start):
                    previous = placed[-1].record if placed else None
                    turn = self._provenances[place].turn
                    turn_id = placed[turn].id if isinstance(turn, int) else turn
                    write = replace(each, turn_id=turn_id) if turn_id else each
                    placed.append(self._place(batch, write, place, previous))
                    if turn_id and placed[-1].id:
                        turns.link_statement(txn, turn_id, placed[-1].record)
        _untag_new_secrets(txn, writes, placed)
        reply = pb.StoreResponse(total_memories=txn.total_memories())
        reply.results.extend(self._result(txn, each) for each in placed)
        reply.merged = sum(
            1 for each in placed if each.outcome in (pb.OUTCOME_DUPLICATE, pb.OUTCOME_MERGED)
        )
        reply.stored = len(placed) - reply.merged
        return reply

    def _begin(self, txn: WriteTxn, writes: list[IncomingWrite]) -> tuple[WriteBatch, list[str]]:
        """Start an attempt at the Store, and start embedding its texts.

        Returns the batch, and each entry's text, or "" for a likely exact repeat, which needs no
        embedding.
        """
        if self._core.info is None:
            self._core.embedder.embed([])  # a new store gets its model before it is searched
        self._judge.may_ask = not txn.locked
        self._neighbours.begin(txn.view)
        txn.look_up_keys(each.entry.key for each in writes)
        batch = WriteBatch(txn, self._embeddings, writes)
        new_texts = [
            "" if batch.may_repeat(each) or _repeats_its_key(txn, each.entry) else each.entry.text
            for each in writes
        ]
        self._embeddings.expect(filter(None, new_texts))
        return batch, new_texts

    def _prepare(self, txn: WriteTxn, texts: list[str]) -> None:
        """Embed these texts, and find and load their neighbours, in bulk for speed."""
        self._embeddings.prepare(texts)
        with self._call.stage("search"):
            txn.fetch(self._neighbours.prepare(txn.view, texts))

    def _labelled(self, write: IncomingWrite) -> IncomingWrite:
        """The write with a predicted kind, if a caller stored it without one.

        Exact repeats skip this, which spares them the embedding model.
        """
        if write.authority is Authority.STORED and not (write.label or write.turn_id):
            return replace(write, label=self._embeddings.classifier.label_of_note(write.entry.text))
        return write

    def _place(
        self, batch: WriteBatch, write: IncomingWrite, place: int, previous: Record | None
    ) -> Placed:
        """Write one entry: as an echo, an upsert, an answer, a repeat, a merge or a new memory.

        `place` is the entry's index in the request, and `previous` the record of the entry before.
        """
        if batch.txn.locked:
            self._call.check()
        else:
            self._bulk.yield_to_recalls()
        if words := echoes.own_words(write):
            near = self._neighbours.of(batch.txn.view, words, batch.written)
            if record := echoes.echoed(write, words, batch.txn.live(near)):
                # The echo was to supersede the question that it answers, so remove that question
                # too.
                for asked in batch.txn.live(write.entry.supersedes):
                    links.remove(batch.txn, asked)
                return echo_of(record)
        question = answers.question_before(batch.txn, write, previous)
        if upsert.declares(write.entry):
            placed = self._upserted(batch, write, place)
        elif question and is_bare(write.entry.text):
            placed = _answering(batch, self._labelled(write), question)
        elif record := batch.repeat(write):
            placed = repeated(record)
        elif place in self._excerpted:
            placed = _unjudged(batch, write, "its statements are judged in its place")
        else:
            write = self._labelled(write)
            draft = sightings.new_record(write, batch.txn.now)
            near, verdict = self._review(batch, write, draft, may_merge=True)
            placed = merging.place(batch, write, draft, verdict)
            placed = _linked(batch.txn, placed, near, verdict)
        if question:
            answers.link(batch.txn, question, placed.record)
        batch.note(write, placed.record)
        return placed

    def _upserted(self, batch: WriteBatch, write: IncomingWrite, place: int) -> Placed:
        """Write an entry that has a key or `supersedes`, and link the memories it contradicts."""
        is_new_key = bool(write.entry.key) and batch.txn.holder(write.entry.key) is None
        if not _repeats_its_key(batch.txn, write.entry):
            write = self._labelled(write)
        placed = upsert.place(batch, write, f"entries[{place}].")
        if placed.outcome == pb.OUTCOME_DUPLICATE or placed.live_id:
            return placed
        near, verdict = self._review(batch, write, placed.record, may_merge=False)
        return _linked(batch.txn, placed._replace(is_new_key=is_new_key), near, verdict)

    def _review(
        self, batch: WriteBatch, write: IncomingWrite, record: Record, *, may_merge: bool
    ) -> tuple[dict[str, float], Verdict]:
        """Judge the write against its nearest memories. Returns their cosines and the verdict."""
        txn, text = batch.txn, write.entry.text
        near = self._neighbours.of(txn.view, text, batch.written)

        def seen(other: Record) -> Neighbour | None:
            has_room = may_merge and sightings.has_room(other, write)
            return neighbour(txn.view, other, near[other.id], record, has_room)

        weighed, others = list[Record](), list[Record]()
        for each in txn.live(near):
            waits = self._is_import and not is_small_edit(text, records.words_of(each.wordings[0]))
            (others if waits else weighed).append(each)
        # An import does not judge `others` now. Passing one of them is enough to get the entry
        # queued for review.
        found = [*filter(None, map(seen, weighed)), *islice(filter(None, map(seen, others)), 1)]
        return near, self._judge.review(text, found, quick=self._is_import)

    def _result(self, txn: WriteTxn, placed: Placed) -> pb.StoreResult:
        record = placed.record
        result = pb.StoreResult(id=placed.id, outcome=placed.outcome, reason=placed.reason)
        result.live_id, result.queued = placed.live_id, bool(txn.queue.wanted.get(record.id))
        result.conflicts_with.extend(other.id for other in txn.live(record.conflicts_with))
        is_new_key = placed.is_new_key and not self._is_import
        result.related.extend(related.of(txn, record, placed.near, is_new_key=is_new_key))
        if result.conflicts_with:
            result.reason += f"; it contradicts memory {result.conflicts_with[-1]}"
        if result.related and result.related[0].similar_key:
            result.reason += f"; its key looks like that of memory {result.related[0].id}"
        if records.is_expired(record, txn.now):
            result.reason += "; its expires_at has passed, so no read shows it"
        return result


def time_of(entry: pb.Entry, place: int, now: int) -> int:
    """When the entry at index `place` occurred: its `occurred_at`, or else now.

    Undated entries are a microsecond apart, which keeps their order.
    """
    occurred = validation.moment(entry, "occurred_at")
    return now + place if occurred is None else occurred


def _incoming(
    entry: pb.Entry, session_id: str, occurred: int, provenance: Provenance
) -> IncomingWrite:
    expires = validation.moment(entry, "expires_at")
    return IncomingWrite(
        entry,
        session_id,
        occurred,
        NEVER if expires is None else expires,
        provenance.authority,
        Label(entry.kind, records.GIVEN) if entry.kind else provenance.label,
        by_participant=provenance.by_participant,
    )


def _untag_new_secrets(txn: WriteTxn, writes: list[IncomingWrite], placed: list[Placed]) -> None:
    outcomes = zip(writes, placed, strict=True)
    kept = {each.record.id for write, each in outcomes if means_to_keep(write.entry)}
    for each in placed:
        if each.record.id not in kept:
            stored_secrets.untag_if_new(txn, each.record)


def _repeats_its_key(txn: WriteTxn, entry: pb.Entry) -> bool:
    holder = txn.holder(entry.key) if entry.key else None
    return holder is not None and records.text_of(holder) == entry.text


def _answering(batch: WriteBatch, write: IncomingWrite, question: Record) -> Placed:
    """Write a bare answer such as "Yes". It merges only with the same answer to that question."""
    if record := batch.repeat(write, question.id):
        return repeated(record)
    return _unjudged(batch, write, f"it answers memory {question.id}")


def _unjudged(batch: WriteBatch, write: IncomingWrite, reason: str) -> Placed:
    record = batch.create(write)
    batch.txn.mark_reviewed(record, True)
    return Placed(record, pb.OUTCOME_STORED, reason)


def _linked(txn: WriteTxn, placed: Placed, near: dict[str, float], verdict: Verdict) -> Placed:
    for other in txn.live(() if placed.is_echo else verdict.conflicts):
        links.link_conflict(txn, placed.record, other)
    if placed.outcome != pb.OUTCOME_DUPLICATE:  # a duplicate adds no new text to review
        txn.mark_reviewed(placed.record, verdict.is_final)
    return placed._replace(near=near)
