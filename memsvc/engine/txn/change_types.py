"""Classifies what a commit does to each memory, for the events of Watch."""

from collections.abc import Iterable

from memsvc.api import records
from memsvc.v1 import record_pb2 as pb
from memsvc.v1.memory_pb2 import WatchRequest
from memsvc.v1.record_pb2 import ChangeType, Record

_CONTENT = (
    *("wordings", "edits", "key", "tags", "metadata", "level", "pinned", "kind", "expires_us"),
    *("replaced_by", "rejected_by"),
)
_LINKS = ("conflicts_with", "covered_by", "covers", "probably_covers")


def change_type(
    before: Record | None, after: Record | None, *, is_erased: bool
) -> ChangeType | None:
    """The type of the change from `before` to `after`, or None if watchers need not hear of it.

    `before` is None for a new memory, and `after` for a deleted one. `is_erased` says that the
    commit erases text from the memory, as Forget does.
    """
    if before is None:
        return None if after is None else pb.CHANGE_TYPE_STORED
    if after is None:
        return pb.CHANGE_TYPE_FORGOTTEN
    if not _differ(before, after, _CONTENT):
        if _differ(before, after, _LINKS):
            return pb.CHANGE_TYPE_LINKED
        return pb.CHANGE_TYPE_UPDATED if before.changes != after.changes else None  # a new etag
    if is_erased and (_writes(after) < _writes(before) or _words(before) - _words(after)):
        return pb.CHANGE_TYPE_TRIMMED
    if after.replaced_by and not before.replaced_by:
        return pb.CHANGE_TYPE_REPLACED
    if after.level > before.level:
        return pb.CHANGE_TYPE_FADED
    if after.edits == before.edits and _writes(after) > _writes(before):
        return pb.CHANGE_TYPE_MERGED
    return pb.CHANGE_TYPE_UPDATED


def changes_link(
    before: Record, after: Record, other: Record, conflicting: list[Record], now: int
) -> bool:
    """True if a change to one record alters how `other`, which is linked to it, is shown.

    `before` and `after` are the changed record. For example, it may now overrule `other`, or no
    longer be live. `conflicting` has the records in conflict with `other`.
    """

    def shown(record: Record) -> tuple[bool, list[bool], bool]:
        rivals = (other, *conflicting) if other.id in record.conflicts_with else ()
        order = [records.overrules(record, each) for each in rivals if each.id != record.id]
        return records.is_live(record, now), order, other.id in record.probably_covers

    return shown(before) != shown(after)


def filter_bits(names: Iterable[str]) -> int:
    """A bit mask of these Watch filters, each at its field number, as in `Change.filters_left`."""
    return sum(1 << WatchRequest.DESCRIPTOR.fields_by_name[name].number for name in names)


def filters_left(before: Record, after: Record) -> int:
    """A bit mask of the Watch filters that the memory may have passed before but not after.

    For example, losing any tag sets the bit of `tags`. A watcher with such a filter then gets the
    event, although the memory no longer matches.
    """
    lost_tags = set(before.tags) - set(after.tags)
    lost_key = before.key and before.key != after.key
    lost_metadata = set(before.metadata.items()) - set(after.metadata.items())
    has_left = {
        "tags": lost_tags,
        "all_tags": lost_tags,
        "exclude_tags": set(after.tags) - set(before.tags),
        "keys": lost_key,
        "key_prefix": lost_key,
        "metadata": lost_metadata,
        "metadata_ranges": lost_metadata,
        "source": records.credited_sources(before) - records.credited_sources(after),
        "session_id": records.credited_sessions(before) - records.credited_sessions(after),
        "after": records.last_occurred(after) < records.last_occurred(before),
        "before": records.first_occurred(after) > records.first_occurred(before),
        "pinned": before.pinned != after.pinned,
        "captured": records.is_captured(before) != records.is_captured(after),
        "kinds": before.kind != after.kind,
    }
    return filter_bits(name for name, reason in has_left.items() if reason)


def _differ(one: Record, other: Record, fields: tuple[str, ...]) -> bool:
    return any(getattr(one, field) != getattr(other, field) for field in fields)


def _writes(record: Record) -> int:
    return sum(sighting.count for sighting in records.all_sightings(record))


def _words(record: Record) -> set[str]:
    return {*map(records.words_of, record.wordings), *(edit.text for edit in record.edits)}
