"""Reversals: the earlier values of the fields that a transaction changes, for Undo."""

from collections.abc import Collection, Iterator
from hashlib import blake2b

from memsvc.api import limits, records
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.v1.record_pb2 import Record, Reversal, UndoToken

TOKEN_BYTES = 512 * limits.KIB
_NAMES = frozenset(Record.DESCRIPTOR.fields_by_name)
FIELDS = _NAMES - {"id", "changes", "window_starts"}
# Recalls and reviews change these, which is no reason to refuse an undo.
_UNWATCHED = {"referenced_us", "uses", "reviewed", "may_fade"}
_LINKS = {"conflicts_with", "covered_by", "covers", "probably_covers", "merged_us"}
_WORDS = {"wordings", "level", "faded_us"}  # each has a meaning only with the others


def token_of(txn: WriteTxn, memory_id: str) -> bytes:
    """For all that the transaction has changed, from this memory outwards. Empty if too large."""
    token = UndoToken(made_us=txn.now, reversals=_reversals(txn, memory_id))
    return token.SerializeToString() if token.ByteSize() <= TOKEN_BYTES else b""


def hash_of(record: Record, fields: Collection[str]) -> bytes:
    watched = _only(record, {"id", "replaced_by", *fields} - _UNWATCHED)
    return blake2b(watched.SerializeToString(deterministic=True), digest_size=16).digest()


def copy_fields(source: Record, target: Record, fields: Collection[str]) -> None:
    for name in fields:
        target.ClearField(name)
    target.MergeFrom(_only(source, fields))


def _reversals(txn: WriteTxn, memory_id: str) -> Iterator[Reversal]:
    """A change spreads only along links, so following those finds every record that it reached."""
    seen, ahead = set[str](), {memory_id}
    while ahead:
        seen |= ahead
        stored, reached = txn.view.records(ahead), set[str]()
        for after in txn.fetch(sorted(ahead)):
            before = stored.get(after.id)
            if fields := _changed(before, after):
                earlier = _only(before or Record(id=after.id), {"id", *fields})
                yield Reversal(
                    before=earlier,
                    fields=sorted(fields),
                    after_hash=hash_of(after, fields),
                    is_new=before is None,
                )
                reached.update(_mentioned(after), _mentioned(before or after))
        ahead = reached - seen


def _changed(before: Record | None, after: Record) -> set[str]:
    if before is None:
        return set(FIELDS - _LINKS)
    old, new = ({field.name: value for field, value in r.ListFields()} for r in (before, after))
    fields = {name for name in FIELDS if old.get(name) != new.get(name)}
    return fields | _WORDS if fields & _WORDS else fields


def _mentioned(record: Record) -> list[str]:
    return [*records.linked_ids(record), *record.distinct_from, *record.history]


def _only(record: Record, fields: Collection[str]) -> Record:
    part = Record()
    part.CopyFrom(record)
    for name in _NAMES.difference(fields):
        part.ClearField(name)
    return part
