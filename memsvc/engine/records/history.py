"""The history of a memory: the records that it replaced, and how to make them live again."""

from collections.abc import Mapping, Sequence

from memsvc.api import limits, records
from memsvc.engine.records import links
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import FailedPrecondition, NotFound
from memsvc.v1.record_pb2 import Record


def current(txn: WriteTxn, memory_id: str) -> Record:
    """Return the live record with this id. Raises if it is missing, expired or replaced."""
    record = txn.get(memory_id)
    if record is None or records.is_expired(record, txn.now):
        raise NotFound("no memory in this namespace has that id")
    if record.replaced_by:
        raise FailedPrecondition(f"id: was replaced by {record.replaced_by}; change that one")
    return record


def superseded(txn: WriteTxn, field: str, ids: Sequence[str]) -> list[Record]:
    """The live records that a `supersedes` field names. Raises if any of them is not live."""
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
    """Mark `old` as replaced by `new` at time `at`, and write both records.

    `old` and its history become part of the history of `new`.
    """
    history = [old.id, *new.history, *old.history]
    covered = txn.live(old.covers)
    _retire(txn, old, new.id, at)
    _set_history(txn, new, history)
    # The caller could not name the repeats that recall hid behind `old`, so mark them as in
    # conflict with the new value.
    for record in covered:
        links.link_conflict(txn, record, new)


def inherit_labels(record: Record, old: Record) -> None:
    """Give `record` the pin and the tags of `old`, which it supersedes."""
    record.pinned |= old.pinned
    record.tags[:] = list(dict.fromkeys([*record.tags, *old.tags]))[: limits.TAGS]


def backdate(txn: WriteTxn, old: Record, live: Record) -> None:
    """Write `old` into the history of the record `live`, at the place that its date gives it.

    This is for a value that arrives late: it occurred before `live`, so it must not replace it. The
    value that was current at that date is marked as replaced by `old`.
    """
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
    """Take the records with these ids out of the history of `heir`, and make them live again.

    Each takes along the older records that it had replaced. `field` names the request field in an
    error.
    """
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
    """Repair the histories that the deleted records in `gone` belonged to.

    If A was replaced by B and B by C, deleting B leaves A replaced by C. Deleting C, the live
    record, makes B live again.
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
    """Follow `replaced_by` from the record to the newest record, which holds the history.

    The chain may pass through the deleted records in `gone`. Returns None if it is broken.
    """
    for _ in range(limits.HISTORY + 1):
        if not record.replaced_by:
            return record
        if (successor := gone.get(record.replaced_by) or txn.get(record.replaced_by)) is None:
            break
        record = successor
    return None


def _revive(txn: WriteTxn, history: list[Record]) -> None:
    """Make the newest records of a history live again, after its live record was deleted."""
    ids = {record.id for record in history}
    revived: dict[str, list[str]] = {}  # id of a revived record -> the ids in its history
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
