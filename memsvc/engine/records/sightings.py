"""Adds sightings (who said a memory, when, in which words) to a record, and removes them."""

from collections.abc import Callable, Iterable, MutableSequence
from dataclasses import dataclass
from functools import cached_property

from memsvc.api import limits, records
from memsvc.api.records import FORMAT, GIVEN, IMPORT_SESSION, NEVER, Authority, expiry
from memsvc.capture.classifier import Label
from memsvc.decay import levels
from memsvc.engine.txn.write_txn import new_id
from memsvc.index.documents import wording_facet
from memsvc.text.content_hash import text_hash, wording_hash
from memsvc.v1.memory_pb2 import Entry
from memsvc.v1.record_pb2 import KIND_UNSPECIFIED, LEVEL_FULL, Record, Witness, Wording


@dataclass(frozen=True)
class IncomingWrite:
    """An entry of a Store, with its session and its times filled in."""

    entry: Entry
    session_id: str
    occurred: int
    expires: int  # or NEVER
    authority: Authority = Authority.STORED
    label: Label | None = None
    turn_id: str = ""  # for a statement: the id of the turn that it was taken from
    by_participant: bool = False  # a person other than the user said it, as in a group chat

    @cached_property
    def digest(self) -> bytes:
        return text_hash(self.entry.text)

    @cached_property
    def facet(self) -> int:
        return wording_facet(self.digest, self.entry.metadata)

    def outlasts(self, record: Record) -> bool:
        """True if this write expires later than the record.

        A merge would then prolong the record's extra details.
        """
        return self.expires > expiry(record)

    def may_write_into(self, record: Record) -> bool:
        """False if this write is an assistant's and the record is a person's or a caller's."""
        is_assistants = self.authority is Authority.ASSISTANT
        return not is_assistants or records.authority(record) is Authority.ASSISTANT

    def restates(self, record: Record) -> bool:
        """Whether a person said this write after the record was last said, and it seemed to last.

        The caller has already matched the two texts.
        """
        is_statement = self.authority is Authority.PERSON and self.label is not None
        return is_statement and self.occurred > records.last_occurred(record)

    def sighting(self) -> Witness:
        return Witness(
            source=self.entry.source,
            session_id=self.session_id,
            first_us=self.occurred,
            last_us=self.occurred,
            count=1,
            tags=dict.fromkeys(self.entry.tags),
            pinned=self.entry.pinned,
            synced=self.entry.synced,
            kind=self.entry.kind,
            captured=self.authority < Authority.STORED,
            by_assistant=self.authority is Authority.ASSISTANT,
            by_participant=self.by_participant,
            turn_ids=[self.turn_id] if self.turn_id else [],
        )


def new_record(write: IncomingWrite, now: int) -> Record:
    entry, sighting = write.entry, write.sighting()
    # A record's `session_id` makes it a neighbour of the writes before and after it, which ranking
    # uses as context. Statements and the lines of an imported file are no dialogue, so they get
    # none.
    is_in_order = not (write.turn_id or write.session_id.startswith(IMPORT_SESSION))
    record = Record(
        id=new_id(),
        wordings=[Wording(text=entry.text, witnesses=[sighting])],
        key=entry.key,
        tags=sighting.tags,
        metadata=entry.metadata,
        level=LEVEL_FULL,
        pinned=entry.pinned,
        recorded_us=now,
        referenced_us=now,
        expires_us=None if write.expires == NEVER else write.expires,
        session_id=write.session_id if is_in_order else "",
        keep_separate=entry.keep_separate and not entry.key,
        format=FORMAT,
    )
    take_label(record, write.label)
    return record


def take_label(record: Record, label: Label | None) -> None:
    """Give the record the label's kind and confidence, unless its own confidence is higher."""
    if label and label.confidence >= record.confidence:
        record.kind, record.confidence = label


def has_room(record: Record, write: IncomingWrite) -> bool:
    """True if the record stays within its limits (tags, wordings, bytes...) with this write."""
    entry = write.entry
    if entry.tags and len({*record.tags, *entry.tags}) > limits.TAGS:
        return False
    wording = next((w for w in record.wordings if records.words_of(w) == entry.text), None)
    if wording is None and len(record.wordings) >= limits.WORDINGS:
        return False
    known = _find(wording, entry.source, write.session_id) if wording else None
    if known and write.turn_id and len(known.turn_ids) >= limits.STATEMENT_LINKS:
        return False
    if known and set(entry.tags) <= set(known.tags):
        return True
    added = 0 if wording else len(entry.text.encode())
    seen = 0 if known else sum(len(each.witnesses) for each in record.wordings)
    return seen < limits.SIGHTINGS and record.ByteSize() + added <= limits.RECORD_BYTES


def add(
    record: Record, write: IncomingWrite, meaning: int, now: int, *, probable: bool = False
) -> None:
    """Add the write to the record in place, as a sighting. The caller must write the record.

    The record also gains the write's tags, its pin and any later expiry. If the text is new to the
    record, it becomes a wording: `meaning` is the number that it shares with the wordings that say
    the same, and `probable` says that it is only a probable repeat. If a caller had set the
    record's kind to `none` and a person now states it again, it gets the kind of the new statement.
    """
    entry = write.entry
    if records.is_dismissed(record) and write.restates(record):
        record.kind, record.confidence = KIND_UNSPECIFIED, 0
    wording = next((each for each in record.wordings if each.text == entry.text), None)
    if wording is None:
        if write.digest not in map(wording_hash, record.wordings):
            record.merged_us = now
        wording = record.wordings.add(text=entry.text, meaning=meaning, probable=probable)
    sighting = write.sighting()
    # If Update pinned the record, no sighting carries the pin. Keep it so, or forgetting this
    # sighting would unpin the record.
    if record.pinned and not _is_pinned(records.all_sightings(record)):
        sighting.pinned = False
    add_sighting(wording, sighting)
    _extend(record.tags, entry.tags)
    show_highest_authority(record)
    if records.text_of(record) == entry.text or not probable or not record.kind:
        take_label(record, write.label)
    record.pinned |= entry.pinned
    if write.expires == NEVER:
        record.ClearField("expires_us")
    elif write.expires > expiry(record):
        record.expires_us = write.expires
    record.referenced_us = max(record.referenced_us, now)
    record.uses = min(record.uses + 1, limits.INT32_MAX)


def add_sighting(wording: Wording, sighting: Witness) -> None:
    """Append the sighting to the wording, or merge it into one of the same source and session."""
    if known := _find(wording, sighting.source, sighting.session_id):
        known.first_us = min(known.first_us, sighting.first_us)
        known.last_us = max(known.last_us, sighting.last_us)
        known.count = min(known.count + sighting.count, limits.INT32_MAX)
        known.pinned |= sighting.pinned
        known.synced |= sighting.synced
        known.kind = sighting.kind or known.kind
        known.is_edit &= sighting.is_edit
        known.captured &= sighting.captured
        known.by_assistant &= sighting.by_assistant
        known.by_participant &= sighting.by_participant
        _extend(known.tags, sighting.tags)
        _extend(known.turn_ids, sighting.turn_ids)
    else:
        wording.witnesses.append(sighting)


def new_meaning(record: Record) -> int:
    """A `Wording.meaning` number that none of the record's wordings uses yet."""
    return max(wording.meaning for wording in record.wordings) + 1


def enrich(record: Record, write: IncomingWrite, now: int, *, probable: bool) -> None:
    """Make the write's text, which says more than the record, the record's shown wording.

    With `probable`, the new text may lack something, so the earlier wordings are marked to be shown
    in brackets after it.
    """
    record.wordings[0].enriched_us = write.occurred
    for wording in record.wordings:
        wording.probable |= probable
    if all(each.text != write.entry.text for each in record.wordings):
        record.wordings.add(text=write.entry.text, meaning=new_meaning(record))
        record.merged_us = now
    record.wordings.sort(key=lambda wording: wording.text != write.entry.text)
    add(record, write, record.wordings[0].meaning, now)


def show_highest_authority(record: Record) -> None:
    """Make the wording from the most trusted author the record's shown wording, in place.

    A caller is trusted above a person in a conversation, and a person above an assistant. The
    wording that was shown before now appears in brackets, unless it certainly means the same. The
    record must not be faded.
    """
    best = max(filter(records.has_words, record.wordings), key=records.wording_authority)
    if best.meaning != record.wordings[0].meaning:
        for wording in record.wordings:
            wording.probable = wording.meaning != best.meaning
    if best.text != records.text_of(record):
        best.ClearField("enriched_us")
    best.witnesses.sort(key=records.sighting_authority, reverse=True)
    shown = best.text
    record.wordings.sort(key=lambda wording: wording.text != shown)


def without(record: Record, goes: Callable[[Wording, Witness], bool]) -> list[Record]:
    """The records that remain when the sightings for which `goes` is true are removed.

    Wordings, tags and a pin that only those sightings supplied are removed too. The result is
    usually one record, with the same id, and is empty if no text remains. If the removed wording
    had absorbed several others ("A and B" absorbed "A" and "B"), those become separate records, of
    which the first keeps the id.
    """
    left = [
        _with_sightings(wording, kept)
        for wording in record.wordings
        if (kept := [sighting for sighting in wording.witnesses if not goes(wording, sighting)])
    ]
    if not any(map(records.has_words, left)):
        return []
    # Wordings that were once the shown one stay in one record, since each includes the one before.
    # A replaced record is never split, since it is a single entry of a history.
    once_shown = [record.wordings[0], *(w for w in record.wordings if w.HasField("enriched_us"))]
    rank = {wording.meaning: place for place, wording in enumerate(once_shown)}
    left.sort(
        key=lambda wording: (not records.has_words(wording), rank.get(wording.meaning, len(rank)))
    )
    best = left[0].meaning
    groups: dict[int, list[Wording]] = {}
    for wording in left:
        held = rank.get(best) == 0 or wording.meaning in rank or not records.has_words(wording)
        groups.setdefault(best if held or record.replaced_by else wording.meaning, []).append(
            wording
        )
    first, *others = groups.values()
    return [_part(record, first, record.id), *(_part(record, each, new_id()) for each in others)]


def apart(record: Record, wording: Wording) -> Record:
    """A new record that has only this wording of `record`, and a new id."""
    return _part(record, [wording], new_id())


def take_until(record: Record, moment: int) -> Record | None:
    """Move the sightings up to `moment` out of the record, and return them as a new record.

    Returns None, and changes nothing, unless the record has a single wording that was sighted both
    up to `moment` and after it.
    """
    spans = records.first_occurred(record) <= moment < records.last_occurred(record)
    if not spans or len(record.wordings) > 1:
        return None
    wording = record.wordings[0]
    earlier, later = _with_sightings(wording, []), []
    for sighting in wording.witnesses:
        if sighting.first_us <= moment:
            earlier.witnesses.append(sighting)
        # The sighting spans `moment`. Only its first and last times are known, so count one write
        # as earlier and the rest as later.
        if sighting.first_us <= moment < sighting.last_us:
            earlier.witnesses[-1].last_us, earlier.witnesses[-1].count = sighting.first_us, 1
            sighting.first_us, sighting.count = sighting.last_us, max(sighting.count - 1, 1)
        if sighting.first_us > moment:
            later.append(sighting)
    part = apart(record, earlier)
    part.key = record.key
    record.CopyFrom(_part(record, [_with_sightings(wording, later)], record.id))
    return part


def withdraw_labels(record: Record, before: Record) -> None:
    """Remove the tags, pin, kind and session that came only from sightings the record has lost.

    `before` is the record as it was with those sightings.
    """
    had, has = records.all_sightings(before), records.all_sightings(record)
    lost = {tag for each in had for tag in each.tags} - {tag for each in has for tag in each.tags}
    record.tags[:] = [tag for tag in before.tags if tag not in lost]
    record.pinned = before.pinned and (_is_pinned(has) or not _is_pinned(had))
    gave, give = ([each.kind for each in seen if each.kind] for seen in (had, has))
    if record.kind in gave and record.kind not in give and not record.relabelled:
        record.kind, record.confidence = (give[-1], GIVEN) if give else (KIND_UNSPECIFIED, 0)
    if all(sighting.session_id != record.session_id for sighting in has):
        record.session_id = ""


def _is_pinned(seen: list[Witness]) -> bool:
    return any(sighting.pinned for sighting in seen)


def _part(record: Record, wordings: list[Wording], memory_id: str) -> Record:
    """A copy of the record with only these wordings. With a new id it has no links or history."""
    part = Record()
    part.CopyFrom(record)
    del part.wordings[:]
    part.wordings.extend(wordings)
    part.wordings[0].ClearField("enriched_us")
    part.wordings[0].probable = False
    if not part.wordings[0].text:  # in a faded record, only the shown wording has `text`
        levels.restore(part)
    if memory_id != record.id:
        part.id, part.changes = memory_id, 0
        del part.history[:], part.edits[:], part.distinct_from[:]
        del part.conflicts_with[:], part.covers[:], part.covered_by[:], part.answer_ids[:]
        del part.probably_covers[:]
        part.restatements = 0
        part.ClearField("key")
    withdraw_labels(part, record)
    return part


def _with_sightings(wording: Wording, seen: list[Witness]) -> Wording:
    copy = Wording()
    copy.CopyFrom(wording)
    del copy.witnesses[:]
    copy.witnesses.extend(seen)
    return copy


def _find(wording: Wording, source: str, session_id: str) -> Witness | None:
    known = (w for w in wording.witnesses if w.session_id == session_id and w.source == source)
    return next(known, None)


def _extend(tags: MutableSequence[str], more: Iterable[str]) -> None:
    tags.extend([tag for tag in dict.fromkeys(more) if tag not in tags])
