"""Edits: overwriting the words of a record, and going back when their source is forgotten."""

from collections.abc import Callable, Iterable

from memsvc.api import limits, records
from memsvc.decay import levels
from memsvc.engine.records import sightings
from memsvc.v1.record_pb2 import Edit, Record, Witness, Wording


def overwrite(record: Record, text: str, source: str, now: int) -> None:
    """A correction is a sighting of its own, and keeps the times of what it corrects.

    The old wordings become edits, so that they absorb no more writes.
    """
    first, last = records.first_occurred(record), records.last_occurred(record)
    levels.restore(record)
    sighting = Witness(
        source=source, first_us=first, last_us=last, count=1, is_edit=True, edited_us=now
    )
    new = Wording(text=text, witnesses=[sighting])
    edits = []
    for wording in record.wordings:
        if wording.text == text:
            for each in wording.witnesses:
                sightings.add_sighting(new, each)
        elif wording.text:
            edits.append(_edit(wording, now))
        elif edits:  # decay has erased its words, but filters and Forget still need its writes
            edits[0].witnesses.extend(wording.witnesses)
    del record.wordings[:]
    record.wordings.append(new)
    for edit in reversed(edits):
        record.edits.insert(0, edit)
    while len(record.edits) > limits.EDITS or (
        len(record.edits) > 1 and record.ByteSize() > limits.RECORD_BYTES
    ):
        del record.edits[_most_dispensable(record)]


def without(record: Record, goes: Callable[[Witness], bool]) -> list[Record]:
    """`sightings.without`, for the edits too. If no words are left, the latest edit's come back.

    A correction that names no source goes with the words that it corrected.
    """
    left, is_uprooted = [], False
    for edit in reversed(record.edits):
        if not (is_uprooted and _is_anonymous(edit)):
            kept = _without(edit, goes)
            left += [kept] if kept.witnesses else []
            is_uprooted = bool(edit.witnesses) and not kept.witnesses
    parts = sightings.without(
        record,
        lambda _, sighting: goes(sighting) or (is_uprooted and records.is_anonymous_edit(sighting)),
    )
    if not parts and left:
        parts = [_reverted(record, left.pop())]
    for part in parts[:1]:
        del part.edits[:]
        part.edits.extend(reversed(left))
        sightings.withdraw_labels(part, record)
    return parts


def _authors_of(seen: Iterable[Witness]) -> set[tuple[str, str]]:
    """The sources and sessions by which Forget can find these writes."""
    return {(each.source, each.session_id) for each in seen} - {("", "")}


def _most_dispensable(record: Record) -> int:
    """The oldest edit whose authors also wrote later words, so that Forget still finds them all."""
    authors = [
        _authors_of(seen)
        for seen in (record.wordings[0].witnesses, *(edit.witnesses for edit in record.edits))
    ]
    for at in range(len(record.edits), 0, -1):
        is_corrected = bool(authors[at]) and not authors[at - 1]  # those words go with its own
        if not is_corrected and authors[at] <= set().union(*authors[:at]):
            return at - 1
    return -1


def _is_anonymous(edit: Edit) -> bool:
    return bool(edit.witnesses) and all(map(records.is_anonymous_edit, edit.witnesses))


def _edit(wording: Wording, now: int) -> Edit:
    return Edit(
        text=wording.text,
        source=wording.witnesses[0].source,
        occurred_us=min(sighting.first_us for sighting in wording.witnesses),
        edited_us=wording.enriched_us if wording.HasField("enriched_us") else now,
        witnesses=wording.witnesses,
    )


def _without(edit: Edit, goes: Callable[[Witness], bool]) -> Edit:
    """One of format 1 is left with no sighting, since who supplied its words is not known."""
    kept = [sighting for sighting in edit.witnesses if not goes(sighting)]
    return _edit(Wording(text=edit.text, witnesses=kept), edit.edited_us) if kept else Edit()


def _reverted(record: Record, edit: Edit) -> Record:
    reverted = Record()
    reverted.CopyFrom(record)
    del reverted.wordings[:]
    reverted.wordings.add(text=edit.text, witnesses=edit.witnesses)
    levels.restore(reverted)
    return reverted
