"""Reads the rollout (transcript) of a Codex session.

A rollout has each turn twice: as an item, which the model saw, and as an event, which the user saw.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from memsvc.capture.noise import is_notice
from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    Record,
    inner,
    keyword,
    kind,
    message,
    text_of,
)

_ROLES = {
    **dict.fromkeys(("user_message", "usermessage"), "user"),
    **dict.fromkeys(("agent_message", "agentmessage"), "assistant"),
}
_ITEM = "response_item"  # what the model saw. The other forms are events, which the user saw.
# A text that is all one element, such as `<environment_context>...</environment_context>`.
_TAGGED = re.compile(r"<([a-z]+_[a-z_]+|skill)(?: [^<>]*)?>.*</\1>\Z", re.DOTALL)
_INJECTED = re.compile(
    r"# AGENTS\.md instructions|<(?:hook_prompt|recommended_plugins|codex_internal_context)[ >]"
)
# The open files and selection that an editor puts before the prompt.
_EDITOR_CONTEXT = re.compile(r"\A# .*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)


class _Turn(NamedTuple):
    form: str
    role: str
    words: str
    time: object


def recognises(record: Any) -> bool:
    types = ("session_meta", "response_item", "event_msg")
    return inner(record).get("type") in types and bool(inner(record, "payload"))


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    meta: Record = {}
    turns: list[_Turn | int] = []  # an int means that so many prompts were rolled back
    for line in map(inner, records):
        payload = inner(line, "payload")
        if keyword(line.get("type")) == "session_meta":
            if turns and payload.get("id") != meta.get("id"):  # several rollouts in one file
                yield _conversation(meta, turns, passed)
                meta, turns = {}, []
            meta = meta or payload  # keep the first: a fork also repeats its parent's line
        elif keyword(payload.get("type")) == "thread_rolled_back":
            count = re.match(r"\d{1,9}", keyword(payload.get("num_turns")))
            turns.append(int(count[0]) if count else 1)
        elif turn := _turn(line):
            turns.append(turn)
        else:
            passed[kind("record", payload.get("type") or line.get("type"))] += 1
    yield _conversation(meta, turns, passed)


def _turn(line: Record) -> _Turn | None:
    payload, time = inner(line, "payload"), line.get("timestamp")
    form = keyword(payload.get("type"))
    if (keyword(line.get("type")), form) == (_ITEM, "message"):
        words = text_of(payload.get("content")).strip()
        return _Turn(_ITEM, keyword(payload.get("role")), words, time)
    said = inner(payload, "item") if form == "item_completed" else payload
    role = _ROLES.get(keyword(said.get("type")))
    if role and keyword(line.get("type")) == "event_msg":
        return _Turn(form, role, text_of(said.get("message") or said.get("content")).strip(), time)
    return None


def _conversation(meta: Record, turns: list[_Turn | int], passed: Counter[str]) -> Conversation:
    session_id = str(meta.get("id") or "")
    if "subagent" in inner(meta, "source"):
        passed["subagent's conversation"] += 1
        return Conversation(session_id, [])
    live, taken_back = _sorted_out(turns, passed)
    abandoned = _messages(taken_back, Counter())
    return Conversation(session_id, _messages(live, passed), abandoned=abandoned)


def _messages(turns: list[_Turn], passed: Counter[str]) -> list[ExportedMessage]:
    messages: list[ExportedMessage] = []
    for turn in turns:
        if turn.role != "user":
            messages += message(turn.role, turn.words, turn.time, passed)
        elif is_notice(turn.words):
            passed["injected item"] += 1
        else:
            messages += message("user", _EDITOR_CONTEXT.sub("", turn.words), turn.time, passed)
    return messages


def _sorted_out(turns: list[_Turn | int], passed: Counter[str]) -> tuple[list[_Turn], list[_Turn]]:
    """Return the live turns and the rolled-back ones, without duplicates and injected items.

    Whatever the user typed is logged as an event, so a user item with no such event was injected.
    """
    events = (each for each in turns if isinstance(each, _Turn) and each.form != _ITEM)
    typed = {each.words for each in events if each.role == "user"}
    live, taken_back = list[_Turn](), list[_Turn]()
    prompts: list[int] = []  # the indexes of the user's turns in `live`
    # (role, text) -> the forms in which it has been seen since the last prompt
    forms: dict[tuple[str, str], set[str]] = {}
    for turn in turns:
        if isinstance(turn, int):
            for _ in range(min(turn, len(prompts))):
                start = prompts.pop()
                passed["taken back"] += len(live) - start
                taken_back += live[start:]
                del live[start:]
            continue
        is_users, said = turn.role == "user", (turn.role, turn.words)
        if is_users and turn.form == _ITEM and (typed or _TAGGED.match(turn.words)):
            passed["doubled turn" if turn.words in typed else "injected item"] += 1
        elif is_users and _INJECTED.match(turn.words):
            passed["injected item"] += 1
        elif said in forms and turn.form not in forms[said]:
            forms[said].add(turn.form)
            passed["doubled turn"] += 1
        else:
            if is_users:
                prompts.append(len(live))
                forms.clear()
            forms[said] = {turn.form}
            live.append(turn)
    return live, taken_back
