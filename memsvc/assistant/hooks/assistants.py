"""Each assistant's hook protocol: its events, the fields with their text, and its output."""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from memsvc.errors import InvalidArgument

Json = dict[str, Any]

FAILURE = "PostToolUseFailure"
# Failures of these tools are the assistant's own slips, with no fix worth remembering.
FILE_TOOLS = ("Read", "Edit", "Write", "NotebookEdit", "Glob", "Grep")

# Codex's header above a failed command's output, from `Exit code: 1` to `Output:`.
_CODEX_FAILURE = re.compile(
    r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Exit code:|Process exited with code) -?[1-9]\d*\n"
    r"(?:.*\n){0,3}?(?:Final output|Output):\n"
)
# Gemini's report of a failed command: `Output: ...`, then a line such as `Exit Code: 1`.
_GEMINI_FAILURE = re.compile(
    r"(?:<\w+>\s*)?Output: (?P<output>(?s:.*))\nExit Code: -?[1-9]\d*"
    r"(?:\n(?:Signal|Background PIDs|Process Group PGID): .*+){0,3}\s*+(?:</\w+>\s*)?"
)
_GEMINI_CONTEXT = re.compile(r"<hook_context>[^<]*</hook_context>\s*")


def text_at(payload: Json, *fields: str) -> str:
    """Return the first non-empty string among these fields of a hook's payload, or ""."""
    for field in fields:
        if not isinstance(value := payload.get(field), str | None):
            raise InvalidArgument(f"stdin: {field} must be a string")
        if value:
            return value.encode(errors="replace").decode()  # without lone surrogates
    return ""


def event_name(payload: Json) -> str:
    return text_at(payload, "hook_event_name", "hookEventName")


class Event(NamedTuple):
    """How to handle one of an assistant's hook events. `text` extracts its text from the
    payload."""

    name: str  # Claude Code's name for the event, used for every assistant
    text: Callable[[Json], str]
    takes_context: bool = False
    matcher: str = ""  # the tools that the hook is installed for; empty for all


def _system_message(text: str) -> Json:
    return {"systemMessage": text}


class Assistant(NamedTuple):
    events: Mapping[str, Event]  # by the assistant's own names
    output: Callable[[str, str], Json]  # (event name, context) -> the JSON that the hook prints
    no_output: str = ""
    repeats_hooks: bool = False  # whether it runs Claude Code's hooks beside its own
    warning: Callable[[str], Json] = _system_message  # the JSON that shows a text to the user


def _field(name: str) -> Callable[[Json], str]:
    return lambda payload: text_at(payload, name)


def _object_at(payload: Json, field: str) -> Json:
    """Return the JSON object in a field, parsing it if it is a string. Anything else gives `{}`."""
    value = payload.get(field)
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}


def _claude_code_error(payload: Json) -> str:
    return "" if payload.get("tool_name") in FILE_TOOLS else text_at(payload, "error")


def _codex_error(payload: Json) -> str:
    """Return the output of a command that Codex ran, if its header shows a non-zero exit status."""
    if not isinstance(payload.get("tool_response"), str):
        return ""
    response = text_at(payload, "tool_response")
    header = _CODEX_FAILURE.match(response)
    return response[header.end() :] if header else ""


def _gemini_prompt(payload: Json) -> str:
    """Return the prompt, without the session-start context that headless Gemini puts before it."""
    return _GEMINI_CONTEXT.sub("", text_at(payload, "prompt"))


def _gemini_error(payload: Json) -> str:
    """Return a tool's error message, or the output of a failed command, which Gemini calls no
    error."""
    response = _object_at(payload, "tool_response")
    if message := text_at(_object_at(response, "error"), "message"):
        return message
    if not isinstance(response.get("llmContent"), str):
        return ""
    failure = _GEMINI_FAILURE.fullmatch(text_at(response, "llmContent"))
    return failure["output"] if failure else ""


def _cursor_error(payload: Json) -> str:
    result = _object_at(payload, "tool_output")
    if not result.get("exitCode"):
        return ""
    return f"{text_at(result, 'stdout', 'output')}\n{text_at(result, 'stderr')}".strip()


def _nested_output(event: str, context: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}


def _gemini_output(event: str, context: str) -> Json:
    """Return Gemini's hook output, with `&lt;` escaped once more.

    Gemini turns `<` into `&lt;`, which would make our own tags look like tags escaped in a memory.
    """
    return _nested_output(event, context.replace("&lt;", "&amp;lt;"))


def _cursor_output(_event: str, context: str) -> Json:
    return {"additional_context": context}


def _cursor_warning(text: str) -> Json:
    """Ask the model to pass a warning on. Cursor shows a hook's text only if the hook blocks."""
    return {"additional_context": f"Tell the user this: {text}"}


_START = Event("SessionStart", _field("source"), takes_context=True)
_FRESH_START = _START._replace(text=lambda _: "startup")
_PROMPT = Event("UserPromptSubmit", _field("prompt"), takes_context=True)
_PROMPT_WITHOUT_CONTEXT = _PROMPT._replace(takes_context=False)
_STOP = Event("Stop", _field("last_assistant_message"))
_SUBAGENT = Event("SubagentStart", _field("agent_type"), takes_context=True)

CLAUDE_CODE = Assistant(
    {
        "SessionStart": _START,
        "UserPromptSubmit": _PROMPT,
        "Stop": _STOP,
        "PostCompact": Event("PostCompact", _field("compact_summary")),
        "SubagentStart": _SUBAGENT,
        FAILURE: Event(FAILURE, _claude_code_error, takes_context=True),
    },
    _nested_output,
)
CODEX = Assistant(
    {
        "SessionStart": _START,
        "UserPromptSubmit": _PROMPT,
        "Stop": _STOP,
        "SubagentStart": _SUBAGENT,
        "PostToolUse": Event(FAILURE, _codex_error, takes_context=True, matcher="Bash"),
    },
    _nested_output,
)
GEMINI = Assistant(
    {
        "SessionStart": _START,
        "BeforeAgent": _PROMPT._replace(text=_gemini_prompt),
        "AfterAgent": _STOP._replace(text=_field("prompt_response")),
        "AfterTool": Event(FAILURE, _gemini_error, takes_context=True, matcher="run_shell_command"),
    },
    _gemini_output,
    no_output="{}\n",  # or Gemini shows stderr as the hook's message
)
CURSOR = Assistant(
    {
        "sessionStart": _FRESH_START,
        "beforeSubmitPrompt": _PROMPT_WITHOUT_CONTEXT,
        "afterAgentResponse": _STOP._replace(text=_field("text")),
        "postToolUse": Event(FAILURE, _cursor_error, takes_context=True, matcher="Shell"),
    },
    _cursor_output,
    repeats_hooks=True,
    warning=_cursor_warning,
)
VS_CODE = Assistant(
    {
        "SessionStart": _FRESH_START,
        "UserPromptSubmit": _PROMPT_WITHOUT_CONTEXT,
        "SubagentStart": _SUBAGENT,
    },
    _nested_output,
)


def sender_of(payload: Json) -> Assistant:
    """Detect which assistant sent a payload.

    The command line cannot say, because some assistants also run the hooks set up for Claude Code.
    """
    name = event_name(payload)
    if name in CURSOR.events or "cursor_version" in payload:
        return CURSOR
    is_dated = "timestamp" in payload and "permission_mode" not in payload
    if name == "SessionStart" and payload.get("source") == "new":
        return VS_CODE
    if name in ("SessionStart", ""):
        return GEMINI if is_dated or os.environ.get("GEMINI_PROJECT_DIR") else CLAUDE_CODE
    if name in GEMINI.events:
        return GEMINI
    if is_dated or "hookEventName" in payload:
        return VS_CODE
    # Codex's other events are the same as Claude Code's.
    return CODEX if name == "PostToolUse" else CLAUDE_CODE
