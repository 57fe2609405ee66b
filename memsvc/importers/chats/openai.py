"""OpenAI's messages: under `messages`, as a bare array, or one a line."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from memsvc.importers.chats.conversation import (
    Conversation,
    Message,
    inner,
    keyword,
    message,
    text_of,
)
from memsvc.importers.chats.json_stream import END_OF_ARRAY

_ROLES = ("user", "assistant", "system", "developer", "tool", "function")
_ENTRY_FIELDS = {"text", "memory", "tags", "key", "source", "pinned"}  # an entry may have a `role`


def recognises(record: Any) -> bool:
    return any(map(_is_message, _listed(record) or [record]))


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    loose: dict[str, list[Message]] = {}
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
    has_role = keyword(said.get("role")) in _ROLES
    return has_role and "content" in said and not said.keys() & _ENTRY_FIELDS


def _listed(record: Any) -> list[Any]:
    messages = inner(record).get("messages", record)
    return messages if isinstance(messages, list) else []


def _session_id(record: Any) -> str:
    names = (inner(record).get(name) for name in ("session_id", "conversation_id", "thread_id"))
    return str(next(filter(None, names), ""))


def _message(record: Any, passed: Counter[str]) -> Iterator[Message]:
    said = inner(record)
    if "role" not in said:
        passed["unknown record"] += 1
        return
    time = said.get("created_at") or said.get("timestamp")
    for each in message(said["role"], text_of(said.get("content")), time, passed):
        if name := text_of(said.get("name")):
            each["name"] = name
        yield each
