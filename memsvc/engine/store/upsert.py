"""Stores an entry with a key or `supersedes`, which no model judges."""

import dataclasses

from memsvc.api import records
from memsvc.engine.records import links, sightings
from memsvc.engine.records.sightings import Sighting
from memsvc.engine.store.write_batch import Placed, Placing, repeated
from memsvc.engine.txn.write_txn import Draft
from memsvc.v1.memory_pb2 import OUTCOME_REPLACED, OUTCOME_STORED, Entry
from memsvc.v1.record_pb2 import LEVEL_FULL, Record


def declares(entry: Entry) -> bool:
    return bool(entry.key or entry.supersedes)


def place(placing: Placing, sighting: Sighting, prefix: str) -> Placed:
    """`prefix` names the entry in an error, as `entries[3].`."""
    draft, entry = placing.draft, sighting.entry
    olds = links.superseded(draft, prefix + "supersedes", entry.supersedes)
    if entry.key and (holder := draft.holder(entry.key)) and holder.id not in entry.supersedes:
        olds.insert(0, holder)
    if not entry.HasField("occurred_at"):
        sighting = _after(sighting, olds)

    record = next((old for old in olds if _repeats(draft, sighting, old)), None)
    if record:
        sightings.add(record, sighting, record.wordings[0].meaning, draft.now)
        draft.put(record)
    elif not entry.key:
        record = placing.repeat(sighting)
    olds = [old for old in olds if old is not record]
    if record and not olds:
        return repeated(record)
    later = [] if record else [r for r in olds if records.last_occurred(r) > sighting.occurred]
    record = record or placing.create(sighting)
    if not olds:
        return Placed(record, OUTCOME_STORED, "no live memory has this key")
    for old in olds:
        if old not in later:
            links.replace(draft, old, record, sighting.occurred)
    if later:
        return _backdate(placing, record, later[0])
    how = "supersedes" if entry.supersedes else "has the key of"
    return Placed(record, OUTCOME_REPLACED, f"it {how} memory {olds[0].id}, which is now history")


def _backdate(placing: Placing, record: Record, live: Record) -> Placed:
    draft, occurred = placing.draft, records.first_occurred(record)
    values = [live, *draft.fetch(live.history)] if record.key else []
    for value in values:
        # A value that was seen both before and after this one did not hold all along.
        if value.key == record.key and (earlier := sightings.take_until(value, occurred)):
            draft.put(value)
            placing.put_text(earlier)
            links.backdate(draft, earlier, live)
            break
    links.backdate(draft, record, live)
    if draft.get(record.id):
        reason = f"it occurred before memory {live.id}, so it went straight into history"
    else:
        reason = f"it occurred before all of memory {live.id}'s history, which is full: not kept"
    return Placed(record, OUTCOME_REPLACED, reason)


def _repeats(draft: Draft, sighting: Sighting, record: Record) -> bool:
    entry = sighting.entry
    return (
        records.text_of(record) == entry.text
        and record.level == LEVEL_FULL
        and record.key == entry.key
        and record.metadata == entry.metadata
        and sightings.has_room(record, sighting)
        and not _is_from_another_time(draft, sighting, record)
    )


def _is_from_another_time(draft: Draft, sighting: Sighting, record: Record) -> bool:
    """Whether the key had another value between the sighting and the record."""
    if not sighting.entry.HasField("occurred_at"):
        return False
    return sighting.occurred < records.first_occurred(record) and any(
        old.key == record.key and old.replaced_us > sighting.occurred
        for old in draft.fetch(record.history)
    )


def _after(sighting: Sighting, olds: list[Record]) -> Sighting:
    """An undated write follows all that has been written, even by a clock that runs ahead."""
    times = [(records.last_occurred(old), old.referenced_us) for old in olds]
    written = [last for last, told in times if last <= told + records.SECOND]
    return dataclasses.replace(sighting, occurred=max([sighting.occurred, *written]))
