"""Reads ChatGPT's `conversations.json`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    Record,
    inner,
    is_set,
    kind,
    message,
    text_of,
)
from memsvc.importers.chats.tree import live_branch, off_branch

# A marker between private-use characters. The app renders it as a citation, a link or pictures.
_MARKER = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
# A citation of a source, such as `【4:0†source】`.
_CITATION = re.compile(r" ?(?:【[^【】†]*†[^【】]*】|:contentReference\[oaicite:\d+]\{index=\d+})")
_CITED_SPAN = re.compile("[\ue203\ue204\ue206]")


def recognises(record: Any) -> bool:
    return any("message" in inner(node) for node in inner(record, "mapping").values())


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    for record in records:
        if not inner(record, "mapping"):
            passed["unknown record"] += 1
        elif is_set(record.get("is_do_not_remember")):
            passed["marked do not remember"] += 1
        else:
            session_id = record.get("conversation_id") or record.get("id") or ""
            yield _conversation(str(session_id), record, passed)


def _conversation(session_id: str, record: Record, passed: Counter[str]) -> Conversation:
    """Return the messages from the root to the current node, and the edited and retried ones."""
    nodes = {name: inner(node) for name, node in sorted(record["mapping"].items(), key=_created)}
    parents = {
        name: str(node["parent"]) if node.get("parent") else None for name, node in nodes.items()
    }
    latest: dict[str | None, datetime | None] = {}  # for each node, the latest time up to it

    def messages(name: str, before: str | None, passed: Counter[str]) -> Iterator[ExportedMessage]:
        latest[name] = latest.get(before)
        if said := inner(nodes[name], "message"):
            for each in _message(said, record, passed):
                # Keep times from going backwards: a reply is often stamped before its question.
                latest[name] = max(filter(None, (latest[name], each["occurred_at"])), default=None)
                each["occurred_at"] = latest[name]
                yield each

    found = Conversation(session_id, [])
    branch = live_branch(parents, record.get("current_node"))
    for name, before in zip(branch, [None, *branch], strict=False):
        found.messages.extend(messages(name, before, passed))
    passed.update("on another branch" for n in nodes.keys() - branch if nodes[n].get("message"))
    for name in off_branch(parents, branch):
        found.abandoned.extend(messages(name, parents[name], Counter()))
    return found


def _message(said: Record, record: Record, passed: Counter[str]) -> Iterator[ExportedMessage]:
    """Yield a node's message, unless the user never saw it as one."""
    content, metadata = inner(said, "content"), inner(said, "metadata")
    if is_set(metadata.get("is_visually_hidden_from_conversation")):
        passed["hidden"] += 1
    elif said.get("recipient") not in (None, "all"):
        passed["tool call"] += 1
    elif content.get("content_type") not in (None, "text", "multimodal_text"):
        passed[kind("content", content["content_type"])] += 1
    else:
        words = _unmarked(text_of(content.get("parts")))
        time = said.get("create_time") or record.get("create_time")
        yield from message(inner(said, "author").get("role"), words, time, passed)


def _unmarked(text: str) -> str:
    return _CITED_SPAN.sub("", _CITATION.sub("", _MARKER.sub(_shown, text)))


def _shown(marker: re.Match[str]) -> str:
    """Return the text that replaces a marker: the title of a link or an entity, otherwise
    nothing."""
    match marker[2].split("\ue202"):
        case ["url" | "video", title, *_]:
            return marker[1] + title
        case [name, values, *_] if name.endswith("entity"):
            with suppress(ValueError, RecursionError):
                match json.loads(values):
                    case [_, str(title), *_]:
                        return marker[1] + title
    return ""


def _created(node: tuple[str, object]) -> float:
    time = inner(node[1], "message").get("create_time")
    return time if isinstance(time, int | float) else 0
