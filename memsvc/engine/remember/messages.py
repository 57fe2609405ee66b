"""Parses a Remember request into turns, dropping system, tool and narration messages.

Each turn gets a hash, called its mark, by which the session's ledger recognizes it if it is resent.
"""

from collections import Counter
from dataclasses import dataclass

from memsvc.api import chat, limits, validation
from memsvc.api.context import CallContext
from memsvc.capture.noise import is_narration, is_notice, pasted_in, without_asides
from memsvc.capture.turns import PARTICIPANT, SUMMARY, Turn
from memsvc.patterns.conversation import SYSTEM_ROLES
from memsvc.text.content_hash import mark_of
from memsvc.text.secrets.screen import Screen
from memsvc.v1 import memory_pb2 as pb

SILENT_ROLES = (*SYSTEM_ROLES, "tool", "function", "reasoning")
ASSISTANT_ROLES = ("assistant", "model", "ai", "bot", "chatbot", SUMMARY)


@dataclass(frozen=True)
class Said:
    """One parsed message: something that a speaker said, or a machine's notice."""

    message: pb.ConversationMessage
    role: str
    turn: Turn
    mark: bytes
    is_notice: bool  # a machine wrote it in the user's turn
    secrets: tuple[str, ...] = ()  # the kinds of secret found in its text


def spoken(request: pb.RememberRequest, screen: Screen, call: CallContext) -> list[Said]:
    said: list[Said] = []
    seen = Counter[bytes]()
    for place, message in enumerate(request.messages):
        call.check()
        at, role, name = f"messages[{place}]", message.role, message.name
        reading = chat.read(message.original, at) if message.original else chat.Reading()
        role, name = role or reading.role, name or reading.name
        validation.text(f"{at}.role", role, limits.NAME_BYTES)
        validation.name(f"{at}.name", name)
        when = validation.moment(message, "occurred_at", f"{at}.")
        given = role, name
        role, name = screen.name("source", role), screen.name("source", name)
        if screen.refuses and (role, name) != given:
            continue
        role, raw = role.strip().lower(), message.content or "\n\n".join(reading.said)
        if role in SILENT_ROLES:
            continue
        is_assistant, text = role in ASSISTANT_ROLES, without_asides(raw)
        is_machines = not is_assistant and is_notice(raw)
        if not (text or is_machines) or (reading.call_ids and is_narration(text)):
            continue
        if said and said[-1].role == role == "assistant" and is_narration(said[-1].turn.text):
            said.pop()
        turn = Turn(
            name or role, text, bool(name), is_assistant, pasted_in(raw), role == PARTICIPANT
        )
        said.append(Said(message, role, turn, mark_for(turn, when, seen), is_machines))
    return said


def mark_for(turn: Turn, when: int | None, seen: Counter[bytes]) -> bytes:
    """The hash that identifies a message in the ledger.

    `seen` counts equal messages so far, so the second "Yes." gets a different hash from the first.
    """
    # If a participant is later identified as the user, their messages get new hashes. They are then
    # processed again, and yield statements.
    speaker = (PARTICIPANT, turn.speaker) if turn.is_participant else turn.speaker
    mark = mark_of(speaker, turn.text, when)
    seen[mark] += 1
    return mark_of(mark, seen[mark])
