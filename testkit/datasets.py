"""Labelled data: the model-labelled sets in `data/`, and readers of public ones."""

import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
PAIR_SETS = (
    "pairs",
    "fresh-pairs",
    "more-pairs",
    "everyday-pairs",
    "varied-pairs",
    "blind-pairs",
    "near-misses",
)
REWRITE_SETS = ("rewrites", "more-rewrites", "unseen-rewrites")  # tune nothing to the last
TUNED_SIBLINGS = ("siblings", "more-siblings")
SIBLING_SETS = (*TUNED_SIBLINGS, "unseen-siblings")
CONFLICT_SETS = ("conflicts", "changes")
TUNED_HISTORIES = ("repo", "person", "platform", "sales", "home", "venue")
UNSEEN_HISTORIES = ("clinic", "lab")  # tune nothing to these
TUNED_PROJECTS = (
    "ledger",
    "tides",
    "kiosk",
    "relay",
    "orchard",
    "quill",
    "depot",
    "atlas",
    "beacon",
    "roster",
)
UNSEEN_PROJECTS = ("arcade", "archive")  # tune nothing to these
CATEGORIES = (1, 2, 3, 4)  # of LoCoMo: the questions of the fifth have no answer
BATCH = 20  # unrelated notes that share a session
SYSTEM_PROMPT = (DATA / "system_prompt.txt").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Question:
    text: str
    evidence: list[str]  # the texts that answer it
    is_any_enough: bool = False  # they are wordings of one fact


@dataclass(frozen=True)
class Collection:
    namespace: str
    sessions: dict[str, list[dict[str, Any]]]  # the entries of each, in order
    questions: list[Question]
    unanswerable: Sequence[str] = ()

    def asking(self, questions: list[Question]) -> "Collection":
        return replace(self, questions=questions)


@dataclass(frozen=True)
class History:
    """Notes with the same `fact` and `version` say the same; version 2 makes version 1 false."""

    notes: list[dict[str, Any]]
    questions: list[dict[str, Any]]


def history(name: str) -> History:
    return History(rows(f"histories/{name}.notes"), rows(f"histories/{name}.questions"))


def history_collection(name: str) -> Collection:
    """A session a day, up to today. The evidence is every wording of a fact's latest version."""
    story, sessions = history(name), {}
    start = datetime.now(UTC) - timedelta(days=story.notes[-1]["day"] + 1)
    for place, note in enumerate(story.notes):
        when = start + timedelta(days=note["day"], seconds=place)
        entry = {"text": note["text"], "occurred_at": when}
        sessions.setdefault(str(note["day"]), []).append(entry)
    questions = []
    for asked in filter(lambda each: each["fact"], story.questions):
        notes = [note for note in story.notes if note["fact"] == asked["fact"]]
        latest = max(note["version"] for note in notes)
        current = [note["text"] for note in notes if note["version"] == latest]
        questions.append(Question(asked["question"], current, is_any_enough=True))
    unanswerable = [each["question"] for each in story.questions if not each["fact"]]
    return Collection(name, sessions, questions, unanswerable)


def stores(path: Path) -> list[Collection]:
    """Read REALTALK, TrecQA, CoSQA or FactConsolidation from JSON lines, a store a line.

    {"id", "memories": [{"id", "text", "source", "session", "time"}],
     "questions": [{"question", "evidence": [ids]}]}

    Memories are in writing order. Only a chat has `source`, `session` and `time`, and its `text`
    is "Speaker: words".
    """
    collections = []
    for store in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        texts, sessions = {each["id"]: each["text"] for each in store["memories"]}, {}
        for each in store["memories"]:
            entry = {
                "text": each["text"],
                "source": each.get("source"),
                "occurred_at": each.get("time"),
            }
            sessions.setdefault(each.get("session", ""), []).append(entry)
        questions = [
            Question(asked["question"], [texts[each] for each in asked["evidence"]])
            for asked in store["questions"]
        ]
        collections.append(Collection(store["id"], sessions, questions))
    return collections


def locomo(path: Path) -> list[Collection]:
    """Read LoCoMo's own `locomo10.json`, or a part of it."""
    return [_conversation(sample) for sample in json.loads(path.read_text(encoding="utf-8"))]


def _conversation(sample: dict[str, Any]) -> Collection:
    conversation, sessions, texts = sample["conversation"], {}, {}
    for name, turns in conversation.items():
        if isinstance(turns, list):
            when = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
            sessions[name] = []
            for turn in turns:
                photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                text = texts[turn["dia_id"]] = f"{turn['speaker']}: {turn['text']}{photo}"
                sessions[name].append(
                    {
                        "text": text,
                        "source": turn["speaker"],
                        "occurred_at": when.replace(tzinfo=UTC),
                    }
                )
    questions = []
    for asked in sample["qa"]:
        named = dict.fromkeys(re.findall(r"D\d+:\d+", " ".join(asked["evidence"])))
        evidence = [texts[turn] for turn in named if turn in texts]
        if evidence and asked["category"] in CATEGORIES:
            questions.append(Question(asked["question"], evidence))
    return Collection(sample["sample_id"], sessions, questions)


def agent_notes(seed: int = 0) -> Collection:
    """Shuffled, and without their topics, so that neither neighbours nor tags are any help."""
    texts = {note["id"]: note["text"] for note in rows("agent_notes")}
    entries = [{"text": text} for text in texts.values()]
    random.Random(seed).shuffle(entries)
    sessions = {f"batch-{at}": entries[at : at + BATCH] for at in range(0, len(entries), BATCH)}
    questions = [
        Question(asked["question"], [texts[note] for note in asked["evidence"]])
        for asked in rows("agent_questions")
    ]
    return Collection(f"agent-notes-{seed}", sessions, questions)


def rows(name: str) -> list[Any]:
    lines = (DATA / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


@dataclass(frozen=True)
class Language:
    answers: dict[str, str]  # by question
    small_talk: list[str]
    unanswerable: list[str]

    @property
    def texts(self) -> list[str]:
        return [*self.small_talk, *self.answers.values()]


def languages(part: str) -> dict[str, Language]:
    """By their codes. The parts are `fit` and `held-out`."""
    found = {}
    for line in (DATA / "languages" / f"{part}.txt").read_text(encoding="utf-8").splitlines()[1:]:
        if line.startswith("["):
            language = found[line.strip("[]")] = Language({}, [], [])
        elif line.startswith(("= ", "? ")):
            (language.small_talk if line[0] == "=" else language.unanswerable).append(line[2:])
        else:
            fact, question = line.split(" | ")
            language.answers[question] = fact
    return found


def jargon() -> list[str]:
    """Queries of jargon, code and names. Those at even places were used to choose thresholds."""
    return (DATA / "languages" / "english.txt").read_text(encoding="utf-8").splitlines()[1:]
