"""Upserts: an entry with a key or `supersedes` replaces what it names."""

import dataclasses

from memsvc.api import records
from memsvc.engine.records import history, sightings
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.write_batch import Placed, WriteBatch, repeated
from memsvc.v1.memory_pb2 import OUTCOME_REPLACED, OUTCOME_STORED, Entry
from memsvc.v1.record_pb2 import LEVEL_FULL, Record


def declares(entry: Entry) -> bool:
    return bool(entry.key or entry.supersedes)


def place(batch: WriteBatch, write: IncomingWrite, prefix: str) -> Placed:
    """Write an entry that has a key or `supersedes`, and move what it replaces into history.

    `prefix` names the entry in an error, such as `entries[3].`.
    """
    txn, entry = batch.txn, write.entry
    olds = history.superseded(txn, prefix + "supersedes", entry.supersedes)
    if entry.key and (holder := txn.holder(entry.key)) and holder.id not in entry.supersedes:
        olds.insert(0, holder)
    if not entry.HasField("occurred_at"):
        write = _after(write, olds)

    record = next((old for old in olds if _repeats(txn, write, old)), None)
    if record:
        sightings.add(record, write, record.wordings[0].meaning, txn.now)
        txn.put(record)
    elif not entry.key:
        record = batch.repeat(write)
    olds = [old for old in olds if old is not record]
    if record and not olds:
        return repeated(record)
    later = [] if record else [r for r in olds if records.last_occurred(r) > write.occurred]
    record = record or batch.create(write)
    if not olds:
        return Placed(record, OUTCOME_STORED, "no live memory has this key")
    for old in olds:
        if old not in later:
            if old.id in entry.supersedes:
                history.inherit_labels(record, old)
            history.replace(txn, old, record, write.occurred)
    if later:
        return _backdate(batch, record, later[0])
    how = "supersedes" if entry.supersedes else "has the key of"
    return Placed(record, OUTCOME_REPLACED, f"it {how} memory {olds[0].id}, which is now history")


def _backdate(batch: WriteBatch, record: Record, live: Record) -> Placed:
    """Put `record`, which occurred before the `live` value, straight into that value's history."""
    txn, occurred = batch.txn, records.first_occurred(record)
    values = [live, *txn.fetch(live.history)] if record.key else []
    for value in values:
        # A value that was sighted both before and after the new one is split in two around it.
        if value.key == record.key and (earlier := sightings.take_until(value, occurred)):
            txn.put(value)
            batch.put_text(earlier)
            history.backdate(txn, earlier, live)
            break
    history.backdate(txn, record, live)
    if txn.get(record.id):
        reason = f"it occurred before memory {live.id}, so it went straight into history"
    else:
        reason = f"it occurred before all of memory {live.id}'s history, which is full: not kept"
    reason += f"; memory {live.id} stays live"
    if records.last_occurred(live) > txn.now + records.DAY:
        reason += ", because it is dated in the future: if that is a slip, update its occurred_at"
    return Placed(record, OUTCOME_REPLACED, reason, live.id)


def _repeats(txn: WriteTxn, write: IncomingWrite, record: Record) -> bool:
    entry = write.entry
    return (
        records.text_of(record) == entry.text
        and record.level == LEVEL_FULL
        and record.key == entry.key
        and record.metadata == entry.metadata
        and sightings.has_room(record, write)
        and not _is_from_another_time(txn, write, record)
    )


def _is_from_another_time(txn: WriteTxn, write: IncomingWrite, record: Record) -> bool:
    """True if the write is dated before the record, and the key had another value in between.

    The write then tells of an earlier period, and is no repeat of the record even if its text is.
    """
    if not write.entry.HasField("occurred_at"):
        return False
    return write.occurred < records.first_occurred(record) and any(
        old.key == record.key and old.replaced_us > write.occurred
        for old in txn.fetch(record.history)
    )


def _after(write: IncomingWrite, olds: list[Record]) -> IncomingWrite:
    """The undated write, with its time moved up to that of the latest record it replaces.

    Another writer's clock may run ahead, and the write must still count as the newer one. Records
    that were deliberately dated in the future are ignored.
    """
    times = [(records.last_occurred(old), old.referenced_us) for old in olds]
    written = [last for last, told in times if last <= told + records.SECOND]
    return dataclasses.replace(write, occurred=max([write.occurred, *written]))
