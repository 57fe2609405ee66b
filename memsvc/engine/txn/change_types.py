"""Names what a commit does to a memory, for those who watch its namespace."""

from memsvc.api import records
from memsvc.v1 import record_pb2 as pb
from memsvc.v1.record_pb2 import ChangeType, Record

_CONTENT = (
    *("wordings", "edits", "key", "tags", "metadata", "level", "pinned", "kind", "expires_us"),
    *("replaced_by", "rejected_by"),
)
_LINKS = ("conflicts_with", "covered_by", "covers", "probably_covers")


def change_type(
    before: Record | None, after: Record | None, *, is_erased: bool
) -> ChangeType | None:
    """The first type that fits, or `None` if only uses and bookkeeping changed."""
    if before is None:
        return None if after is None else pb.CHANGE_TYPE_STORED
    if after is None:
        return pb.CHANGE_TYPE_FORGOTTEN
    if not _differ(before, after, _CONTENT):
        return pb.CHANGE_TYPE_LINKED if _differ(before, after, _LINKS) else None
    if is_erased and (_writes(after) < _writes(before) or _words(before) - _words(after)):
        return pb.CHANGE_TYPE_TRIMMED
    if after.replaced_by and not before.replaced_by:
        return pb.CHANGE_TYPE_REPLACED
    if after.level > before.level:
        return pb.CHANGE_TYPE_FADED
    if after.edits == before.edits and _writes(after) > _writes(before):
        return pb.CHANGE_TYPE_MERGED
    return pb.CHANGE_TYPE_UPDATED


def _differ(one: Record, other: Record, fields: tuple[str, ...]) -> bool:
    return any(getattr(one, field) != getattr(other, field) for field in fields)


def _writes(record: Record) -> int:
    return sum(sighting.count for sighting in records.all_sightings(record))


def _words(record: Record) -> set[str]:
    return {*map(records.words_of, record.wordings), *(edit.text for edit in record.edits)}
