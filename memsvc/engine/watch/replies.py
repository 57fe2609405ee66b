"""Makes a watch's reply of logged events. The log has only ids: text is read as it is now."""

from dataclasses import dataclass, replace
from typing import Self

from memsvc.api import limits, records, validation
from memsvc.engine import stored_policy
from memsvc.engine.core import Core
from memsvc.engine.filters import watch_scope
from memsvc.engine.records.masking import mask, talks_of
from memsvc.engine.records.to_proto import timestamp, to_listed_memory
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.watch.cursor import LoggedEvent, Page, Position
from memsvc.errors import InvalidArgument
from memsvc.index.search import Scope
from memsvc.scheduling import BulkWork
from memsvc.v1 import record_pb2 as pb
from memsvc.v1.memory_pb2 import WatchEvent, WatchRequest, WatchResponse
from memsvc.v1.record_pb2 import ChangeType, Record

REPLY_BYTES = 256 * limits.KIB  # a reply ends with the event that passes this
# Nothing is left by which to filter these, and whoever has a copy must hear of them.
_ERASURES = (pb.CHANGE_TYPE_TRIMMED, pb.CHANGE_TYPE_FORGOTTEN, pb.CHANGE_TYPE_CLEARED)


@dataclass(frozen=True)
class Selection:
    """The events that a watcher wants."""

    types: frozenset[int]
    scope: Scope | None  # `None` if it has no filter on memories

    @classmethod
    def of(cls, request: WatchRequest) -> Self:
        validation.count("change_types", request.change_types, limits.TAGS)
        known = frozenset(ChangeType.values()) - {pb.CHANGE_TYPE_UNSPECIFIED}
        if not known.issuperset(request.change_types):
            names = ", ".join(ChangeType.keys()[1:])
            raise InvalidArgument(f"change_types: has an unknown one; give any of {names}")
        return cls(frozenset(request.change_types) or known, watch_scope(request))

    def passing(self, view: ReadView, found: dict[str, Record]) -> dict[str, Record]:
        """Those of the records that pass the filters and have not expired."""
        ids = list(found)
        if self.scope and ids:
            named = replace(self.scope, only_ids=list(map(records.id_number, ids)))
            ids = list(map(records.id_text, view.search.select(named)))
        return {each: found[each] for each in ids if not records.is_expired(found[each], view.now)}


def reply_to(
    core: Core, namespace: str, page: Page, selection: Selection, work: BulkWork
) -> tuple[WatchResponse, Position]:
    """A reply with as much of the page as fits, and the position after it."""
    reply, end = WatchResponse(), page.end
    if page.events:
        end = _fill(reply, core.view(namespace), page, selection, work)
    reply.revision, reply.resume_token = end.head.revision, end.token
    return reply, end


def _fill(
    reply: WatchResponse, view: ReadView, page: Page, selection: Selection, work: BulkWork
) -> Position:
    found = view.records(records.id_text(logged.id) for logged in page.events)
    shown = selection.passing(view, found)
    live = view.live(each for record in shown.values() for each in records.linked_ids(record))
    policy, talks = stored_policy.of(view.storage, view.namespace), talks_of(shown.values())
    room = REPLY_BYTES
    for logged in page.events:
        work.yield_to_recalls()
        event = _event(logged, found)
        record = shown.get(event.id)
        passes = record is not None or selection.scope is None or event.type in _ERASURES
        if not passes or event.type not in selection.types:
            continue
        if record is not None:
            event.memory.CopyFrom(to_listed_memory(record, live, policy, view.now))
            mask(event.memory, record, talks, lambda _: 0)  # no budget counts its tokens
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
