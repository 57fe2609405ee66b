"""Redacts the messages of a session that remembers."""

import copy

from memsvc.engine.remember.messages import SILENT_ROLES
from memsvc.text.secrets.screen import Screen
from memsvc.v1.session_pb2 import ChatMessage


def redacted(given: ChatMessage, filled: ChatMessage, screen: Screen) -> ChatMessage:
    """`filled` is the message with the fields that were read from its `original`."""
    for line in filled.payload.splitlines():  # its words may repeat a secret of its tool calls
        screen.json(line)
    is_turn = filled.role not in SILENT_ROLES and not filled.tool_call_id
    if is_turn and filled.content:
        screen.turn(filled.content)
    screen.fields(said := copy.copy(given))
    said.content = screen.text(said.content) if is_turn else screen.json(said.content)
    said.payload, said.original = screen.json(said.payload), screen.json(said.original)
    return said
