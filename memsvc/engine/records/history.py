"""The history of a memory: which records it replaced, and how they come back."""

from collections.abc import Mapping, Sequence

from memsvc.api import limits, records
from memsvc.engine.records import links
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import FailedPrecondition, NotFound
from memsvc.v1.record_pb2 import Record


def current(txn: WriteTxn, memory_id: str) -> Record:
    """The live memory that an Update or a Split names."""
    record = txn.get(memory_id)
    if record is None or records.is_expired(record, txn.now):
        raise NotFound("no memory in this namespace has that id")
    if record.replaced_by:
        raise FailedPrecondition(f"id: was replaced by {record.replaced_by}; change that one")
    return record


def superseded(txn: WriteTxn, field: str, ids: Sequence[str]) -> list[Record]:
    """The live memories that a `supersedes` field names."""
    found = {record.id: record for record in txn.fetch(ids)}
    for place, memory_id in enumerate(ids):
        record = found.get(memory_id)
        if record is None or records.is_expired(record, txn.now):
            raise NotFound(f"{field}[{place}]: no memory in this namespace has that id")
        if record.replaced_by:
            raise FailedPrecondition(
                f"{field}[{place}]: was already replaced by {record.replaced_by}; name that one"
            )
    return list(found.values())


def replace(txn: WriteTxn, old: Record, new: Record, at: int) -> None:
    """Move `old`, with its history, into the history of `new`."""
    history = [old.id, *new.history, *old.history]
    covered = txn.live(old.covers)
    _retire(txn, old, new.id, at)
    _set_history(txn, new, history)
    for record in covered:  # recall hid them behind it, so the caller could not name them
        links.link_conflict(txn, record, new)


def inherit_labels(record: Record, old: Record) -> None:
    """Give a record the pin and the tags of one that it supersedes."""
    record.pinned |= old.pinned
    record.tags[:] = list(dict.fromkeys([*record.tags, *old.tags]))[: limits.TAGS]


def backdate(txn: WriteTxn, old: Record, live: Record) -> None:
    """Put a new record that occurred before `live` at its place in that one's history."""
    occurred = records.first_occurred(old)
    history = txn.fetch(live.history)
    later = [record for record in history if records.first_occurred(record) > occurred]
    successor = min([*later, live], key=records.first_occurred)
    until = records.first_occurred(successor)
    until = until if until > occurred else records.last_occurred(successor)
    for record in history:
        if (
            record.key == old.key
            and records.first_occurred(record) <= occurred < record.replaced_us
        ):
            _retire(txn, record, old.id, occurred)
    inherited = [old.id, *old.history]
    _retire(txn, old, successor.id, until)
    _set_history(txn, live, [*(r.id for r in later), *inherited, *live.history])


def reinstate(txn: WriteTxn, heir: Record, field: str, ids: Sequence[str]) -> None:
    """Make these live again, each with the part of the history that it had replaced."""
    for place, memory_id in enumerate(ids):
        record = txn.get(memory_id)
        if record is None or records.is_expired(record, txn.now) or memory_id not in heir.history:
            raise NotFound(f"{field}[{place}]: is not in this memory's history; Get shows it")
        if record.key and txn.holder(record.key):
            record.key = ""
        record.replaced_by, record.replaced_us, record.referenced_us = "", 0, txn.now
        held = txn.fetch(heir.history)
        own = [each.id for each in held if each is not record and _heir(txn, each, {}) is record]
        _set_history(txn, record, own)
        _set_history(txn, heir, [each.id for each in held if each.id not in (memory_id, *own)])
        txn.mark_reviewed(record, False)
        links.keep_apart(txn, heir, record)


def close_gaps(txn: WriteTxn, gone: Mapping[str, Record]) -> None:
    """Mend the histories that these removed records were part of, or led.

    What a removed live memory had replaced comes back, as if that one had never been written.
    """
    heirs = {heir.id: heir for record in gone.values() if (heir := _heir(txn, record, gone))}
    for heir in heirs.values():
        left = txn.fetch(heir.history)
        for record in left:
            for _ in range(limits.HISTORY):  # imported links may run in a circle
                if not (between := gone.get(record.replaced_by)) or not between.replaced_by:
                    break
                record.replaced_by = between.replaced_by
                txn.put(record)
        if heir.id in gone:
            _revive(txn, left)
        else:
            _set_history(txn, heir, [record.id for record in left])


def _heir(txn: WriteTxn, record: Record, gone: Mapping[str, Record]) -> Record | None:
    """The end of its chain of replacements, which holds the history."""
    for _ in range(limits.HISTORY + 1):
        if not record.replaced_by:
            return record
        if (successor := gone.get(record.replaced_by) or txn.get(record.replaced_by)) is None:
            break
        record = successor
    return None


def _revive(txn: WriteTxn, history: list[Record]) -> None:
    ids = {record.id for record in history}
    revived: dict[str, list[str]] = {}  # each with its own history
    for record in history:
        if record.replaced_by not in ids and not (record.key and txn.holder(record.key)):
            record.replaced_by, record.replaced_us = "", 0
            txn.put(record)
            txn.mark_reviewed(record, False)
            revived[record.id] = []
    for record in history:
        if record.replaced_by and revived:
            heir = _heir(txn, record, {})
            owner = heir.id if heir and heir.id in revived else next(iter(revived))
            revived[owner].append(record.id)
    for record in txn.fetch(revived):
        _set_history(txn, record, revived[record.id])


def _retire(txn: WriteTxn, record: Record, by: str, at: int) -> None:
    links.unlink(txn, record)
    record.replaced_by, record.replaced_us, record.referenced_us = by, at, txn.now
    del record.history[:]
    txn.put(record)


def _set_history(txn: WriteTxn, record: Record, ids: list[str]) -> None:
    ids = list(dict.fromkeys(ids))
    record.history[:] = ids[: limits.HISTORY]
    txn.put(record)
    for oldest in txn.fetch(ids[limits.HISTORY :]):
        links.remove(txn, oldest)
