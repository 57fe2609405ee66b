"""Reads messages in OpenAI's format: under `messages`, as a bare array, or one per line."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    inner,
    keyword,
    message,
    text_of,
)
from memsvc.importers.chats.json_stream import END_OF_ARRAY
from memsvc.importers.rows import ALIASES, FIELDS, plain_name

_ROLES = ("user", "human", "assistant", "system", "developer", "tool", "function")
_ENTRY_FIELDS = {plain_name(name) for field in FIELDS for name in (field, *ALIASES.get(field, ()))}
# Messages have these fields too.
_SHARED_FIELDS = {"content", "sessionid", "createdat", "timestamp"}


def recognises(record: Any) -> bool:
    return any(map(_is_message, _listed(record) or [record]))


def are_entries(records: Iterable[Any], is_labelled: bool) -> bool:
    """True if rows that look like chat messages should be imported as entries instead.

    An entry may have a `role` column too. `is_labelled` means that the user gave an option that
    applies only to entries, such as `--tag`.
    """
    roles, fields = set(), set()
    for record in records:
        row = {"text": record} if isinstance(record, str) else inner(record)
        has_parts = isinstance(row.get("content"), list) or row.get("tool_calls")
        if (has_parts or _listed(record)) and not row.keys() & {"text", "memory"}:
            return False  # no entry has this shape
        if "role" in row or "type" not in row:  # skip items such as function calls
            names = _ENTRY_FIELDS.intersection(map(plain_name, row))
            fields |= names
            if names:
                roles.add(keyword(row.get("role")))
    allowed = _SHARED_FIELDS if "assistant" in roles else {"content"}
    return is_labelled or not (roles.issubset(_ROLES) and fields <= allowed)


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    loose: dict[str, list[ExportedMessage]] = {}
    for record in records:
        if record is END_OF_ARRAY:
            yield from (Conversation(*each) for each in loose.items())
            loose = {}
        elif listed := _listed(record):
            messages = [each for said in listed for each in _message(said, passed)]
            yield Conversation(_session_id(record), messages)
        else:
            loose.setdefault(_session_id(record), []).extend(_message(record, passed))
    yield from (Conversation(*each) for each in loose.items())


def _is_message(record: Any) -> bool:
    said = inner(record)
    return keyword(said.get("role")) in _ROLES and "content" in said


def _listed(record: Any) -> list[Any]:
    messages = inner(record).get("messages", record)
    return messages if isinstance(messages, list) else []


def _session_id(record: Any) -> str:
    names = (inner(record).get(name) for name in ("session_id", "conversation_id", "thread_id"))
    return str(next(filter(None, names), ""))


def _message(record: Any, passed: Counter[str]) -> Iterator[ExportedMessage]:
    said = inner(record)
    if "role" not in said:
        passed["unknown record"] += 1
        return
    time = said.get("created_at") or said.get("timestamp")
    for each in message(said["role"], text_of(said.get("content")), time, passed):
        if name := text_of(said.get("name")):
            each["name"] = name
        yield each
