"""Request builders for the methods of `MemoryService`. `memsvc.client` binds each to both clients.

Keywords are the fields of memory.proto, which is why a builder can hand on its `locals()`.
"""

from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import asdict, dataclass
from datetime import date
from inspect import Parameter, Signature, signature
from types import EllipsisType
from typing import Any, Generic, TypeAlias, TypeVar

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from memsvc.api.filters import FORGET_FILTERS, READ_FILTERS
from memsvc.api.messages import batches, build, listed
from memsvc.api.rpcs import UPDATE_FIELDS
from memsvc.errors import InvalidArgument
from memsvc.patterns import Message as PatternMessage
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import DecayPolicy, Item
from memsvc.v1.session_pb2 import ChatMessage

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

Time: TypeAlias = date | str | Timestamp
Strings: TypeAlias = str | Iterable[str]
Metadata: TypeAlias = Mapping[str, str | float | bool]
EntryLike: TypeAlias = str | pb.Entry | Mapping[str, Any]


@dataclass(frozen=True)
class Plan(Generic[T]):
    """A call to make: its RPC, its request, and a function that turns each reply into the
    result."""

    rpc: str
    request: Any
    result: Callable[[Any], T] = lambda reply: reply


def _takes(filters: Iterable[str]) -> Callable[[F], F]:
    """Return a decorator that lists the names of a builder's `**filters` in its signature, for
    `help`."""

    def decorate(builder: F) -> F:
        *own, _ = signature(builder).parameters.values()
        more = [name for name in filters if name not in (each.name for each in own)]
        keywords = (Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in more)
        builder.__dict__["__signature__"] = Signature([*own, *keywords])
        return builder

    return decorate


def _flat(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return a builder's arguments as one dict, with its `**filters` merged in."""
    fields = dict(arguments)
    return {**fields.pop("filters"), **fields}


def store(
    entries: EntryLike | Iterable[EntryLike] | None = None,
    *,
    text: str | None = None,
    source: str | None = None,
    tags: Strings | None = None,
    metadata: Metadata | None = None,
    occurred_at: Time | None = None,
    expires_at: Time | None = None,
    pinned: bool | None = None,
    key: str | None = None,
    supersedes: Strings | None = None,
    keep_separate: bool | None = None,
    keep_secrets: bool | None = None,
    synced: bool | None = None,
    mask_secrets: bool | None = None,
    kind: int | str | None = None,
    session_id: str = "",
    waited_seconds: float = 0,
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.StoreResponse]:
    """Write one entry or many, all or none. Keywords fill the fields that an entry leaves unset."""
    given = dict(locals())
    shared = {name: given.pop(name) for name in pb.Entry.DESCRIPTOR.fields_by_name}
    defaults = _set_fields(build(pb.Entry, shared))
    given["entries"] = [_filled(e, defaults) for e in listed({} if entries is None else entries)]
    return Plan("Store", build(pb.StoreRequest, given))


def _filled(entry: object, defaults: dict[str, object]) -> object:
    if isinstance(entry, str):
        return defaults | {"text": entry}
    if isinstance(entry, pb.Entry) and defaults:
        return defaults | _set_fields(entry)
    if isinstance(entry, Mapping):
        return defaults | {name: value for name, value in entry.items() if value is not None}
    return entry


def _set_fields(message: Message) -> dict[str, object]:
    return {field.name: value for field, value in message.ListFields()}


def remember(
    messages: object,
    *,
    session_id: str = "",
    tags: Strings | None = None,
    metadata: Metadata | None = None,
    occurred_at: Time | None = None,
    waited_seconds: float = 0,
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.RememberResponse]:
    """Make memories of the messages that are new. OpenAI's and Anthropic's formats are accepted.

    A string is a message of the user.
    """
    messages = [
        {"role": "user", "content": each} if isinstance(each, str) else each
        for each in messages_in(messages)
    ]
    return Plan("Remember", build(pb.RememberRequest, locals()))


def rewind(
    messages: object = (),
    *,
    session_id: str,
    history: object = (),
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.RewindResponse]:
    """Remove the memories that `remember` made of these messages, or of those `history` has
    dropped."""
    messages, history = messages_in(messages), messages_in(history)
    return Plan("Rewind", build(pb.RewindRequest, locals()))


def messages_in(given: object) -> list[object]:
    # A pydantic model is iterable, but is one message.
    found = [given] if hasattr(given, "model_dump") else listed(given)
    return [
        build(ChatMessage, asdict(each), f"messages[{at}].")
        if isinstance(each, PatternMessage)
        else each
        for at, each in enumerate(found)
    ]


@_takes(READ_FILTERS)
def recall(
    query: str,
    *,
    max_tokens: int | None = None,
    max_results: int | None = None,
    overhead_per_memory: int | None = None,
    tokenizer: str | None = None,
    recency_weight: float | None = None,
    min_relevance: float | None = None,
    min_results: int | None = None,
    exclude_ids: Strings | None = None,
    exclude_session_id: str | None = None,
    as_of: Time | None = None,
    explain: bool = False,
    peek: bool = False,
    mask_secrets: bool = False,
    oldest_first: bool = False,
    namespace: str = "",
    also_read: Strings | None = None,
    **filters: Any,
) -> Plan[pb.RecallResponse]:
    """Stream the best memories for a query within `max_tokens`: best first, or `oldest_first`."""
    return Plan("Recall", build(pb.RecallRequest, _flat(locals())))


@_takes(READ_FILTERS)
def brief(
    *,
    max_tokens: int | None = None,
    max_results: int | None = None,
    overhead_per_memory: int | None = None,
    tokenizer: str | None = None,
    exclude_ids: Strings | None = None,
    exclude_session_id: str | None = None,
    as_of: Time | None = None,
    namespace: str = "",
    also_read: Strings | None = None,
    **filters: Any,
) -> Plan[pb.BriefResponse]:
    """Stream a briefing: what to know before any question, by section, within `max_tokens`."""
    return Plan("Brief", build(pb.BriefRequest, _flat(locals())))


@_takes(FORGET_FILTERS)
def forget(
    ids: Strings | None = None,
    *,
    all: bool = False,
    query: str | None = None,
    only_secrets: bool = False,
    etag: str = "",
    dry_run: bool = False,
    namespace: str = "",
    namespace_prefix: str | EllipsisType = ...,
    request_id: str = "",
    **filters: Any,
) -> Plan[pb.ForgetResponse]:
    """Remove what matches every filter. An empty filter is refused, never ignored.

    An id that the namespace lacks is no error, so that a repeat is safe; `note` names it.
    With `dry_run`, `query="my address"` lists the memories that hold it in `matches`.
    `namespace_prefix="u/ann"` reaches `u/ann` and all under `u/ann/`, not the client's namespace.
    """
    given = _flat(locals())
    # Taken as unset, it would let `all` clear the client's namespace.
    if given["namespace_prefix"] is None:
        raise InvalidArgument("namespace_prefix: is None; give a prefix or leave it out")
    given["namespace_prefix"] = None if namespace_prefix is ... else namespace_prefix
    request = build(pb.ForgetRequest, given)
    # On the wire an empty list is no list, so only the client can tell that one was given.
    for name in FORGET_FILTERS:
        sent = getattr(request, name)
        if given.get(name) is not None and isinstance(sent, Sized) and not len(sent):
            raise InvalidArgument(f"{name}: the filter is empty; give a value or leave it out")
    return Plan("Forget", request)


def stats(*, namespace: str = "") -> Plan[pb.StatsResponse]:
    """Count what the namespace holds."""
    return Plan("Stats", build(pb.StatsRequest, locals()))


def get(
    id: str | None = None,
    *,
    key: str | None = None,
    timeline: bool = False,
    mask_all_secrets: bool = False,
    namespace: str = "",
) -> Plan[pb.Memory]:
    """Return one memory, by id or key, with its sightings and earlier versions."""
    return Plan("Get", build(pb.GetRequest, locals()), lambda reply: reply.memory)


@_takes(READ_FILTERS)
def list_(
    *,
    level: int | str | None = None,
    conflicting: bool = False,
    keyed: bool = False,
    words: str | None = None,
    merged_after: Time | None = None,
    probable_merge: bool | None = None,
    evicted_before: Time | None = None,
    with_secrets: bool = False,
    newest_first: bool = False,
    latest_first: bool = False,
    page_size: int | None = None,
    page_token: str | None = None,
    namespace: str = "",
    **filters: Any,
) -> Plan[Iterable[pb.Memory]]:
    """List the live memories that match, oldest first. Pages are fetched as they are needed."""
    return Plan("List", build(pb.ListRequest, _flat(locals())), lambda reply: reply.memories)


@_takes(READ_FILTERS)
def watch(
    *,
    start_revision: int | None = None,
    resume_token: str | None = None,
    change_types: int | str | Iterable[int | str] | None = None,
    namespace: str = "",
    **filters: Any,
) -> Plan[pb.WatchResponse]:
    """Stream the changes to matching memories, from now on. It resumes after a lost connection."""
    return Plan("Watch", build(pb.WatchRequest, _flat(locals())))


def list_namespaces(
    namespace: str = "", *, page_size: int | None = None, page_token: str | None = None
) -> Plan[Iterable[str]]:
    """List the names of the namespaces that start with `namespace`."""
    request = build(pb.ListNamespacesRequest, locals())
    return Plan("ListNamespaces", request, lambda reply: reply.namespaces)


def update(
    id: str,
    *,
    text: str | None = None,
    source: str | None = None,
    tags: Strings | None = None,
    metadata: Metadata | None = None,
    occurred_at: Time | None = None,
    expires_at: Time | None = None,
    pinned: bool | None = None,
    key: str | None = None,
    supersedes: Strings | None = None,
    both_true: Strings | None = None,
    reinstates: Strings | None = None,
    confirms_merge: bool | None = None,
    keep_secrets: bool | None = None,
    kind: int | str | None = None,
    update_mask: Strings | None = None,
    etag: str = "",
    undoable: bool = False,
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.Memory]:
    """Change the fields that are given. One that `update_mask` names without a value is cleared."""
    given = dict(locals())
    if update_mask is None:
        changed = [name for name in UPDATE_FIELDS if given[name] is not None]
        given["update_mask"] = changed or None
    return Plan("Update", build(pb.UpdateRequest, given), lambda reply: reply.memory)


def split(
    id: str,
    text: str = "",
    *,
    linked_id: str = "",
    kind: int | str | None = None,
    undoable: bool = False,
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.SplitResponse]:
    """Undo a merge: make one wording of a memory a memory of its own. Or undo a link.

    With `kind`, make `text`, a part of a captured turn, a statement of that kind.
    """
    return Plan("Split", build(pb.SplitRequest, locals()))


def undo(undo_token: bytes, *, namespace: str = "", request_id: str = "") -> Plan[pb.UndoResponse]:
    """Put back what an `update` or a `split` with `undoable` changed."""
    return Plan("Undo", build(pb.UndoRequest, locals()))


def consolidate(*, namespace: str = "") -> Plan[Iterable[pb.ConsolidateResponse]]:
    """Link the repeats and conflicts among unreviewed memories. The work is done as you iterate."""
    return Plan("Consolidate", build(pb.ConsolidateRequest, locals()), lambda reply: [reply])


def decay(
    *, dry_run: bool = False, now: Time | None = None, namespace: str = "", request_id: str = ""
) -> Plan[pb.DecayResponse]:
    """Fade unused memories and purge expired ones."""
    return Plan("Decay", build(pb.DecayRequest, locals()))


def get_policy(*, namespace: str = "") -> Plan[pb.GetPolicyResponse]:
    """Return the namespace's decay policy, and which values the namespace and the store have
    set."""
    return Plan("GetPolicy", build(pb.GetPolicyRequest, locals()))


def set_policy(
    policy: DecayPolicy | Mapping[str, float | bool] | None = None,
    *,
    summary_after_days: float | None = None,
    keywords_after_days: float | None = None,
    evict_after_days: float | None = None,
    history_days: float | None = None,
    keep_originals: bool | None = None,
    decay_interval_seconds: float | None = None,
    unset: Strings | None = None,
    all_namespaces: bool = False,
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.SetPolicyResponse]:
    """Change the decay policy of the namespace, or with `all_namespaces` that of the store."""
    given = dict(locals())
    values = {name: given.pop(name) for name in DecayPolicy.DESCRIPTOR.fields_by_name}
    request = build(pb.SetPolicyRequest, given)
    request.policy.MergeFrom(build(DecayPolicy, values))
    return Plan("SetPolicy", request)


def compact(*, namespace: str = "") -> Plan[pb.CompactResponse]:
    """Erase forgotten bytes from the files of the whole store, while it stays in use."""
    return Plan("Compact", pb.CompactRequest(namespace=namespace))


def export(*, all_namespaces: bool = False, namespace: str = "") -> Plan[Iterable[Item]]:
    """Stream whole records, which `import_` restores."""
    return Plan("Export", build(pb.ExportRequest, locals()), lambda reply: reply.items)


def import_(
    items: Iterable[Item], *, all_namespaces: bool = False, namespace: str = ""
) -> Plan[pb.ImportResponse]:
    """Restore exported records, in messages that fit. Those already there are skipped."""
    target = {"all_namespaces": all_namespaces, "namespace": namespace}
    if not isinstance(items, Iterable):
        raise InvalidArgument("items: must be the items of an export")
    checked = (_item(item, f"items[{number}]") for number, item in enumerate(items))
    requests = (build(pb.ImportRequest, {**target, "items": batch}) for batch in batches(checked))
    return Plan("Import", requests)


def describe() -> Plan[pb.DescribeResponse]:
    """Return the caller's own API key, and which store is served."""
    return Plan("Describe", pb.DescribeRequest())


def _item(item: object, path: str) -> Item:
    if not isinstance(item, Item):
        raise InvalidArgument(f"{path}: must be an Item of an export, not {type(item).__name__}")
    return item
