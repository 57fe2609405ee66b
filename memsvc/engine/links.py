"""The links between records: which replaced which, and which contradict each other."""

from collections.abc import Sequence

from memsvc import records
from memsvc.engine.draft import Draft
from memsvc.errors import FailedPrecondition, NotFound
from memsvc.v1.record_pb2 import Record

HISTORY = 32  # replaced records behind a live one; older ones go
CONFLICTS = 8  # links of one record; older ones go


def superseded(draft: Draft, field: str, ids: Sequence[str]) -> list[Record]:
    """The live memories that a `supersedes` field names."""
    found = {record.id: record for record in draft.fetch(ids)}
    for place, memory_id in enumerate(ids):
        record = found.get(memory_id)
        if record is None or records.is_expired(record, draft.now):
            raise NotFound(f"{field}[{place}]: no memory in this namespace has that id")
        if record.replaced_by:
            raise FailedPrecondition(
                f"{field}[{place}]: was already replaced by {record.replaced_by}; name that one"
            )
    return list(found.values())


def replace(draft: Draft, old: Record, new: Record, at: int) -> None:
    """Move `old`, with its history, into the history of `new`."""
    inherited = [old.id, *old.history]
    _retire(draft, old, new.id, at)
    _set_history(draft, new, [*inherited, *new.history])


def backdate(draft: Draft, old: Record, live: Record) -> None:
    """Put a new record that occurred before `live` at its place in that one's history."""
    occurred = records.first_occurred(old)
    history = draft.fetch(live.history)
    later = [record for record in history if records.first_occurred(record) > occurred]
    successor = min([*later, live], key=records.first_occurred)
    until = records.first_occurred(successor)
    until = until if until > occurred else records.last_occurred(successor)
    for record in history:
        if (
            record.key == old.key
            and records.first_occurred(record) <= occurred < record.replaced_us
        ):
            _retire(draft, record, old.id, occurred)
    inherited = [old.id, *old.history]
    _retire(draft, old, successor.id, until)
    _set_history(draft, live, [*(r.id for r in later), *inherited, *live.history])


def revive(draft: Draft, history: Sequence[str]) -> None:
    """Bring back what a removed memory had replaced, as if it had never been written."""
    left = {record.id: record for record in draft.fetch(history)}
    revived = []
    for record in left.values():
        if record.replaced_by not in left and not (record.key and draft.holder(record.key)):
            record.replaced_by, record.replaced_us = "", 0
            draft.put(record)
            revived.append(record)
    if revived:
        _set_history(draft, revived[0], [r.id for r in left.values() if r.replaced_by])


def link_conflict(draft: Draft, one: Record, other: Record) -> None:
    for record, rival in ((one, other), (other, one)):
        if rival.id not in record.conflicts_with:
            record.conflicts_with.append(rival.id)
            del record.conflicts_with[:-CONFLICTS]
            draft.put(record)


def unlink_conflicts(draft: Draft, record: Record) -> None:
    for rival in draft.fetch(record.conflicts_with):
        if record.id in rival.conflicts_with:
            rival.conflicts_with.remove(record.id)
            draft.put(rival)
    del record.conflicts_with[:]


def _retire(draft: Draft, record: Record, by: str, at: int) -> None:
    unlink_conflicts(draft, record)
    record.replaced_by, record.replaced_us, record.referenced_us = by, at, draft.now
    del record.history[:]
    draft.put(record)


def _set_history(draft: Draft, record: Record, ids: list[str]) -> None:
    ids = list(dict.fromkeys(ids))
    record.history[:] = ids[:HISTORY]
    draft.put(record)
    for oldest in ids[HISTORY:]:
        draft.remove(oldest)
