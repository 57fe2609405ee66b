"""The AppendMessages and PopMessage RPCs."""

from collections.abc import Sequence
from functools import cache

from memsvc.api import chat, limits, validation
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.remember import redaction
from memsvc.engine.remember.handler import Capture
from memsvc.engine.screening import capture_policy
from memsvc.engine.sessions import patterns
from memsvc.engine.sessions import stored as store
from memsvc.engine.sessions import validation as check
from memsvc.engine.sessions.archive import StoredArchive, embed
from memsvc.engine.sessions.redaction import redacted
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument
from memsvc.patterns.conversation import SYSTEM_ROLES, Conversation, Message
from memsvc.patterns.vector_retrieval import is_archived
from memsvc.text.secrets.screen import Screen
from memsvc.v1 import session_pb2 as pb
from memsvc.v1.memory_pb2 import ConversationMessage, RememberRequest
from memsvc.v1.session_record_pb2 import SessionHead


def append(
    core: Core, request: pb.AppendMessagesRequest, call: CallContext
) -> pb.AppendMessagesResponse:
    namespace = core.namespace(request.namespace)
    check.session_id(request.session_id)
    if not request.messages:
        raise InvalidArgument("messages: is empty; give at least one")
    validation.count("messages", request.messages, limits.ENTRIES)
    given = _checked(request.messages)
    embedded: dict[str, bytes] = {}

    @cache
    def capturing(state: bytes) -> tuple[Capture, list[Message], Screen]:
        screen = Screen(capture_policy(core.settings), call.check, state=state)
        kept = _checked([redacted(said, _filled(said, ""), screen) for said in request.messages])
        now = core.now()  # dated, so that a message differs from an equal earlier one
        conversation = RememberRequest(namespace=namespace, session_id=request.session_id)
        for place, said in enumerate(kept):
            if not screen.refuses or said.content == given[place].content:
                conversation.messages.append(_to_remember(said))
                conversation.messages[-1].occurred_at.FromMicroseconds(now + place)
        return Capture(core, conversation, call), kept, screen

    def decide(txn: WriteTxn) -> pb.AppendMessagesResponse:
        stored = store.require(txn.view, request.session_id)
        session, messages, found = stored.session, given, list[str]()
        if session.remember:
            state = redaction.read_state(txn.view, request.session_id)
            capture, messages, screen = capturing(state)
            capture.decide(txn)
            redaction.write_state(txn, request.session_id, screen.conversation.state, state)
            found = screen.found
        # Embed in the first attempt, which holds no lock. Later attempts reuse the vectors.
        archives = session.pattern == pb.PATTERN_VECTOR_RETRIEVAL
        texts = [msg.content for msg in messages if is_archived(msg)]
        if archives and texts and not embedded and not txn.locked:
            with call.stage("embed"):
                embedded.update(embed(core.embedder, texts, call))
        pattern = patterns.restore(stored.head, StoredArchive(core, stored, call, embedded))
        counts = _system_counts(pattern, stored.head)
        for msg in messages:
            call.check()
            pattern.add(msg)
            session.message_count = min(session.message_count + 1, limits.INT32_MAX)
            if msg.role in SYSTEM_ROLES:
                counts[msg] = session.message_count
        patterns.capture(pattern, stored.head)
        stored.head.system_counts[:] = [counts[msg] for msg in pattern.system if msg in counts]
        stored.save(txn)
        return pb.AppendMessagesResponse(session=session, secrets=found)

    return core.mutate(namespace, request, pb.AppendMessagesResponse, decide, call)


def pop(core: Core, request: pb.PopMessageRequest, call: CallContext) -> pb.PopMessageResponse:
    namespace = core.namespace(request.namespace)
    check.session_id(request.session_id)

    def decide(txn: WriteTxn) -> pb.PopMessageResponse:
        stored = store.require(txn.view, request.session_id)
        head, session = stored.head, stored.session
        pattern = patterns.restore(head, StoredArchive(core, stored, call))
        if pattern.system and (
            head.system_counts[-1:] == [session.message_count] or not head.turns
        ):
            msg: Message | None = pattern.system.pop()
            del head.system_counts[-1:]
        else:
            msg = pattern.pop()
        if msg is None:
            return pb.PopMessageResponse(session=session)
        if session.pattern == pb.PATTERN_VECTOR_RETRIEVAL and is_archived(msg) and head.next_part:
            stored.pop()
        session.message_count = max(session.message_count - 1, 0)
        patterns.capture(pattern, head)
        stored.save(txn)
        return pb.PopMessageResponse(message=patterns.from_message(msg), session=session)

    return core.mutate(namespace, request, pb.PopMessageResponse, decide, call)


def _system_counts(pattern: Conversation, head: SessionHead) -> dict[Message, int]:
    return dict(zip(reversed(pattern.system), reversed(head.system_counts), strict=False))


def _checked(messages: Sequence[pb.ChatMessage]) -> list[Message]:
    filled = [_filled(said, f"messages[{place}]") for place, said in enumerate(messages)]
    for place, said in enumerate(filled):
        check.message(f"messages[{place}]", said)
    return list(map(patterns.to_message, filled))


def _filled(said: pb.ChatMessage, field: str) -> pb.ChatMessage:
    reading = chat.read(said.original, field) if said.original else None
    if reading is None or said.role:
        return said
    return pb.ChatMessage(
        role=reading.role,
        content="\n\n".join([*reading.outputs, *reading.said]),
        tool_call_ids=reading.call_ids,
        tool_call_id=next(iter(reading.result_ids), ""),
        more_tool_call_ids=reading.result_ids[1:],
        payload="\n".join(reading.arguments),
        original=said.original,
    )


def _to_remember(msg: Message) -> ConversationMessage:
    if msg.original:
        return ConversationMessage(original=msg.original)
    is_result = msg.tool_call_id and msg.role != "assistant"
    return ConversationMessage(role="tool" if is_result else msg.role, content=msg.content)
