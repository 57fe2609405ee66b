"""Reads the JSON that Claude Code gives a hook."""

import json
import os
import time
from typing import Any, BinaryIO

from memsvc.assistant.hooks.project import project_folder
from memsvc.errors import InvalidArgument

# Each event that is handled, with the field that has its text.
EVENTS = {
    "SessionStart": "source",
    "UserPromptSubmit": "prompt",
    "Stop": "last_assistant_message",
    "PostCompact": "compact_summary",
}
# The `source` of a prompt that is the user's word. `sdk` is a person's own program.
USERS_SOURCES = ("", "user", "sdk")
MOST_BYTES = 16 << 20


def read_event(stdin: BinaryIO) -> dict[str, Any] | None:
    """What the resident process needs of it. `None` for another event, and for a subagent's."""
    at_ns, data = time.time_ns(), stdin.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise InvalidArgument(f"stdin: is over the limit of {MOST_BYTES >> 20} MiB")
    try:
        payload = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"stdin: is not the JSON of a hook: {error}") from None
    if not isinstance(payload, dict) or not (name := _text(payload, "hook_event_name")):
        raise InvalidArgument("stdin: is not the JSON of a hook: it has no hook_event_name")
    if name not in EVENTS or payload.get("agent_id"):
        return None
    return {
        "name": name,
        "text": _text(payload, EVENTS[name]),
        "is_notice": name == "UserPromptSubmit" and _text(payload, "source") not in USERS_SOURCES,
        "session_id": _text(payload, "session_id") or os.urandom(16).hex(),
        "folder": project_folder(_text(payload, "cwd")),
        "at_ns": at_ns,
    }


def _text(payload: dict[str, Any], field: str) -> str:
    if not isinstance(value := payload.get(field), str | None):
        raise InvalidArgument(f"stdin: {field} must be a string")
    return (value or "").encode(errors="replace").decode()  # without lone surrogates
