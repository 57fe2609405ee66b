"""Redacts the secrets in the messages of a session that was created with `remember`."""

import copy

from memsvc.engine.remember.messages import SILENT_ROLES
from memsvc.text.secrets.screen import Screen
from memsvc.v1.session_pb2 import ChatMessage


def redacted(given: ChatMessage, filled: ChatMessage, screen: Screen) -> ChatMessage:
    """A copy of the message `given`, with its secrets redacted.

    `filled` is the same message with its fields filled in from its `original`.
    """
    # Scan the tool calls first, since the message's text may repeat a secret from them.
    for line in filled.payload.splitlines():
        screen.json(line)
    is_turn = filled.role not in SILENT_ROLES and not filled.tool_call_id
    if is_turn and filled.content:
        screen.turn(filled.content)
    screen.fields(said := copy.copy(given))
    said.content = screen.text(said.content) if is_turn else screen.json(said.content)
    said.payload, said.original = screen.json(said.payload), screen.json(said.original)
    return said
