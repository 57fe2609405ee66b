"""The rollout of a Codex session. It has each turn twice: as the model and as the user saw it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    inner,
    keyword,
    kind,
    message,
    text_of,
)

_EVENTS = {"user_message": "user", "agent_message": "assistant"}
_INJECTED = re.compile(r"# AGENTS\.md instructions|<([a-z]+_[a-z_]+|skill)>.*</\1>\Z", re.DOTALL)


def recognises(record: Any) -> bool:
    types = ("session_meta", "response_item", "event_msg")
    return inner(record).get("type") in types and bool(inner(record, "payload"))


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    session_id = ""
    turns: list[tuple[bool, ExportedMessage]] = []  # each with whether it was an event
    for line in map(inner, records):
        payload, time = inner(line, "payload"), line.get("timestamp")
        what = keyword(line.get("type")), keyword(payload.get("type"))
        if what[0] == "session_meta":
            if turns:  # rollouts that were joined
                yield Conversation(session_id, _once(turns, passed))
            if turns or not session_id:  # a fork repeats its parent's line after its own
                session_id, turns = str(payload.get("id") or ""), []
        elif what[0] == "event_msg" and what[1] in _EVENTS:
            said = message(_EVENTS[what[1]], text_of(payload.get("message")), time, passed)
            turns += ((True, each) for each in said)
        elif what == ("response_item", "message"):
            said = message(payload.get("role"), text_of(payload.get("content")), time, passed)
            turns += ((False, each) for each in said)
        else:
            passed[kind("record", payload.get("type") or line.get("type"))] += 1
    yield Conversation(session_id, _once(turns, passed))


def _once(turns: list[tuple[bool, ExportedMessage]], passed: Counter[str]) -> list[ExportedMessage]:
    """What the user typed is an event. An item under that name with no event was injected."""
    typed = {each["content"] for is_event, each in turns if is_event and each["role"] == "user"}
    messages: list[ExportedMessage] = []
    unpaired: list[tuple[bool, str]] = []
    for is_event, each in turns:
        words = each["content"]
        if each["role"] == "user":
            if not is_event and (typed or _INJECTED.match(words)):
                passed["doubled turn" if words in typed else "injected item"] += 1
                continue
            unpaired.clear()
        elif (not is_event, words) in unpaired:
            unpaired.remove((not is_event, words))
            passed["doubled turn"] += 1
            continue
        else:
            unpaired.append((is_event, words))
        messages.append(each)
    return messages
