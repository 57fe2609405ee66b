"""Builds Watch replies from logged events. The log has only ids, so texts are current."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

from memsvc.api import limits, records, validation
from memsvc.api.filters import READ_FILTERS
from memsvc.engine import stored_policy
from memsvc.engine.cache import Cache
from memsvc.engine.filters import watch_scope
from memsvc.engine.records.masking import mask, talks_of
from memsvc.engine.records.to_proto import timestamp, to_listed_memory
from memsvc.engine.txn.change_types import filter_bits
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.watch.cursor import LoggedEvent, Page, Position, page_after
from memsvc.errors import InvalidArgument
from memsvc.index.search import Scope
from memsvc.scheduling import BulkWork
from memsvc.v1 import record_pb2 as pb
from memsvc.v1.memory_pb2 import WatchEvent, WatchRequest, WatchResponse
from memsvc.v1.record_pb2 import ChangeType, Record

REPLY_BYTES = 256 * limits.KIB  # a reply ends after the event that exceeds this
# Event types that bypass the filters. The data to filter on may be gone, and any watcher with a
# copy of the memory must learn of them.
_UNFILTERED = (
    *(pb.CHANGE_TYPE_TRIMMED, pb.CHANGE_TYPE_FORGOTTEN, pb.CHANGE_TYPE_CLEARED),
    pb.CHANGE_TYPE_UNSPECIFIED,
)


@dataclass(frozen=True)
class Selection:
    """The events that a watcher wants."""

    types: frozenset[int]
    scope: Scope | None  # `None` if it has no filter on memories
    filters: int  # its filters as a bit mask: see `filter_bits`

    @property
    def key(self) -> Hashable:
        return self.types, repr(self.scope), self.filters

    @classmethod
    def of(cls, request: WatchRequest) -> Self:
        validation.count("change_types", request.change_types, limits.TAGS)
        known = frozenset(ChangeType.values()) - {pb.CHANGE_TYPE_UNSPECIFIED}
        if not known.issuperset(request.change_types):
            names = ", ".join(ChangeType.keys()[1:])
            raise InvalidArgument(f"change_types: has an unknown one; give any of {names}")
        filters = filter_bits(f.name for f, _ in request.ListFields() if f.name in READ_FILTERS)
        return cls(frozenset(request.change_types) or known, watch_scope(request), filters)

    def passing(self, view: ReadView, found: dict[str, Record]) -> dict[str, Record]:
        """The records in `found` that pass the watcher's filters."""
        if self.scope is None or not found:
            return found
        named = replace(self.scope, only_ids=list(map(records.id_number, found)))
        return {each: found[each] for each in map(records.id_text, view.search.select(named))}

    def may_have_lost(self, logged: LoggedEvent) -> bool:
        """True if the memory may have passed the filters before this event, though it fails now.

        The watcher must then get the event, so that it can drop its copy.
        """
        has_left = bool(logged.filters_left & self.filters)
        return self.scope is None or logged.type in _UNFILTERED or has_left


def reply_after(
    view: ReadView, position: Position, selection: Selection, shared: Cache, work: BulkWork
) -> WatchResponse:
    """A reply with as many of the events after `position` as fit.

    Watchers with the same position and selection share it through the `shared` cache, until the
    next commit or for at most a second.
    """
    second = view.now // records.SECOND
    key = view.namespace, view.head, position, selection.key, second
    if (made := shared.get(key)) is not None:
        return WatchResponse.FromString(made)
    page = page_after(view.storage, view.namespace, position, view.head)
    reply, end = WatchResponse(), page.end
    found = view.records(records.id_text(logged.id) for logged in page.events)
    live = view.live(each for record in found.values() for each in records.linked_ids(record))
    if page.events:
        end = _fill(reply, view, page, selection, found, live, work)
    reply.revision, reply.resume_token = end.head.revision, end.token
    expiries = map(records.expiry, (found | live).values())
    if all(each // records.SECOND != second for each in expiries):
        shared.put(key, made := reply.SerializeToString(), len(made))
    return reply


def _fill(
    reply: WatchResponse,
    view: ReadView,
    page: Page,
    selection: Selection,
    found: dict[str, Record],
    live: dict[str, Record],
    work: BulkWork,
) -> Position:
    """Add the page's events to the reply while they fit. Returns the position reached."""
    passing = selection.passing(view, found)
    shown = {each.id: each for each in passing.values() if not records.is_expired(each, view.now)}
    policy, talks = stored_policy.of(view.storage, view.namespace), talks_of(shown.values())
    room = REPLY_BYTES
    for logged in page.events:
        work.yield_to_recalls()
        event = _event(logged, found)
        passes = event.id in passing or selection.may_have_lost(logged)
        if not passes or event.type not in selection.types:
            continue
        if (record := shown.get(event.id)) is not None:
            event.memory.CopyFrom(to_listed_memory(record, live, policy, view.now))
            mask(event.memory, record, talks, lambda _: 0)  # a watch has no token budget
        reply.events.append(event)
        if (room := room - event.ByteSize()) < 0:
            return logged.position
    return page.end


def _event(logged: LoggedEvent, found: dict[str, Record]) -> WatchEvent:
    memory_id = records.id_text(logged.id) if logged.id else ""
    inferred = pb.CHANGE_TYPE_UPDATED if memory_id in found else pb.CHANGE_TYPE_FORGOTTEN
    return WatchEvent(
        type=logged.type or inferred,
        id=memory_id,
        revision=logged.position.head.revision,
        changed_at=timestamp(logged.made_us) if logged.made_us else None,
        resume_token=logged.position.token,
    )
