"""The Get, ListNamespaces, Stats and Describe RPCs."""

import heapq
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.keys import EVERY_NAMESPACE, Rights
from memsvc.engine import readability, stored_policy
from memsvc.engine.core import Core
from memsvc.engine.records.masking import mask_all
from memsvc.engine.records.timeline import add_timeline
from memsvc.engine.records.to_proto import FULL_DETAIL_BYTES, to_full_memory
from memsvc.engine.screening import first_secrets
from memsvc.engine.txn import review_queue
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument, NotFound, Unavailable
from memsvc.index.documents import Facet, facet
from memsvc.index.search import Scope
from memsvc.locations import public_name
from memsvc.storage.base import Table
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Level

COMMONEST = 1000  # Stats lists at most this many sources, and this many tags
SAMPLED_FROM = 10_000  # the language check samples from this many of the newest memories
KEY_LOOKUPS = 50  # attempts, since a key can get a new value between the search and the read


def get(core: Core, request: pb.GetRequest, call: CallContext) -> pb.GetResponse:
    if bool(request.id) == bool(request.key):
        raise InvalidArgument("id: give either id or key")
    validation.name("id", request.id)
    validation.name("key", request.key)
    namespace = core.namespace(request.namespace)
    for _ in range(KEY_LOOKUPS):
        reader = WriteTxn(core.view(namespace))
        record = reader.holder(request.key) if request.key else reader.get(request.id)
        if record or not request.key or reader.view.is_current():
            break
    else:
        raise Unavailable("the key changes faster than it can be read; try again")
    if record is None or records.is_expired(record, reader.now):
        raise NotFound(f"no memory in this namespace has that {'key' if request.key else 'id'}")
    policy = stored_policy.of(core.storage, namespace)
    memory = to_full_memory(record, reader.fetch, policy, reader.now, FULL_DETAIL_BYTES)
    if request.timeline:
        add_timeline(memory, record, reader.fetch, reader.now)
    if request.mask_all_secrets:
        mask_all(memory, [record, *reader.fetch(record.history)])
        memory.secrets.extend(first_secrets(reader.view, record))
    return pb.GetResponse(memory=memory)


def list_namespaces(
    core: Core, request: pb.ListNamespacesRequest, call: CallContext
) -> pb.ListNamespacesResponse:
    size, prefix = validation.page_size(request.page_size), request.namespace
    validation.name("namespace", prefix)
    try:
        after = bytes.fromhex(request.page_token).decode()
    except ValueError:
        raise InvalidArgument(validation.BAD_PAGE_TOKEN) from None
    names: Iterator[str] = core.storage.all_namespaces(max(after, prefix))
    if prefix > after:
        names = chain([prefix], names)
    shown = (
        name
        for name in takewhile(lambda name: name.startswith(prefix), names)
        if call.may_read(name) and not core.view(name).is_empty(Table.RECORDS, Table.SESSIONS)
    )
    page = list(islice(shown, size + 1))
    token = page[size - 1].encode().hex() if len(page) > size else ""
    return pb.ListNamespacesResponse(namespaces=page[:size], next_page_token=token)


def stats(core: Core, request: pb.StatsRequest, call: CallContext) -> pb.StatsResponse:
    view = core.view(core.namespace(request.namespace))
    totals = view.search.totals(view.now)
    unreadable = _unreadable_share(core, view)
    return pb.StatsResponse(
        total_memories=sum(totals.by_level.values()),
        by_level={Level.Name(level): count for level, count in totals.by_level.items()},
        by_source=_commonest(totals.by_source),
        by_tag=_commonest(totals.by_tag),
        total_tokens=totals.tokens,
        total_bytes=totals.size,
        writes_folded=min(totals.folded, limits.INT32_MAX),
        index_kind=view.search.kind,
        revision=view.head.revision,
        embedder=core.info.embedder if core.info else core.settings.embedder,
        entailment=core.entailment.status,
        review_queue=review_queue.length(view),
        open_conflicts=_open_conflicts(view),
        unreadable_share=unreadable,
        embedder_advice=readability.advice(unreadable),
    )


def describe(core: Core, request: pb.DescribeRequest, call: CallContext) -> pb.DescribeResponse:
    key = call.api_key()
    owns_store = key is None or (key.rights is Rights.ADMIN and EVERY_NAMESPACE in key.namespaces)
    return pb.DescribeResponse(
        api_key=key.to_proto() if key else None,
        store=public_name(core.settings.store) if owns_store else "",
    )


def _unreadable_share(core: Core, view: ReadView) -> float:
    if not (ids := view.search.select(Scope(view.now), limit=SAMPLED_FROM, reverse=True)):
        return 0
    sample = view.records(map(records.id_text, readability.sample_of(ids)))
    return readability.unreadable_share(sample.values(), core.reads)


def _open_conflicts(view: ReadView) -> int:
    [numbers] = view.search.having([facet(Facet.CONFLICT)], view.now)
    linked = view.live(map(records.id_text, numbers))
    pairs = {frozenset((one, other)) for one in linked for other in linked[one].conflicts_with}
    return sum(1 for pair in pairs if all(each in linked for each in pair))


def _commonest(counts: dict[str, int]) -> dict[str, int]:
    return dict(heapq.nlargest(COMMONEST, counts.items(), key=lambda pair: pair[1]))
