"""The Forget RPC."""

import bisect
import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile

from google.protobuf.unknown_fields import UnknownFieldSet

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.filters import FORGET_FILTERS, forget_filters
from memsvc.engine import matches, stored_policy, tombstones
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.filters import forget_scope, sparing_scope
from memsvc.engine.records import edits, erased_texts, history, sightings
from memsvc.engine.records.to_proto import check_etag
from memsvc.engine.remember import ledger
from memsvc.engine.screening import secrets_in
from memsvc.engine.sessions.removal import count_sessions, delete_session
from memsvc.engine.txn import idempotency
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write import stored_secrets, twins
from memsvc.engine.write.erasure import Eraser
from memsvc.errors import InvalidArgument
from memsvc.index.search import Scope
from memsvc.storage.base import Table
from memsvc.v1.memory_pb2 import ForgetRequest, ForgetResponse
from memsvc.v1.record_pb2 import Record, Witness

NO_SUCH_NAMESPACE = "no namespace has that name"
MORE_MATCH = "more memories match than are listed; forget these, and ask again"
NO_WILDCARD = "; * is no wildcard here"
NOT_AN_ID = "an id is sixteen hexadecimal digits; to find one by a description, use query"
IDS_SHOWN = 10
_REMOVALS = ("removed", "trimmed", "removed_from_history", "removed_sessions")


def forget(core: Core, request: ForgetRequest, call: CallContext) -> ForgetResponse:
    filters = _checked_filters(request)
    if request.HasField("namespace_prefix"):
        return _forget_prefix(core, request, filters, call)
    namespace = core.namespace(request.namespace)
    if request.HasField("query"):
        return _describe(core, namespace, request, call)
    tombstones.record(core, request, namespace)
    return _forget_one(core, namespace, request, filters, call)


def _describe(
    core: Core, namespace: str, request: ForgetRequest, call: CallContext
) -> ForgetResponse:
    """A Forget with a `query`: list the matching memories, and count what would be removed."""
    view = core.view(namespace)
    found = matches.described(core, view, request.query, forget_scope(request, view.now), call)
    by_id = copy.copy(request)
    by_id.ids[:] = [match.id for match in found[: matches.MOST]]
    if found:
        reply = _forget_one(core, namespace, by_id, list(forget_filters(by_id)), call)
    else:
        reply = ForgetResponse(total_memories=view.search.count(view.now))
        reply.note = _note(view)
    if len(found) > matches.MOST:
        reply.note = MORE_MATCH
    copies = [match for match in reply.matches if match.id not in by_id.ids]
    del reply.matches[:]
    reply.matches.extend([*found, *copies][: matches.MOST])
    return reply


def _forget_prefix(
    core: Core, request: ForgetRequest, filters: list[str], call: CallContext
) -> ForgetResponse:
    """Apply a Forget to the namespace named by the prefix, and to every namespace below it.

    Each namespace is one commit with its own receipt, so a retry resumes where this call stopped.
    The prefix's own namespace comes last, and its receipt holds the whole reply, so a late retry
    does not touch namespaces created since.
    """
    validation.namespace_prefix(prefix := request.namespace_prefix)
    for field in ("namespace", "etag", "query"):
        if getattr(request, field):
            raise InvalidArgument(
                f"namespace_prefix: cannot be combined with {field}; give one of them"
            )
    retry_key = idempotency.request_key(request)
    if retry_key and (earlier := idempotency.replay(core.view(prefix), retry_key)) is not None:
        return ForgetResponse.FromString(earlier)
    tombstones.record(core, request, prefix)
    below = ForgetResponse(note=_no_such(prefix))
    for namespace in _names_below(core, prefix):
        call.check()
        _add(below, namespace, _forget_one(core, namespace, request, filters, call))

    def with_those_below(own: ForgetResponse) -> ForgetResponse:
        total = copy.copy(below)
        _add(total, prefix, own)
        return total

    return _forget_one(core, prefix, request, filters, call, with_those_below)


def _names_below(core: Core, prefix: str) -> Iterator[str]:
    """Every namespace under `prefix/`. Even one without memories may still hold a ledger."""
    alike = takewhile(lambda name: name.startswith(prefix), core.storage.all_namespaces(prefix))
    return (name for name in alike if name.startswith(f"{prefix}/"))


def _add(total: ForgetResponse, namespace: str, part: ForgetResponse) -> None:
    for count in (*_REMOVALS, "total_memories"):
        setattr(total, count, getattr(total, count) + getattr(part, count))
    if not part.note:
        total.note = ""
    if any(getattr(part, count) for count in _REMOVALS):
        total.namespace_count += 1
        bisect.insort(total.namespaces, namespace)
        del total.namespaces[limits.PAGE_SIZE :]


def _no_such(namespace: str) -> str:
    return NO_SUCH_NAMESPACE + NO_WILDCARD if "*" in namespace else NO_SUCH_NAMESPACE


def _note(view: ReadView) -> str:
    return _no_such(view.namespace) if view.is_empty(Table.RECORDS, Table.SESSIONS) else ""


def _unknown_ids(txn: WriteTxn, ids: Sequence[str]) -> str:
    """A note for the reply about the ids that name no record, or "" if all do.

    It quotes only well-formed ids, since the reply is stored for retries and must hold no user
    text.
    """
    known = {record.id for record in txn.fetch(ids)}
    unknown = [each for each in dict.fromkeys(ids) if each not in known]
    notes = []
    if named := list(filter(records.is_id, unknown)):
        more = f" and {len(named) - IDS_SHOWN:,} more" if len(named) > IDS_SHOWN else ""
        notes.append(f"the namespace has no memory {', '.join(named[:IDS_SHOWN])}{more}")
    if len(named) < len(unknown):
        notes.append(NOT_AN_ID)
    return "; ".join(notes)


def _forget_one(
    core: Core,
    namespace: str,
    request: ForgetRequest,
    filters: list[str],
    call: CallContext,
    complete: Callable[[ForgetResponse], ForgetResponse] = lambda reply: reply,
) -> ForgetResponse:
    """Apply a Forget to one namespace in one commit. `complete` may amend the reply first."""
    embeddings = Embeddings(core, call)

    def decide(txn: WriteTxn) -> ForgetResponse:
        note = _note(txn.view)
        if not note and not request.HasField("namespace_prefix"):
            note = _unknown_ids(txn, request.ids)
        reply = _forget_namespace(txn, request) if request.all else forget_matches(txn)
        reply.note = note
        if request.dry_run:
            reply.total_memories = txn.view.search.count(txn.now)
        return complete(reply)

    def forget_matches(txn: WriteTxn) -> ForgetResponse:
        eraser = Eraser(txn, None if request.dry_run else embeddings)
        for record in _targets(txn, request, filters):
            eraser.keep_only(record, _parts_left(record, request))
        eraser.erase_copies(sparing_scope(request, txn.now))
        if request.source:
            by_anyone = copy.copy(request)
            by_anyone.ClearField("source")
            scope = forget_scope(by_anyone, txn.now)
            eraser.erase_quotes_of(request.source, request.session_id, scope)
        seen = (each for old in eraser.before.values() for each in records.all_sightings(old))
        ledger.mark_forgotten(txn, {each.session_id for each in seen if each.captured})
        was_live = {each: records.is_live(old, txn.now) for each, old in eraser.before.items()}
        gone = {each: old for each, old in eraser.before.items() if txn.get(each) is None}
        history.close_gaps(txn, gone)
        had_session = filters == ["session_id"] and delete_session(txn, request.session_id)
        if filters == ["session_id"]:
            ledger.delete(txn, request.session_id)
        txn.erased.update(was_live)
        removed = sum(1 for each in gone if was_live[each])
        reached = eraser.before.values() if request.dry_run and request.ids else ()
        listed = [old for old in reached if not records.is_expired(old, txn.now)]
        texts = [] if request.HasField("query") else erased_texts.of(txn, listed)
        return ForgetResponse(
            removed=removed,
            removed_from_history=len(gone) - removed,
            removed_sessions=1 if had_session else 0,
            trimmed=len(was_live) - len(gone),
            total_memories=txn.total_memories(),
            matches=map(matches.match_of, listed[: matches.MOST]),
            erased_texts=erased_texts.shown(texts),
            erased_texts_omitted=len(texts[erased_texts.MOST :]),
        )

    if request.dry_run:
        return decide(WriteTxn(core.view(namespace)))
    return core.mutate(namespace, request, ForgetResponse, decide, call)


def _checked_filters(request: ForgetRequest) -> list[str]:
    if len(unknown := UnknownFieldSet(request)):
        raise InvalidArgument(
            f"field {unknown[0].field_number}: is unknown to this server, and ignoring it could "
            "forget too much; upgrade the server or leave the field out"
        )
    filters = list(forget_filters(request))
    query = ["query"] if request.HasField("query") else []
    if query and not request.dry_run:
        raise InvalidArgument("query: only finds memories; set dry_run, then forget them by id")
    if query:
        validation.text("query", request.query, limits.QUERY_BYTES)
    narrowing = [*filters, *query]
    if request.all and narrowing:
        raise InvalidArgument(f"all: cannot be combined with {narrowing[0]}; give one of them")
    if not request.all and not narrowing:
        raise InvalidArgument(
            f"no filter is given; set all to remove everything, or {', '.join(FORGET_FILTERS)}"
        )
    for field in filters:
        if getattr(request, field) == "":
            raise InvalidArgument(f"{field}: is set but empty; fill it in or leave it out")
    if request.only_secrets and narrowing != ["ids"]:
        raise InvalidArgument("only_secrets: needs ids, and takes no other filter")
    if request.etag and len(request.ids) != 1:
        raise InvalidArgument("etag: belongs to one memory; give exactly one of ids")
    validation.names("ids", request.ids, limits.IDS)
    return filters


def _targets(txn: WriteTxn, request: ForgetRequest, filters: list[str]) -> list[Record]:
    """Return the records that a Forget removes or trims.

    These are the records that pass its filters, and the history of those that are removed whole. A
    Forget by id also takes their twins, the records that a recall shows as the same memory.
    """
    if filters == ["ids"]:
        found = txn.fetch(dict.fromkeys(request.ids))
    else:
        found = txn.select(forget_scope(request, txn.now))
    for record in found:
        check_etag(record, request.etag)
    if request.only_secrets:
        held = dict.fromkeys(each for record in found for each in (record.id, *record.history))
        return [record for record in txn.fetch(held) if any(secrets_in(record))]
    if request.source or request.session_id:
        return [record for record in found if _has_said(request, record)]
    whole = [record for record in found if not _spared_by_tags(request, record)]
    alike = twins.of(txn, whole, sparing_scope(request, txn.now)) if request.ids else []
    replaced = txn.fetch(each for record in (*whole, *alike) for each in record.history)
    return list({record.id: record for record in (*found, *alike, *replaced)}.values())


def _forget_namespace(txn: WriteTxn, request: ForgetRequest) -> ForgetResponse:
    search = txn.view.search
    live, held = search.count(txn.now), len(search.select(Scope(txn.now, history=True)))
    # Receipts that hold no text must stay, or a late retry of a Store would bring its memories
    # back. The decay policy must stay too, since its owner still wants it for later writes.
    policy = stored_policy.read(txn.view.storage, txn.view.namespace)
    if request.request_id or policy.ListFields() or not txn.view.is_empty(Table.RECEIPTS):
        txn.clear(set(Table) - {Table.RECEIPTS})
        stored_policy.write(txn, policy)
    else:
        txn.drop()
    sessions = count_sessions(txn.view)
    return ForgetResponse(removed=live, removed_from_history=held - live, removed_sessions=sessions)


def _parts_left(record: Record, request: ForgetRequest) -> list[Record]:
    """The records that remain of `record` after the Forget; none if it removes every sighting."""
    if request.only_secrets:
        return stored_secrets.without_secrets(record)
    if spared := _spared_by_tags(request, record):
        return sightings.without(
            record, lambda wording, each: wording.meaning not in spared and _is_meant(request, each)
        )
    return edits.without(record, partial(_is_meant, request))


def _spared_by_tags(request: ForgetRequest, record: Record) -> set[int]:
    """Return which wordings a Forget by tags must leave in the record, by their `meaning` numbers.

    A wording that was merged only as a probable repeat may be a different fact. So each such
    wording is judged alone, and the record's other wordings together, and only those that were
    written with the tags are removed. If none was, the tags belong to the whole memory and nothing
    is spared.
    """
    probable = {wording.meaning for wording in records.probable_wordings(record)}
    if not probable or not (request.tags or request.all_tags):
        return set()
    groups = [{meaning} for meaning in probable]
    groups.append({wording.meaning for wording in record.wordings} - probable)

    def is_named(meanings: set[int]) -> bool:
        worded = (wording for wording in record.wordings if wording.meaning in meanings)
        tags = {tag for wording in worded for each in wording.witnesses for tag in each.tags}
        has_one = not request.tags or not tags.isdisjoint(request.tags)
        return has_one and tags.issuperset(request.all_tags)

    if not any(map(is_named, groups)):  # the tags belong to the memory as a whole
        return set()
    return {meaning for group in groups if not is_named(group) for meaning in group}


def _has_said(request: ForgetRequest, record: Record) -> bool:
    of_format_1 = (Witness(source=edit.source) for edit in record.edits if not edit.witnesses)
    return any(_is_meant(request, w) for w in (*records.all_sightings(record), *of_format_1))


def _is_meant(request: ForgetRequest, sighting: Witness) -> bool:
    return request.source in ("", sighting.source) and request.session_id in (
        "",
        sighting.session_id,
    )
