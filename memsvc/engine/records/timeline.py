"""The timeline of a memory: its sightings, edits and replacements, with who made each."""

from collections.abc import Iterator

from memsvc.api import limits, records
from memsvc.decay import levels
from memsvc.engine.records.to_proto import Fetch, timestamp
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import LEVEL_FULL, Record, Witness

CHARACTERS = 2000  # the most of each event's text
BYTES = 256 * limits.KIB


def add_timeline(memory: pb.Memory, record: Record, fetch: Fetch, now: int) -> None:
    """Fill `memory.timeline` with the newest events that fit, and count those omitted.

    Events are newest first. At equal times, a record's events precede those of the records that it
    replaced.
    """
    replaced = [old for old in fetch(record.history) if not records.is_expired(old, now)]
    events = [event for each in (record, *replaced) for event in _events(each, fetch)]
    room = BYTES
    for event in sorted(events, key=lambda each: -each.occurred_at.ToMicroseconds()):
        if (room := room - event.ByteSize() - 8) < 0:
            break
        memory.timeline.append(event)
    memory.timeline_omitted = len(events) - len(memory.timeline)


def _events(record: Record, fetch: Fetch) -> Iterator[pb.Event]:
    def event(kind: pb.EventKind, text: str, at: int, by: Witness | None = None) -> pb.Event:
        return pb.Event(
            kind=kind,
            id=record.id,
            text=text[:CHARACTERS],
            shortened=len(text) > CHARACTERS,
            source=by.source if by else "",
            session_id=by.session_id if by else "",
            occurred_at=timestamp(at),
            last_occurred_at=timestamp(at),
            count=1,
        )

    def writes(text: str, sighting: Witness) -> Iterator[pb.Event]:
        if sighting.edited_us:
            yield event(pb.EVENT_KIND_EDITED, text, sighting.edited_us, sighting)
        if not sighting.is_edit:
            # A sighting that began as an edit has the `first_us` of the text it corrected, so only
            # its `last_us` is the time of a real write.
            first = sighting.last_us if sighting.edited_us else sighting.first_us
            said = event(pb.EVENT_KIND_SAID, text, first, sighting)
            said.last_occurred_at.CopyFrom(timestamp(sighting.last_us))
            said.count = sighting.count - 1 if sighting.edited_us else sighting.count
            yield said

    words = [records.words_of(wording) for wording in record.wordings]
    if record.replaced_by:
        successor = next(iter(fetch([record.replaced_by])), None)
        author = _author(successor, record.replaced_us) if successor else None
        yield event(pb.EVENT_KIND_REPLACED, words[0], record.replaced_us, author)
    if record.level != LEVEL_FULL:
        yield event(pb.EVENT_KIND_FADED, records.text_of(record), record.faded_us)
    if levels.is_erased(record):
        words[0] = ""  # only a summary or keywords remain, which nobody said
    for text, wording in zip(words, record.wordings, strict=True):
        for sighting in wording.witnesses:
            yield from writes(text, sighting)
    for later, edit in zip([words[0], *(e.text for e in record.edits)], record.edits, strict=False):
        for sighting in edit.witnesses:
            yield from writes(edit.text, sighting)
        if not edit.witnesses:  # format 1 did not record who edited
            yield event(pb.EVENT_KIND_EDITED, later, edit.edited_us)
            yield event(
                pb.EVENT_KIND_SAID, edit.text, edit.occurred_us, Witness(source=edit.source)
            )


def _author(successor: Record, at: int) -> Witness:
    """The sighting of `successor` nearest to time `at`, which tells who made the replacement."""

    def distance(sighting: Witness) -> int:
        times = [sighting.edited_us] if sighting.is_edit else [sighting.first_us, sighting.last_us]
        return min(abs(time - at) for time in times)

    return min(records.all_sightings(successor), key=distance)
