"""The labelled sets of recall's benchmarks: how each is read, split, stored and scored."""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.client import Client
from memsvc.text.periods import micros_of
from memsvc.v1.memory_pb2 import Memory
from memsvc.v1.record_pb2 import Record
from testkit import datasets
from testkit.datasets import (
    TUNED_HISTORIES,
    UNSEEN_HISTORIES,
    Collection,
    Question,
)

BATCH = 500
ENOUGH_WORDS = 20  # of a message, for all of its credit


class Chat(Collection):
    """A collection whose sessions are messages, which go through `Remember`."""


@dataclass(frozen=True)
class ChatQuestion(Question):
    times: list[datetime] = field(default_factory=list)  # of the messages that are its evidence
    ability: str = ""


class Split(NamedTuple):
    fitted: list[Collection]
    held_out: list[Collection]


def beam(path: Path) -> list[Collection]:
    """Read BEAM from JSON lines, a chat a line.

    {"id", "sessions": [[{"id", "role", "content", "occurred_at"}]],
     "questions": [{"ability", "question", "evidence": [ids]}]}
    """
    return list(map(_chat, _lines(path)))


def _chat(chat: dict[str, Any]) -> Chat:
    by_id = {each["id"]: each for session in chat["sessions"] for each in session}
    sessions = {
        str(number): [{k: each[k] for k in ("role", "content", "occurred_at")} for each in session]
        for number, session in enumerate(chat["sessions"])
    }
    questions: list[Question] = [
        ChatQuestion(
            asked["question"],
            [by_id[each]["content"] for each in asked["evidence"]],
            times=[datetime.fromisoformat(by_id[i]["occurred_at"]) for i in asked["evidence"]],
            ability=asked["ability"],
        )
        for asked in chat["questions"]
    ]
    return Chat(chat["id"], sessions, questions)


def project(name: str) -> Chat:
    """A project's coding sessions, with questions on what either side said."""
    exchanges = [
        e for part in ("turns", "routine") for e in datasets.rows(f"projects/{name}.{part}")
    ]
    start, sessions = datetime.now(UTC) - timedelta(days=exchanges[-1]["day"] + 1), {}
    for place, each in enumerate(exchanges):
        when = start + timedelta(days=each["day"], minutes=place)
        sessions.setdefault(each["session"], []).extend(
            {"role": role, "content": each[role], "occurred_at": when}
            for role in ("user", "assistant")
        )
    asked = datasets.rows(f"projects/{name}.questions")
    return Chat(name, sessions, [Question(each["question"], [each["quote"]]) for each in asked])


def prefeval(path: Path) -> list[Collection]:
    """Read PrefEval from JSON lines of {"preference", "question"}."""
    rows = _lines(path)
    questions = [Question(each["question"], [each["preference"]]) for each in rows]
    return [Collection("prefeval", {"": [{"text": r["preference"]} for r in rows]}, questions)]


def _lines(path: Path) -> list[Any]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


PUBLIC: dict[str, Callable[[Path], list[Collection]]] = {
    "BEAM": beam,
    "LoCoMo": datasets.locomo,
    "REALTALK": datasets.stores,
    "TrecQA": datasets.stores,
    "CoSQA": datasets.stores,
    "PrefEval": prefeval,
}


def split(collections: list[Collection]) -> Split:
    """Every second chat or question to fit to, and the rest to score."""
    if len(collections) > 1:
        return Split(collections[1::2], collections[::2])
    [one] = collections
    return Split([one.asking(one.questions[1::2])], [one.asking(one.questions[::2])])


def splits(arguments: argparse.Namespace) -> dict[str, Split]:
    """Each set in two parts."""
    paths = {name: getattr(arguments, name.lower()) for name in PUBLIC}
    whole = {name: PUBLIC[name](path) for name, path in paths.items() if path}
    parts = {
        name: split(each) for name, each in (whole | {"notes": [datasets.agent_notes()]}).items()
    }
    own = {
        "histories": (datasets.history_collection, TUNED_HISTORIES, UNSEEN_HISTORIES),
        "projects": (project, ("ledger", "tides"), ("kiosk", "relay")),
    }
    for name, (read, fitted, held_out) in own.items():
        parts[name] = Split(list(map(read, fitted)), list(map(read, held_out)))
    return parts


def fill(client: Client, collection: Collection) -> None:
    """Write a collection, unless its namespace holds something."""
    if client.stats(namespace=collection.namespace).total_memories:
        return
    for session, entries in collection.sessions.items():
        where = {"session_id": session, "namespace": collection.namespace}
        if isinstance(collection, Chat):
            client.remember(entries, **where)
        else:
            for start in range(0, len(entries), BATCH):
                client.store(entries[start : start + BATCH], **where)
    if collection.unanswerable:  # a history, whose conflicts matter
        list(client.consolidate(namespace=collection.namespace))


def holders(question: Question, stored: Sequence[Record]) -> NDArray[np.bool_]:
    """[piece of evidence, record]: which records hold each. Wordings of a fact are one piece."""
    if isinstance(question, ChatQuestion):
        times = np.array([records.last_occurred(each) for each in stored])
        return np.array([times == micros_of(time) for time in question.times])
    texts = [records.text_of(each) for each in stored]
    held = np.array([[piece in text for text in texts] for piece in question.evidence])
    return np.asarray(held.any(axis=0, keepdims=True)) if question.is_any_enough else held


def credit(question: Question, memories: Sequence[Memory]) -> float:
    """The share of a question's evidence that these memories hold."""
    if isinstance(question, ChatQuestion):
        pairs = zip(question.evidence, question.times, strict=True)
        return float(np.mean([_words_back(*pair, memories) for pair in pairs]))
    came = [any(each in memory.text for memory in memories) for each in question.evidence]
    return float(any(came) if question.is_any_enough else np.mean(came))


def _words_back(message: str, time: datetime, memories: Sequence[Memory]) -> float:
    """The share of `ENOUGH_WORDS` of a message's words that memories of its time have."""
    words = _words(message)
    given = " ".join(each.text for each in memories if each.occurred_at.ToDatetime(UTC) == time)
    return min(len(words & _words(given)) / min(len(words), ENOUGH_WORDS), 1)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
