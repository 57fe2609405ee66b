"""Store: gives each entry its outcome."""

import time

from memsvc import limits, records
from memsvc.calls import Call
from memsvc.dedup.judge import Judge, Neighbour, Relation, Verdict
from memsvc.engine import checks, links, sightings
from memsvc.engine.core import Core
from memsvc.engine.draft import Draft
from memsvc.engine.neighbours import Embeddings, Neighbours
from memsvc.engine.sightings import Sighting
from memsvc.errors import InvalidArgument
from memsvc.index.cards import wording_facet, wording_hash
from memsvc.index.search import NEVER
from memsvc.models.entailment import Scores
from memsvc.text.sameness import text_hash
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import LEVEL_FULL, Record

Placed = tuple[Record, pb.Outcome, str]  # where an entry went, how and why


def store(core: Core, request: pb.StoreRequest, call: Call) -> pb.StoreResponse:
    namespace = core.namespace(request.namespace)
    checks.name("session_id", request.session_id)
    if not request.entries:
        raise InvalidArgument("entries: is empty; give at least one entry")
    checks.count("entries", request.entries, limits.ENTRIES)
    for place, entry in enumerate(request.entries):
        _check(entry, f"entries[{place}].")
    writer = _Writer(core, request, call)
    return core.mutate(namespace, request, pb.StoreResponse, writer.decide, call)


def _check(entry: pb.Entry, prefix: str) -> None:
    checks.text(prefix + "text", entry.text)
    checks.name(prefix + "source", entry.source)
    checks.name(prefix + "key", entry.key)
    checks.names(prefix + "tags", entry.tags, limits.TAGS)
    checks.names(prefix + "supersedes", entry.supersedes, limits.SUPERSEDES)
    checks.metadata(prefix + "metadata", entry.metadata)
    checks.moment(entry, "occurred_at", prefix)
    checks.moment(entry, "expires_at", prefix)


class _Writer:
    """Lives for one request, and remembers what the models said from one try to the next."""

    _draft: Draft
    _worded: dict[int, list[str]]  # wording facet -> ids of the memories that may hold it
    _written: dict[str, str]  # a text that this request put in front -> its memory

    def __init__(self, core: Core, request: pb.StoreRequest, call: Call) -> None:
        self._core, self._call = core, call
        self._session_id, self._entries = request.session_id, list(request.entries)
        self._hashes = [text_hash(entry.text) for entry in self._entries]
        pairs = zip(self._hashes, self._entries, strict=True)
        self._facets = [wording_facet(digest, entry.metadata) for digest, entry in pairs]
        self._embeddings = Embeddings(core, call)
        self._neighbours = Neighbours(self._embeddings)
        self._judge = Judge(self._entail)
        self._patience = core.settings.entailment_wait_seconds

    def decide(self, draft: Draft) -> pb.StoreResponse:
        self._draft, self._written = draft, {}
        self._prepare()
        with self._call.stage("dedup"):
            placed = [self._place(place) for place in range(len(self._entries))]
        reply = pb.StoreResponse(total_memories=draft.total_memories())
        for record, outcome, reason in placed:
            rivals = [rival.id for rival in draft.live(record.conflicts_with)]
            reply.results.add(id=record.id, outcome=outcome, reason=reason, conflicts_with=rivals)
            if outcome in (pb.OUTCOME_DUPLICATE, pb.OUTCOME_MERGED):
                reply.merged += 1
            else:
                reply.stored += 1
        return reply

    def _prepare(self) -> None:
        """Embed, search and read in bulk what the entries will ask for one by one."""
        draft, entries = self._draft, self._entries
        if self._core.info is None:
            self._core.embedder.embed([])  # a new store gets its model before it is searched
        draft.look_up_keys(entry.key for entry in entries)
        found = draft.view.search.having(self._facets, draft.now)
        self._worded = {
            facet: [records.id_text(number) for number in ids]
            for facet, ids in zip(self._facets, found, strict=True)
        }
        draft.fetch(each for ids in self._worded.values() for each in ids)
        new = [e for e, ids in zip(entries, found, strict=True) if e.keep_separate or not ids]
        self._embeddings.prepare(e.text for e in new if not self._repeats_its_key(e))
        with self._call.stage("search"):
            self._neighbours.prepare(draft.view, [e.text for e in new if not _declares(e)])
            draft.fetch(self._neighbours.stored_ids())

    def _repeats_its_key(self, entry: pb.Entry) -> bool:
        holder = self._draft.holder(entry.key) if entry.key else None
        return holder is not None and records.text_of(holder) == entry.text

    def _place(self, place: int) -> Placed:
        self._call.check()
        entry = self._entries[place]
        occurred, expires = checks.moment(entry, "occurred_at"), checks.moment(entry, "expires_at")
        sighting = Sighting(
            entry,
            self._session_id,
            self._draft.now + place if occurred is None else occurred,  # keeps a request's order
            NEVER if expires is None else expires,
        )
        if _declares(entry):
            placed = self._declared(sighting, place)
        elif record := self._repeat(sighting, place):
            placed = record, pb.OUTCOME_DUPLICATE, f"memory {record.id} has the same text"
        else:
            placed = self._judged(sighting)
        if not entry.key and placed[0].id not in self._worded[self._facets[place]]:
            self._worded[self._facets[place]].append(placed[0].id)
        return placed

    def _create(self, sighting: Sighting) -> Record:
        record = sightings.new_record(sighting, self._draft.now)
        self._put_text(record)
        return record

    def _put_text(self, record: Record) -> None:
        text = records.text_of(record)
        self._draft.put(record, self._embeddings[text])
        self._written[text] = record.id

    def _repeat(self, sighting: Sighting, place: int) -> Record | None:
        """Add the sighting to an unkeyed memory that has this very wording, if one has room."""
        if sighting.entry.keep_separate:
            return None
        for record in self._draft.live(self._worded[self._facets[place]]):
            worded = (each for each in record.wordings if each.text)
            same = next((w for w in worded if wording_hash(w) == self._hashes[place]), None)
            if same is None or not sightings.has_room(record, sighting):
                continue
            if same.meaning != record.wordings[0].meaning and _outlasts(sighting, record):
                continue
            if faded := record.level != LEVEL_FULL:
                sightings.restore(record, sighting.entry.text)
            sightings.add(record, sighting, same.meaning, self._draft.now)
            (self._put_text if faded else self._draft.put)(record)
            return record
        return None

    def _declared(self, sighting: Sighting, place: int) -> Placed:
        """An entry with a key or `supersedes`, which no model judges."""
        draft, entry = self._draft, sighting.entry
        olds = links.superseded(draft, f"entries[{place}].supersedes", entry.supersedes)
        if entry.key and (holder := draft.holder(entry.key)) and holder.id not in entry.supersedes:
            olds.insert(0, holder)
        if not entry.HasField("occurred_at"):
            sighting = _after(sighting, olds)

        record = next((old for old in olds if _is_verbatim(old, sighting)), None)
        if record:
            sightings.add(record, sighting, record.wordings[0].meaning, draft.now)
            draft.put(record)
        elif not entry.key:
            record = self._repeat(sighting, place)
        olds = [old for old in olds if old is not record]
        if record and not olds:
            return record, pb.OUTCOME_DUPLICATE, f"memory {record.id} has the same text"
        later = [] if record else [r for r in olds if records.last_occurred(r) > sighting.occurred]
        record = record or self._create(sighting)
        if not olds:
            return record, pb.OUTCOME_STORED, "no live memory has this key"
        for old in olds:
            if old not in later:
                links.replace(draft, old, record, sighting.occurred)
        if later:
            links.backdate(draft, record, later[0])
            reason = f"it occurred before memory {later[0].id}, so it went straight into history"
            return record, pb.OUTCOME_REPLACED, reason
        how = "supersedes" if entry.supersedes else "has the key of"
        return record, pb.OUTCOME_REPLACED, f"it {how} memory {olds[0].id}, which is now history"

    def _judged(self, sighting: Sighting) -> Placed:
        draft, text = self._draft, sighting.entry.text
        near = self._neighbours.of(draft.view, text, self._written)
        neighbours = [_neighbour(r, near[r.id], sighting) for r in draft.live(near)]
        verdict = self._judge.review(text, neighbours, use_model=not draft.locked)
        placed = self._follow(verdict, sighting)
        for rival in draft.live(verdict.conflicts):
            if rival is not placed[0]:
                links.link_conflict(draft, placed[0], rival)
        return placed

    def _follow(self, verdict: Verdict, sighting: Sighting) -> Placed:
        draft, reason = self._draft, verdict.reason
        record = draft.get(verdict.match) if verdict.match else None
        if record is None or verdict.relation is Relation.NEW:
            reason = "keep_separate was set" if sighting.entry.keep_separate else reason
        elif verdict.relation is Relation.RICHER:
            outlived = sighting.expires < sightings.expiry(record)
            if not outlived and sighting.entry.pinned >= record.pinned:
                sightings.enrich(record, sighting, draft.now)
                self._put_text(record)
                return record, pb.OUTCOME_MERGED, reason
            reason = f"it says more than memory {record.id}, but has a shorter life"
        elif verdict.relation is Relation.CONTAINED and _outlasts(sighting, record):
            reason = f"memory {record.id} says this and more, but expires sooner"
        else:
            same = verdict.relation is Relation.SAME
            meaning = record.wordings[0].meaning if same else sightings.new_meaning(record)
            sightings.add(record, sighting, meaning, draft.now)
            draft.put(record)
            return record, pb.OUTCOME_DUPLICATE, reason
        return self._create(sighting), pb.OUTCOME_STORED, reason

    def _entail(self, premise: str, hypothesis: str) -> Scores | None:
        """The model's view, if it loads within what is left of this request's patience."""
        self._call.check()
        model, started = self._core.entailment, time.monotonic()
        ready = model.wait(self._patience)
        self._patience = max(self._patience - (time.monotonic() - started), 0)
        return model.score(premise, hypothesis) if ready else None


def _declares(entry: pb.Entry) -> bool:
    return bool(entry.key or entry.supersedes)


def _is_verbatim(record: Record, sighting: Sighting) -> bool:
    entry = sighting.entry
    return (
        records.text_of(record) == entry.text
        and record.level == LEVEL_FULL
        and record.key == entry.key
        and record.metadata == entry.metadata
        and sightings.has_room(record, sighting)
    )


def _outlasts(sighting: Sighting, record: Record) -> bool:
    """Whether a lesser wording would keep alive the details that were meant to expire."""
    return sighting.expires > sightings.expiry(record)


def _after(sighting: Sighting, olds: list[Record]) -> Sighting:
    """An undated write follows all that has been written, even by a clock that runs ahead."""
    times = [(records.last_occurred(old), old.referenced_us) for old in olds]
    written = [last for last, told in times if last <= told + records.SECOND]
    occurred = max([sighting.occurred, *written])
    return Sighting(sighting.entry, sighting.session_id, occurred, sighting.expires)


def _neighbour(record: Record, cosine: float, sighting: Sighting) -> Neighbour:
    entry = sighting.entry
    mergeable = (
        not (entry.keep_separate or record.key)
        and record.level == LEVEL_FULL
        and record.metadata == entry.metadata
        and sightings.has_room(record, sighting)
    )
    origin = min(record.wordings, key=lambda wording: wording.meaning).text
    text = records.text_of(record)
    return Neighbour(record.id, text, cosine, mergeable, origin or text)
