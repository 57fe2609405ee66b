"""Chat messages in the formats of OpenAI (Chat Completions and Responses) and Anthropic.

A client sends such a message unchanged, as JSON in the field `original`, and the server parses it.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import Message

from memsvc.api.descriptors import fields_by_spelling
from memsvc.errors import InvalidArgument
from memsvc.v1.session_pb2 import ChatMessage

_TEXTS = ("text", "input_text", "output_text")
_THEIRS = ("content", "tool_calls", "function_call", "type")  # keys that mark a provider's message
# Characters. Of a larger message, such as one with an image, Remember is sent only the text.
_LARGE = 16_000
_RESULT_ENDINGS = ("_output", "_result", "_response")


@dataclass
class Reading:
    """The parts of a provider's message: its role, text, tool calls and tool results."""

    role: str = ""
    name: str = ""
    # The message's text, without reasoning or tool output.
    said: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # tool results
    arguments: list[str] = field(default_factory=list)  # the arguments of its tool calls, as JSON
    call_ids: list[str] = field(default_factory=list)
    result_ids: list[str] = field(default_factory=list)


def wrapped(message: object, kind: type[Message], path: str) -> object:
    """Convert an OpenAI or Anthropic message into a dict of fields for the proto type `kind`.

    Usually the whole message goes into the field `original`, as JSON. Of a very large message for
    Remember, only the role, name and text are kept. A value that is no such message, or that
    already fits `kind`, is returned as it is.
    """
    if isinstance(message, ChatMessage) and kind is not ChatMessage:
        return {"original": json.dumps(as_written(message))}
    if callable(dump := getattr(message, "model_dump", None)):  # the providers' SDKs use pydantic
        message = dump(mode="json", exclude_unset=True)
    if not isinstance(message, Mapping) or not any(name in message for name in _THEIRS):
        return message
    own = fields_by_spelling(kind.DESCRIPTOR).keys()
    if message.keys() <= own and isinstance(message.get("content"), str):
        return message
    times = {k: message[k] for k in ("occurred_at", "occurredAt") if k in own and k in message}
    try:
        rest = {name: value for name, value in message.items() if name not in times}
        original = json.dumps(rest, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise InvalidArgument(f"{path}: must hold only what JSON can") from None
    if kind is ChatMessage or len(original) <= _LARGE:
        return times | {"original": original}
    reading = read(original, path)
    return times | {
        "role": reading.role,
        "name": reading.name,
        "content": "\n\n".join(reading.said),
    }


def as_written(message: ChatMessage) -> dict[str, Any]:
    """Return a session's message as the dict that was appended, ready to send to a model."""
    if message.original:
        original: dict[str, Any] = json.loads(message.original)
        return original
    given = {each.name: value for each, value in message.ListFields() if each.name != "summary"}
    lists = {name: list(value) for name, value in given.items() if not isinstance(value, str)}
    return {"role": message.role, "content": message.content} | given | lists


def read(original: str, path: str) -> Reading:
    try:
        message = json.loads(original)
        json.dumps(message, ensure_ascii=False).encode()
    except UnicodeError:
        raise InvalidArgument(f"{path}: has a lone surrogate, which is not valid Unicode") from None
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise InvalidArgument(f"{path}.original: must be a JSON object")
    reading = Reading(_text(message, "role"), _text(message, "name"))
    if not reading.role:
        if _text(message, "type") in ("", "message") or isinstance(message.get("content"), str):
            raise InvalidArgument(f"{path}.role: is empty; give one such as user or assistant")
        _read_block(message, reading)  # an item of the Responses API
        reading.role = "tool" if reading.result_ids else "assistant"
    elif reading.role in ("tool", "function"):
        reading.outputs += _texts(message.get("content"))
        reading.result_ids += filter(None, [_text(message, "tool_call_id")])
    else:
        content, calls = message.get("content"), message.get("tool_calls") or []
        if not isinstance(content, str | list | None) or not isinstance(calls, list):
            raise InvalidArgument(f"{path}.content: must be text, or a list of parts")
        for block in [*(content if isinstance(content, list) else [content]), *calls]:
            _read_block(block, reading, is_call=any(block is each for each in calls))
    return reading


def _read_block(block: object, reading: Reading, *, is_call: bool = False) -> None:
    if not isinstance(block, dict) or _text(block, "type") in _TEXTS:
        reading.said += _texts([block])
        return
    kind = _text(block, "type")
    if kind.endswith(_RESULT_ENDINGS):
        answered = _text(block, "tool_use_id", "call_id", "approval_request_id")
        if answered and answered not in reading.call_ids:
            reading.result_ids.append(answered)
        reading.call_ids = [each for each in reading.call_ids if each != answered]
        reading.outputs += _texts(block.get("content") or block.get("output"))
    elif is_call or kind.endswith("tool_use") or "call_id" in block:
        reading.call_ids += filter(None, [_text(block, "call_id", "id")])
        asked = {k: v for k, v in block.items() if k not in ("type", "id", "call_id", "status")}
        reading.arguments.append(json.dumps(asked, ensure_ascii=False))


def _texts(content: object) -> list[str]:
    parts = content if isinstance(content, list) else [content]
    texts = (_text(part, "text") if isinstance(part, dict) else part for part in parts)
    return [text for text in texts if text and isinstance(text, str)]


def _text(block: dict[str, Any], *names: str) -> str:
    """Return the first non-empty string that a content block has under one of `names`, or ""."""
    return next((block[n] for n in names if block.get(n) and isinstance(block[n], str)), "")
