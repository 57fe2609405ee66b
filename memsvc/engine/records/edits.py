"""Overwrites a record's text for Update, and removes old and new texts for Forget.

An edit is an earlier text of the record that Update overwrote, kept with its sightings. If the text
that overwrote it is forgotten, the record reverts to the edit.
"""

from collections.abc import Callable, Iterable

from memsvc.api import limits, records
from memsvc.decay import levels
from memsvc.engine.records import sightings
from memsvc.v1.record_pb2 import Edit, Record, Witness, Wording


def overwrite(record: Record, text: str, source: str, now: int) -> None:
    """Replace the record's text with a correction, and keep its old wordings in `edits`.

    The correction is a new sighting by `source`, with the times of the text that it corrects. A
    later write of an old wording no longer merges into the record.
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
        elif edits:  # fading erased its text, but filters and Forget need its sightings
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
    """Return the records that remain when the sightings for which `goes` is true are removed.

    This is `sightings.without`, extended to the sightings of the record's edits. If no current
    wording remains, the record reverts to its latest remaining edit. A correction that names no
    source is removed along with the text that it corrected.
    """
    left, lost_previous = [], False
    for edit in reversed(record.edits):
        if not (lost_previous and _is_anonymous(edit)):
            kept = _without(edit, goes)
            if kept.witnesses:
                left.append(kept)
            lost_previous = bool(edit.witnesses) and not kept.witnesses
    parts = sightings.without(
        record,
        lambda _, sighting: (
            goes(sighting) or (lost_previous and records.is_anonymous_edit(sighting))
        ),
    )
    if not parts and left:
        parts = [_reverted(record, left.pop())]
    for part in parts[:1]:
        del part.edits[:]
        part.edits.extend(reversed(left))
        sightings.withdraw_labels(part, record)
    return parts


def without_texts(record: Record, goes: Callable[[str], bool]) -> list[Record]:
    """Return the records that remain when the texts for which `goes` is true are removed.

    Both wordings and edits are tested. If no wording remains, the record reverts to its latest
    remaining edit. The tags and the pin that came with a removed edit stay, since the text that
    overwrote it inherited them.
    """
    left = [edit for edit in record.edits if not goes(edit.text)]
    parts = sightings.without(record, lambda wording, _: goes(records.words_of(wording)))
    if not parts and left:
        parts = [_reverted(record, left.pop(0))]
    for part in parts[:1]:
        del part.edits[:]
        part.edits.extend(left)
    return parts


def _authors_of(seen: Iterable[Witness]) -> set[tuple[str, str]]:
    """The (source, session) pairs of these sightings, by which Forget can select them."""
    return {(each.source, each.session_id) for each in seen} - {("", "")}


def _most_dispensable(record: Record) -> int:
    """The index of the edit to drop when a record has too many.

    That is the oldest edit whose authors all wrote a later text too, so that Forget by source or
    session still finds the record. If there is none, it is the oldest edit.
    """
    authors = [
        _authors_of(seen)
        for seen in (record.wordings[0].witnesses, *(edit.witnesses for edit in record.edits))
    ]
    for at in range(len(record.edits), 0, -1):
        # Keep an edit that an anonymous correction follows: forgetting the edit's author must
        # remove that correction too.
        is_corrected = bool(authors[at]) and not authors[at - 1]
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
    """The edit without the sightings for which `goes` is true; an empty Edit if none remains.

    An edit of format 1 has no sightings, so it always comes back empty.
    """
    kept = [sighting for sighting in edit.witnesses if not goes(sighting)]
    return _edit(Wording(text=edit.text, witnesses=kept), edit.edited_us) if kept else Edit()


def _reverted(record: Record, edit: Edit) -> Record:
    reverted = Record()
    reverted.CopyFrom(record)
    del reverted.wordings[:]
    at = edit.occurred_us
    of_format_1 = Witness(source=edit.source, first_us=at, last_us=at, count=1)
    reverted.wordings.add(text=edit.text, witnesses=edit.witnesses or [of_format_1])
    levels.restore(reverted)
    return reverted
