"""The filters of Recall, List and Forget: validates them, and turns them into a search `Scope`."""

from memsvc.api import limits, records, validation
from memsvc.errors import InvalidArgument
from memsvc.index.documents import Facet, facet
from memsvc.index.search import Scope
from memsvc.v1.memory_pb2 import ForgetRequest, ListRequest, RecallRequest
from memsvc.v1.record_pb2 import Level


def recall_scope(request: RecallRequest, now: int) -> Scope:
    validation.count("exclude_ids", request.exclude_ids, limits.IDS)
    validation.name("exclude_session_id", session := request.exclude_session_id)
    after, before = _period(request)
    return Scope(
        now,
        _facets(request),
        without=[facet(Facet.SESSION, session)] if session else [],
        exclude_ids=[records.id_number(e) for e in request.exclude_ids if records.is_id(e)],
        after=after,
        before=before,
        as_of=validation.moment(request, "as_of"),
    )


def list_scope(request: ListRequest, now: int) -> Scope:
    if request.level not in Level.values():
        raise InvalidArgument(f"level: is unknown; give one of {', '.join(Level.keys())}")
    after, before = _period(request)
    facets = _facets(request) + [[facet(Facet.CONFLICT)]] * request.conflicting
    return Scope(now, facets, after=after, before=before, level=request.level)


def forget_scope(request: ForgetRequest, now: int) -> Scope:
    older_than = validation.moment(request, "older_than")
    facets = _facets(request, sources=(Facet.SOURCE, Facet.EDITED_SOURCE))
    return Scope(now, facets, older_than=older_than, history=True)


def _facets(
    request: RecallRequest | ListRequest | ForgetRequest,
    sources: tuple[Facet, ...] = (Facet.SOURCE,),
) -> list[list[int]]:
    validation.names("tags", request.tags, limits.TAGS)
    validation.names("keys", request.keys, limits.IDS)
    validation.name("source", request.source)
    validation.name("session_id", request.session_id)
    validation.metadata("metadata", request.metadata)
    groups = [
        [facet(Facet.TAG, tag) for tag in request.tags],
        [facet(Facet.KEY, key) for key in request.keys],
        [facet(kind, request.source) for kind in sources] if request.source else [],
        [facet(Facet.SESSION, request.session_id)] if request.session_id else [],
        *([facet(Facet.METADATA, *pair)] for pair in request.metadata.items()),
    ]
    return [group for group in groups if group]


def _period(request: RecallRequest | ListRequest) -> tuple[int | None, int | None]:
    after, before = validation.moment(request, "after"), validation.moment(request, "before")
    if after is not None and before is not None and after > before:
        raise InvalidArgument("after: is later than before; swap them")
    return after, before
