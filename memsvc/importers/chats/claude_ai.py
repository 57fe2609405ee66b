"""Claude.ai's `conversations.json`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    inner,
    message,
    text_of,
)


def recognises(record: Any) -> bool:
    return isinstance(inner(record).get("chat_messages"), list)


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    for record in records:
        if not recognises(record):
            passed["unknown record"] += 1
            continue
        messages: list[ExportedMessage] = []
        for said in map(inner, record["chat_messages"]):
            # `text` also has the thinking and stand-ins for tool calls. Old exports have only it.
            words = text_of(said.get("content")) or text_of(said.get("text"))
            time = said.get("created_at") or record.get("created_at")
            messages += message(said.get("sender"), words, time, passed)
        yield Conversation(str(record.get("uuid") or ""), messages)
