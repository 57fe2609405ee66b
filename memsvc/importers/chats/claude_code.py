"""The transcript of a Claude Code session."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    Record,
    inner,
    is_set,
    keyword,
    kind,
    message,
    text_parts,
)

_FLAGS = {
    "isSidechain": "sidechain",
    "isMeta": "meta line",
    "isCompactSummary": "summary of earlier turns",
    "isApiErrorMessage": "API error",
}
# What the program writes under the user's name.
_ECHO = re.compile(
    r"\s*(?:<(?:command|local-command|bash)-[a-z]+>|<task-notification>|\[Request interrupted by)"
)
_INJECTED = re.compile(r"<(system-reminder|ide_[a-z_]+)>(?:(?!</?\1>).)*+</\1>", re.DOTALL)


def recognises(record: Any) -> bool:
    line = inner(record)
    is_turn = keyword(line.get("type")) in ("user", "assistant") and "content" in inner(
        line, "message"
    )
    return is_turn or "leafUuid" in line or line.get("type") == "file-history-snapshot"


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    sessions: dict[str, list[ExportedMessage]] = {}
    seen, session_id, last_reply = set(), "", None
    for line in map(inner, records):
        if noise := _noise(line):
            passed[noise] += 1
            continue
        if line.get("uuid") and str(line["uuid"]) in seen:
            passed["doubled turn"] += 1
            continue
        seen.add(str(line.get("uuid")))
        session_id = str(line.get("sessionId") or session_id)
        messages, said = sessions.setdefault(session_id, []), line["message"]
        parts = text_parts(said.get("content"))
        if keyword(line["type"]) == "user":
            own = [_INJECTED.sub("", part).strip() for part in parts if not _ECHO.match(part)]
            if parts and not (parts := list(filter(None, own))):
                passed["command echo or injected text"] += 1
                continue
        for each in message(line["type"], "\n\n".join(parts), line.get("timestamp"), passed):
            reply = (session_id, said.get("id"))
            if said.get("id") and reply == last_reply:  # one reply spans several lines
                messages[-1]["content"] += "\n\n" + each["content"]
            else:
                messages.append(each)
            last_reply = reply
    yield from (Conversation(name, messages) for name, messages in sessions.items())


def _noise(line: Record) -> str | None:
    if keyword(line.get("type")) not in ("user", "assistant") or not inner(line, "message"):
        return kind("record", line.get("type"))
    if line["message"].get("model") == "<synthetic>":
        return "meta line"
    return next((label for flag, label in _FLAGS.items() if is_set(line.get(flag))), None)
