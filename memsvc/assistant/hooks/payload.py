"""Turns the JSON that an assistant gives a hook into an event, and a context into its output."""

import json
import os
import time
from typing import BinaryIO, Self

from memsvc.assistant.hooks.assistants import FAILURE, Json, event_name, sender_of, text_at
from memsvc.assistant.hooks.project import project_folder
from memsvc.errors import InvalidArgument

# The values of a prompt's `source` that mean the user wrote it. `sdk` is the user's own program.
USERS_SOURCES = ("", "user", "sdk")
EVENTS_OF_SUBAGENTS = ("SubagentStart", FAILURE)
MOST_BYTES = 16 << 20


class Payload:
    def __init__(self, fields: Json) -> None:
        self._fields, self._at_ns = fields, time.time_ns()
        self._name, self._assistant = event_name(fields), sender_of(fields)

    @classmethod
    def read(cls, stdin: BinaryIO) -> Self:
        data = stdin.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise InvalidArgument(f"stdin: is over the limit of {MOST_BYTES >> 20} MiB")
        try:
            fields = json.loads(data.decode(json.detect_encoding(data), "replace"))
        except (ValueError, RecursionError) as error:
            raise InvalidArgument(f"stdin: is not the JSON of a hook: {error}") from None
        if not isinstance(fields, dict) or not event_name(fields):
            raise InvalidArgument("stdin: is not the JSON of a hook: it has no hook_event_name")
        return cls(fields)

    def event(self) -> Json | None:
        """Return the event for the resident process, in one form for all assistants.

        Returns `None` for an event that is not handled, for a subagent's prompt or answer, and for
        a tool that succeeded or was interrupted.
        """
        fields = self._fields
        if not (known := self._assistant.events.get(self._name)):
            return None
        text, agent_id = known.text(fields), text_at(fields, "agent_id")
        if agent_id and known.name not in EVENTS_OF_SUBAGENTS:
            return None
        if known.name == FAILURE and (fields.get("is_interrupt") or not text.strip()):
            return None
        is_prompt = known.name == "UserPromptSubmit"
        session_id = text_at(fields, "conversation_id", "session_id", "sessionId")
        return {
            "name": known.name,
            "text": text,
            "is_notice": is_prompt and text_at(fields, "source") not in USERS_SOURCES,
            "takes_context": known.takes_context,
            "session_id": session_id or os.urandom(16).hex(),
            "agent_id": agent_id,
            "folder": project_folder(self._workspace() or text_at(fields, "cwd")),
            "at_ns": self._at_ns,
        }

    @property
    def identity(self) -> str:
        """A string that identifies the event, if the assistant may send it to several hooks, else
        ""."""
        if not self._assistant.repeats_hooks:
            return ""
        ids = ("conversation_id", "generation_id", "tool_use_id")
        text = self._assistant.events[self._name].text(self._fields)
        return repr([self._name, text, *map(self._fields.get, ids)])

    def output(self, context: str) -> str:
        """Return what the hook must print to add `context`, which may be empty, to the
        assistant's."""
        if not context:
            return self._assistant.no_output
        return json.dumps(self._assistant.output(self._name, context), ensure_ascii=False) + "\n"

    def warning(self, text: str) -> str:
        """Return what the hook must print to warn the user, at a session's start or a prompt."""
        known = self._assistant.events.get(self._name)
        if not known or known.name not in ("SessionStart", "UserPromptSubmit"):
            return self._assistant.no_output
        return json.dumps(self._assistant.warning(text)) + "\n"

    def _workspace(self) -> str:
        """Return the first folder of Cursor's workspace, or "". Cursor runs hooks in another
        folder."""
        match self._fields.get("workspace_roots"):
            case [str(first), *_]:
                return first
        return ""
