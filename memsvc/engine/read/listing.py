"""The List RPC."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.engine import stored_policy
from memsvc.engine.core import Core
from memsvc.engine.filters import list_scope
from memsvc.engine.records.to_proto import to_listed_memory
from memsvc.engine.screening import first_secrets
from memsvc.engine.txn.read_view import ReadView
from memsvc.errors import InvalidArgument
from memsvc.index.documents import term_hash
from memsvc.index.search import Scope
from memsvc.scheduling import BulkWork
from memsvc.text.analyzer import name_words, terms
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Record

MOST_READ = 5000  # records scanned in one call, for the filters that the index cannot answer
# A page token: the last id of the page and, with `latest_first`, when that memory last occurred.
_TOKEN = re.compile(r"(?P<id>[0-7][0-9a-f]{15})(?:@(?P<time>-?[0-9]{1,18}))?")


def list_memories(core: Core, request: pb.ListRequest, call: CallContext) -> pb.ListResponse:
    size = validation.page_size(request.page_size)
    view = core.view(core.namespace(request.namespace))
    record_filter = _RecordFilter(view, request)
    most = MOST_READ if record_filter.is_used else size
    ids = [records.id_text(number) for number in _select(view, request, most + 1)]
    reply, room = pb.ListResponse(), limits.MESSAGE_BYTES - limits.KIB
    token, work = request.page_token, BulkWork(call.check)
    for record, live in _read(view, ids[:most]):
        if record_filter.is_used:
            work.yield_to_recalls()
        if memory := record_filter.passed(record, live):
            if len(reply.memories) == size or (room := room - memory.ByteSize() - 8) < 0:
                reply.next_page_token = token
                return reply
            reply.memories.append(memory)
        token = (
            f"{record.id}@{records.last_occurred(record)}" if request.latest_first else record.id
        )
    if len(ids) > most:
        if token == request.page_token:  # every id found was forgotten since: search again
            return list_memories(core, request, call)
        reply.next_page_token = token
    return reply


def _select(view: ReadView, request: pb.ListRequest, limit: int) -> list[int]:
    """The ids that pass the indexed filters and come after the page token, in listing order."""
    if request.latest_first and request.newest_first:
        raise InvalidArgument("latest_first: cannot be combined with newest_first; give one")
    token = _TOKEN.fullmatch(request.page_token)
    if request.page_token and not (token and bool(token["time"]) == request.latest_first):
        raise InvalidArgument(validation.BAD_PAGE_TOKEN)
    scope, search = list_scope(request, view.now), view.search
    if request.words:
        scope = replace(scope, only_ids=_having_words(view, request.words))
        if not scope.only_ids:
            return []
    past = records.id_number(token["id"]) if token else None
    if not request.latest_first:
        return search.select(scope, past, limit, request.newest_first)
    if not token:
        return search.newest(scope, limit)
    time = int(token["time"])
    tied = search.select(_at(scope, time), past, limit, reverse=True)
    return [*tied, *search.newest(replace(scope, older_than=time), limit)][:limit]


def _at(scope: Scope, time: int) -> Scope:
    after = time if scope.after is None else max(time, scope.after)
    return replace(scope, after=after, older_than=time + 1)


def _having_words(view: ReadView, words: str) -> list[int]:
    validation.text("words", words, limits.QUERY_BYTES)
    # Look up only whole words, so that `GitHub` finds "github" and `src/auth.py` finds a longer
    # path.
    if not (wanted := set(name_words(words)).intersection(terms(words))):
        raise InvalidArgument('words: are all too common to search for, as "the" is; add another')
    first, *others = view.search.holders([term_hash(each) for each in wanted], limits.INT32_MAX)
    return list(set(first).intersection(*others))


def _read(view: ReadView, ids: list[str]) -> Iterator[tuple[Record, dict[str, Record]]]:
    """Yield each record, with a map by id that has the live records it is linked to."""
    for start in range(0, len(ids), limits.DEFAULT_PAGE_SIZE):
        page = view.records(ids[start : start + limits.DEFAULT_PAGE_SIZE]).values()
        live = view.live(each for record in page for each in records.linked_ids(record))
        yield from ((record, live) for record in page)


class _RecordFilter:
    """The List filters that the index cannot answer, which are checked on each record."""

    def __init__(self, view: ReadView, request: pb.ListRequest) -> None:
        self._view, self._request = view, request
        self._policy = stored_policy.of(view.storage, view.namespace)
        self._merged_after = validation.moment(request, "merged_after")
        self._evicted_before = validation.moment(request, "evicted_before")
        times = self._merged_after, self._evicted_before
        self.is_used = (
            request.with_secrets or request.HasField("probable_merge") or times != (None, None)
        )

    def passed(self, record: Record, live: dict[str, Record]) -> pb.Memory | None:
        request, since, until = self._request, self._merged_after, self._evicted_before
        if since is not None and record.merged_us < since:
            return None
        if until is not None and not self._policy.is_due(record, until):
            return None
        is_asked = request.HasField("probable_merge")
        if is_asked and _has_probable_merge(record, live) != request.probable_merge:
            return None
        secrets = first_secrets(self._view, record) if request.with_secrets else []
        if request.with_secrets and not secrets:
            return None
        memory = to_listed_memory(record, live, self._policy, self._view.now)
        memory.secrets.extend(secrets)
        if request.conflicting and not memory.conflicts_with:
            return None  # the memory that it conflicted with has expired
        if since is not None and not memory.HasField("merged_at"):
            return None
        if until is not None and not 0 < memory.evicts_at.ToMicroseconds() < until:
            return None
        return memory


def _has_probable_merge(record: Record, live: dict[str, Record]) -> bool:
    """True if the record has a wording that is only a probable repeat, or is itself linked as one.

    `live` maps ids to the live records that it is linked to.
    """
    covers = [live[each] for each in record.covered_by if each in live]
    is_probably_covered = any(record.id in cover.probably_covers for cover in covers)
    return is_probably_covered or bool(records.probable_wordings(record))
