"""Sessions in an export, and their checks on the way back in."""

from collections.abc import Iterator
from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from memsvc.calls import Call
from memsvc.engine import checks
from memsvc.engine import sessions_checks as check
from memsvc.engine import sessions_stored as store
from memsvc.engine.core import Core
from memsvc.engine.draft import Draft
from memsvc.engine.sessions_stored import EPISODE, KEY_BYTES, MESSAGE, VECTORS
from memsvc.errors import InvalidArgument
from memsvc.patterns.conversation import SYSTEM_ROLES
from memsvc.patterns.hierarchical_summary import TOP_LEVEL
from memsvc.storage.base import Table
from memsvc.v1 import session_pb2 as pb
from memsvc.v1.record_pb2 import SessionPart
from memsvc.v1.session_record_pb2 import SessionHead

Stored = TypeVar("Stored", bound=Message)

_KIND = slice(8, 9)  # in an exported key, between the incarnation and the number
_KEY_BYTES = 17


def export_sessions(core: Core, namespace: str) -> Iterator[SessionPart]:
    """The live sessions, each with its head last, so that half an import shows no session."""
    view = core.view(namespace)
    for stored in store.scan(view):
        if not store.is_live(stored.session, view.now):
            continue
        session_id = stored.session.session_id
        kind = EPISODE if stored.session.pattern == pb.PATTERN_STRUCTURED_EPISODIC else MESSAGE
        for numbers in stored.pages(Call()):
            for number, value in stored.read(kind, numbers).items():
                key = stored.part_key(kind, number)[KEY_BYTES:]
                yield SessionPart(session_id=session_id, key=key, value=value)
        yield SessionPart(session_id=session_id, value=stored.head.SerializeToString())


def import_session_part(draft: Draft, part: SessionPart) -> bool:
    """Whether it was written. A live session of that id is left as it is."""
    try:
        key = store.session_key(check.session_id(part.session_id))
        content = _checked_part(part) if part.key else _checked_head(part)
    except InvalidArgument as error:
        raise InvalidArgument(f"session.{error}") from None
    table, value = Table.SESSION_PARTS if part.key else Table.SESSIONS, content.SerializeToString()
    if store.find(draft.view, part.session_id) or value in draft.view.read(table, [key + part.key]):
        return False
    draft.write(table, key + part.key, value)
    if isinstance(content, SessionHead):
        own = key + content.incarnation.to_bytes(8)
        for left in store.part_keys(draft.view, key):  # by an expired session of the same id
            if not left.startswith(own) or left[KEY_BYTES:][_KIND] == VECTORS:
                draft.write(Table.SESSION_PARTS, left, None)
    return True


def _checked_part(part: SessionPart) -> Message:
    if len(part.key) != _KEY_BYTES or part.key[_KIND] not in (MESSAGE, EPISODE):
        raise InvalidArgument("key: is not that of a session's part; export it again")
    if part.key[_KIND] == EPISODE:
        episode = _parse(pb.Episode, part.value)
        check.episode("value", episode)
        return episode
    message = _parse(pb.ChatMessage, part.value)
    check.message("value", message)
    checks.text("value.content", message.content)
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
        checks.moment(session, field, "value.")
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
