"""The filters of Recall, Brief, List, Watch and Forget: validates them, and makes a `Scope`."""

import math
from dataclasses import replace
from typing import Any

from memsvc.api import limits, records, validation
from memsvc.api.filters import READ_FILTERS, forget_filters
from memsvc.api.metadata import is_whole_day, measure
from memsvc.errors import InvalidArgument
from memsvc.index.documents import Facet, facet, kind_facet, number_name
from memsvc.index.search import Range, Scope
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import KIND_UNSPECIFIED, Level

_Reading = pb.RecallRequest | pb.BriefRequest | pb.ListRequest | pb.WatchRequest


def recall_scope(request: pb.RecallRequest | pb.BriefRequest, now: int) -> Scope:
    validation.count("exclude_ids", request.exclude_ids, limits.IDS)
    validation.name("exclude_session_id", session := request.exclude_session_id)
    scope = _read_scope(request, now)
    return replace(
        lacking(scope, facet(Facet.SESSION, session)) if session else scope,
        exclude_ids=[records.id_number(e) for e in request.exclude_ids if records.is_id(e)],
        as_of=validation.moment(request, "as_of"),
    )


def list_scope(request: pb.ListRequest, now: int) -> Scope:
    if request.level not in Level.values():
        raise InvalidArgument(f"level: is unknown; give one of {', '.join(Level.keys())}")
    scope = replace(_read_scope(request, now), level=request.level)
    scope = having(scope, facet(Facet.KEY_PREFIX, "")) if request.keyed else scope
    return having(scope, facet(Facet.CONFLICT)) if request.conflicting else scope


def watch_scope(request: pb.WatchRequest) -> Scope | None:
    """The scope of a Watch's filters, including replaced memories, or None if it has none."""
    scope = _read_scope(request, now=0)
    return None if scope == Scope(now=0) else replace(scope, history=True)


def forget_scope(request: pb.ForgetRequest, now: int) -> Scope:
    """The scope of the memories, live or not, that pass all of a Forget's filters."""
    named = [records.id_number(each) if records.is_id(each) else 0 for each in request.ids]
    scope = Scope(now, only_ids=named, history=True)  # no memory has the id 0
    for name in forget_filters(request):
        if name != "ids":
            scope = _narrowed(scope, request, name)
    return scope


def sparing_scope(request: pb.ForgetRequest, now: int) -> Scope:
    """Return the scope in which a Forget may also erase copies of the text that it removes.

    A copy need not match the filters that select memories, such as `ids` or `tags`. So the scope
    has only the filters that spare memories, such as `pinned=False` or `exclude_tags`.
    """
    scope = Scope(now, history=True)
    for name in forget_filters(request):
        if name in ("pinned", "captured", "kinds", "exclude_tags", "older_than"):
            scope = _narrowed(scope, request, name)
    return scope


def having(scope: Scope, *wanted: int) -> Scope:
    """The scope, narrowed to the memories that have at least one of these facets."""
    return replace(scope, facets=[*scope.facets, list(wanted)])


def lacking(scope: Scope, *unwanted: int) -> Scope:
    return replace(scope, without=[*scope.without, *unwanted])


def why_nothing_passes(scope: Scope) -> str:
    is_empty = scope.after is not None and scope.after == scope.before
    return limits.EMPTY_PERIOD if is_empty else "no live memory passes the filters"


def _read_scope(request: _Reading, now: int) -> Scope:
    scope = Scope(now)
    for field, _ in request.ListFields():
        if field.name in READ_FILTERS:
            scope = _narrowed(scope, request, field.name)
    if scope.after is not None and scope.before is not None and scope.after > scope.before:
        raise InvalidArgument("after: is later than before; swap them")
    return scope


def _narrowed(scope: Scope, request: _Reading | pb.ForgetRequest, name: str) -> Scope:
    """The scope, narrowed by the request's filter `name`. Raises for a filter it cannot apply."""
    value = getattr(request, name)
    if isinstance(value, str):
        validation.name(name, value)
    elif name in ("tags", "all_tags", "exclude_tags", "metadata_ranges"):
        validation.names(name, value, limits.TAGS)
    match name:
        case "tags":
            return having(scope, *(facet(Facet.TAG, tag) for tag in value))
        case "all_tags":
            return _having_all(scope, [facet(Facet.TAG, tag) for tag in value])
        case "exclude_tags":
            return lacking(scope, *(facet(Facet.TAG, tag) for tag in value))
        case "keys":
            validation.names(name, value, limits.IDS)
            return having(scope, *(facet(Facet.KEY, key) for key in value))
        case "kinds":
            validation.count(name, value, limits.TAGS)
            if KIND_UNSPECIFIED in value:
                raise InvalidArgument("kinds: has KIND_UNSPECIFIED; for no kind, give KIND_NONE")
            for kind in value:
                validation.kind(name, kind)
            return having(scope, *map(kind_facet, value))
        case "key_prefix":
            return having(scope, facet(Facet.KEY_PREFIX, value))
        case "source" if isinstance(request, pb.ForgetRequest):
            return having(scope, facet(Facet.SOURCE, value), facet(Facet.EDITED_SOURCE, value))
        case "source":
            return having(scope, facet(Facet.SOURCE, value))
        case "session_id":
            return having(scope, facet(Facet.SESSION, value))
        case "metadata":
            validation.metadata(name, value)
            return _having_all(scope, [facet(Facet.METADATA, *pair) for pair in value.items()])
        case "metadata_ranges":
            return replace(scope, ranges=[_range(*pair) for pair in value.items()])
        case "pinned" | "captured":
            flag = facet(Facet(name))
            return having(scope, flag) if value else lacking(scope, flag)
        case "after" | "before" | "older_than":
            bound: dict[str, Any] = {name: validation.moment(request, name)}
            return replace(scope, **bound)
    raise InvalidArgument(f"{name}: this server cannot apply that filter; leave it out")


def _having_all(scope: Scope, wanted: list[int]) -> Scope:
    return replace(scope, facets=[*scope.facets, *([each] for each in wanted)])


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
