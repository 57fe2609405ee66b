"""Exports sessions, and validates and writes the ones that are imported."""

from collections.abc import Iterator
from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from memsvc.api import validation
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.sessions import stored as store
from memsvc.engine.sessions import validation as check
from memsvc.engine.sessions.removal import mark_import
from memsvc.engine.sessions.stored import EPISODE, KEY_BYTES, KIND, MESSAGE, VECTORS, StoredSession
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument
from memsvc.patterns.conversation import SYSTEM_ROLES
from memsvc.patterns.hierarchical_summary import TOP_LEVEL
from memsvc.storage.base import Table
from memsvc.v1 import session_pb2 as pb
from memsvc.v1.record_pb2 import SessionPart
from memsvc.v1.session_record_pb2 import SessionHead

Stored = TypeVar("Stored", bound=Message)

_KEY_BYTES = 17  # an exported part's key: the incarnation, the kind and the number


def export_sessions(core: Core, namespace: str, call: CallContext) -> Iterator[SessionPart]:
    """Yield the parts of the namespace's live sessions, each session as of one commit."""
    view = core.view(namespace)
    for stored in store.scan(view):
        if store.is_live(stored.session, view.now):
            yield from _exported(stored, call)


def _exported(stored: StoredSession, call: CallContext) -> Iterator[SessionPart]:
    """Yield a session's parts and then its head, so that a partial import shows no session.

    If a part is dropped before it is read, or a pop frees a part's number for another message, the
    export continues with the newer head and the parts written since.
    """
    session_id, first = stored.session.session_id, 0
    kind = EPISODE if stored.session.pattern == pb.PATTERN_STRUCTURED_EPISODIC else MESSAGE
    while stored.numbers:
        is_whole = True
        for numbers in stored.pages(call, first):
            parts = stored.read(kind, numbers)
            if len(parts) < len(numbers):
                is_whole = False
            for number, value in parts.items():
                key = stored.part_key(kind, number)[KEY_BYTES:]
                yield SessionPart(session_id=session_id, key=key, value=value)
        newer = store.find(stored.view, session_id)
        if newer is None:
            return
        if newer.head == stored.head:  # any missing parts were never imported
            break
        first = newer.first_new_part(stored.head)
        if is_whole and first == stored.head.next_part:
            break
        stored = newer
    yield SessionPart(session_id=session_id, value=stored.head.SerializeToString())


def import_session_part(txn: WriteTxn, part: SessionPart) -> bool:
    """Write one exported part or head of a session. Returns False if it was skipped.

    It is skipped if it is already stored, or if a live session has that id.
    """
    try:
        key = store.session_key(check.session_id(part.session_id))
        content = _checked_part(part) if part.key else _checked_head(part)
    except InvalidArgument as error:
        raise InvalidArgument(f"session.{error}") from None
    table, value = Table.SESSION_PARTS if part.key else Table.SESSIONS, content.SerializeToString()
    if store.at_key(txn.view, key):
        return False
    if part.key:
        mark_import(txn, key)
    if value in txn.view.read(table, [key + part.key]):
        return False
    txn.write(table, key + part.key, value)
    if isinstance(content, SessionHead):
        imported = StoredSession(txn.view, content)
        for left in store.part_keys(txn.view, key):  # left by an expired session with this id
            if not imported.keeps(left) or left[KIND] == VECTORS:
                txn.write(Table.SESSION_PARTS, left, None)
    return True


def _checked_part(part: SessionPart) -> Message:
    if len(part.key) != _KEY_BYTES or part.key[KIND] not in (MESSAGE, EPISODE):
        raise InvalidArgument("key: is not that of a session's part; export it again")
    if part.key[KIND] == EPISODE:
        episode = _parse(pb.Episode, part.value)
        check.episode("value", episode)
        return episode
    message = _parse(pb.ChatMessage, part.value)
    check.message("value", message)
    validation.text("value.content", message.content)
    _expect(message.role not in SYSTEM_ROLES, "role")
    return message


def _checked_head(part: SessionPart) -> SessionHead:
    head = _parse(SessionHead, part.value)
    session = head.session
    check.size("value", "has", head.ByteSize(), check.HEAD_BYTES)
    _expect(session.session_id == part.session_id, "session_id")
    _expect(check.options(session.pattern, session.options) == session.options, "options")
    _expect(min(session.ttl_seconds, session.message_count, session.episode_count) >= 0, "session")
    _expect(0 <= head.next_part < 2**62, "next_part")
    for field in ("created_at", "updated_at", "expires_at"):
        validation.moment(session, field, "value.")
    levels = [summary.level for summary in head.summaries]
    _expect(levels == sorted(levels, reverse=True), "summaries")
    _expect(len(levels) <= max((session.options.fanout - 1) * (TOP_LEVEL + 1), 1), "summaries")
    for summary in head.summaries:
        _expect(0 <= summary.level <= TOP_LEVEL, "summaries")
        _expect(len(summary.text) <= session.options.summary_chars, "summaries")
    _expect(len(head.system) <= check.SYSTEM_MESSAGES, "system")
    _expect(SessionHead(system=head.system).ByteSize() <= check.SYSTEM_BYTES, "system")
    for message in head.system:
        check.message("value.system", message)
        _expect(message.role in SYSTEM_ROLES, "system")
    for turn in (*head.turns, *head.waiting):
        _expect(0 < turn.ByteSize() <= check.TURNS_BYTES - check.FRAMING, "turns")
        for message in turn.messages:
            check.message("value.turns", message)
            _expect(message.role not in SYSTEM_ROLES, "turns")
    return head


def _parse(kind: type[Stored], value: bytes) -> Stored:
    try:
        content = kind.FromString(value)
    except DecodeError:
        raise InvalidArgument(f"value: is no {kind.__name__}; export it again") from None
    content.DiscardUnknownFields()
    return content


def _expect(holds: bool, field: str) -> None:
    if not holds:
        raise InvalidArgument(f"value.{field}: is not as memsvc writes it; export it again")
