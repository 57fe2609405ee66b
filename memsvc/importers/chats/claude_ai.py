"""Reads Claude.ai's `conversations.json`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    Record,
    inner,
    message,
    text_of,
)
from memsvc.importers.chats.tree import live_branch

MANIFEST_ADVICE = (
    "holds only the links of a Claude.ai export; download the zip of its conversations, and "
    "import that"
)


def recognises(record: Any) -> bool:
    return isinstance(inner(record).get("chat_messages"), list)


def is_manifest(file_name: str, head: str) -> bool:
    has_links = "https:" in head and (".zip" in head or "export_url" in head)
    return has_links and re.fullmatch(r"manifest-.*\.json", file_name) is not None


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    for record in records:
        if not recognises(record):
            passed["unknown record"] += 1
            continue
        live, others = _branches(record, passed)
        yield Conversation(
            str(record.get("uuid") or ""),
            list(_messages(record, live, passed)),
            abandoned=list(_messages(record, others, Counter())),
        )


def _messages(
    record: Record, nodes: list[Record], passed: Counter[str]
) -> Iterator[ExportedMessage]:
    for said in nodes:
        time = said.get("created_at") or record.get("created_at")
        yield from message(said.get("sender"), _words(said), time, passed)


def _words(said: Record) -> str:
    """Return a message's text, from the text parts of its `content`.

    The field `text` is only a fallback for old exports, since it also holds the model's thinking
    and placeholders for tool calls.
    """
    content = said.get("content")
    parts = content if isinstance(content, list) else []
    has_other_parts = any(inner(part).get("type") != "text" for part in parts)
    return text_of(content) or ("" if has_other_parts else text_of(said.get("text")))


def _branches(record: Record, passed: Counter[str]) -> tuple[list[Record], list[Record]]:
    """Return the messages of the conversation's current branch, and those of all others.

    Old exports name no parents, so there each message's parent is the message before it.
    """
    nodes: dict[str, Record] = {}
    parents: dict[str, str | None] = {}
    previous = None
    for place, said in enumerate(map(inner, record["chat_messages"])):
        name = str(said.get("uuid") or place)
        if name in nodes:
            name = f"{name} {place}"
        parent = said.get("parent_message_uuid")
        nodes[name], parents[name] = said, str(parent) if parent else previous
        previous = name
    branch = live_branch(parents, record.get("current_leaf_message_uuid"))
    live = [nodes.pop(name) for name in branch]
    passed.update("on another branch" for _ in nodes)
    return live, list(nodes.values())
