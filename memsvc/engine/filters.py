"""The filters of Recall, Brief, List and Forget: validates them, and makes a search `Scope`."""

import math
from dataclasses import replace

from memsvc.api import limits, records, validation
from memsvc.api.metadata import is_whole_day, measure
from memsvc.errors import InvalidArgument
from memsvc.index.documents import Facet, facet, number_name
from memsvc.index.search import Range, Scope
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Level

_Filtered = pb.RecallRequest | pb.BriefRequest | pb.ListRequest | pb.ForgetRequest


def recall_scope(request: pb.RecallRequest | pb.BriefRequest, now: int) -> Scope:
    validation.count("exclude_ids", request.exclude_ids, limits.IDS)
    validation.name("exclude_session_id", session := request.exclude_session_id)
    after, before = _period(request)
    scope = _scope(request, now)
    return replace(
        lacking(scope, facet(Facet.SESSION, session)) if session else scope,
        exclude_ids=[records.id_number(e) for e in request.exclude_ids if records.is_id(e)],
        after=after,
        before=before,
        as_of=validation.moment(request, "as_of"),
    )


def list_scope(request: pb.ListRequest, now: int) -> Scope:
    if request.level not in Level.values():
        raise InvalidArgument(f"level: is unknown; give one of {', '.join(Level.keys())}")
    after, before = _period(request)
    scope = replace(_scope(request, now), after=after, before=before, level=request.level)
    scope = having(scope, facet(Facet.KEY_PREFIX, "")) if request.keyed else scope
    return having(scope, facet(Facet.CONFLICT)) if request.conflicting else scope


def forget_scope(request: pb.ForgetRequest, now: int) -> Scope:
    scope = _scope(request, now, sources=(Facet.SOURCE, Facet.EDITED_SOURCE))
    return replace(scope, older_than=validation.moment(request, "older_than"), history=True)


def having(scope: Scope, wanted: int) -> Scope:
    return replace(scope, facets=[*scope.facets, [wanted]])


def lacking(scope: Scope, unwanted: int) -> Scope:
    return replace(scope, without=[*scope.without, unwanted])


def why_nothing_passes(scope: Scope) -> str:
    is_empty = scope.after is not None and scope.after == scope.before
    return limits.EMPTY_PERIOD if is_empty else "no live memory passes the filters"


def _scope(request: _Filtered, now: int, sources: tuple[Facet, ...] = (Facet.SOURCE,)) -> Scope:
    """Of the filters that every request has."""
    for field in ("tags", "all_tags", "exclude_tags"):
        validation.names(field, getattr(request, field), limits.TAGS)
    for field in ("source", "session_id", "key_prefix"):
        validation.name(field, getattr(request, field))
    validation.names("keys", request.keys, limits.IDS)
    validation.metadata("metadata", request.metadata)
    validation.names("metadata_ranges", request.metadata_ranges, limits.TAGS)
    flags = {
        facet(Facet(name)): getattr(request, name)
        for name in ("pinned", "captured")
        if request.HasField(name)
    }
    groups = [
        [facet(Facet.TAG, tag) for tag in request.tags],
        *([facet(Facet.TAG, tag)] for tag in request.all_tags),
        [facet(Facet.KEY, key) for key in request.keys],
        [facet(Facet.KEY_PREFIX, request.key_prefix)] if request.key_prefix else [],
        [facet(kind, request.source) for kind in sources] if request.source else [],
        [facet(Facet.SESSION, request.session_id)] if request.session_id else [],
        *([facet(Facet.METADATA, *pair)] for pair in request.metadata.items()),
        *([flag] for flag, is_wanted in flags.items() if is_wanted),
    ]
    without = [facet(Facet.TAG, tag) for tag in request.exclude_tags]
    return Scope(
        now,
        [group for group in groups if group],
        without + [flag for flag, is_wanted in flags.items() if not is_wanted],
        ranges=[_range(*pair) for pair in request.metadata_ranges.items()],
    )


def _range(name: str, given: pb.Range) -> Range:
    at, scales = f"metadata_ranges[{name!r}]", set()
    low, high = -math.inf, math.inf
    for field, text in given.ListFields():
        if (found := measure(text)) is None:
            raise InvalidArgument(f"{at}.{field.name}: is no number and no ISO 8601 date or time")
        scale, first = found
        scales.add(scale)
        past = first + records.DAY / records.SECOND if is_whole_day(text) else _above(first)
        if field.name in ("gt", "gte"):
            low = max(low, past if field.name == "gt" else first)
        else:
            high = min(high, -_above(-(first if field.name == "lt" else past)))
    if len(scales) == 1 and low > high:
        raise InvalidArgument(f"{at}: its bounds leave no value between them; swap them")
    if len(scales) != 1:
        raise InvalidArgument(f"{at}: give gt, gte, lt or lte, as all numbers or as all dates")
    return Range(number_name(name, scales.pop()), low, high)


def _above(value: float) -> float:
    return math.nextafter(value, math.inf)


def _period(
    request: pb.RecallRequest | pb.BriefRequest | pb.ListRequest,
) -> tuple[int | None, int | None]:
    after, before = validation.moment(request, "after"), validation.moment(request, "before")
    if after is not None and before is not None and after > before:
        raise InvalidArgument("after: is later than before; swap them")
    return after, before
