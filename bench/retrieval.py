"""What the recall benchmarks share: labelled collections, a server that holds them, and scoring."""

import argparse
import json
import random
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import memsvc
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.recall import ordering, ranking
from memsvc.server.lifecycle import running

DATA = Path(__file__).parent / "data"
CUTS = {
    "top 10": {"max_results": 10},
    "500 tokens": {"max_tokens": 500},
    "2,000 tokens": {"max_tokens": 2000},
}
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
BATCH = 20  # unrelated notes that share a session


@dataclass(frozen=True)
class Question:
    text: str
    evidence: list[str]  # the texts that answer it
    category: str = ""


@dataclass(frozen=True)
class Collection:
    namespace: str
    sessions: dict[str, list[dict[str, Any]]]  # the entries of each, in order
    questions: list[Question]


def locomo(path: Path) -> list[Collection]:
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
            questions.append(Question(asked["question"], evidence, CATEGORIES[asked["category"]]))
    return Collection(sample["sample_id"], sessions, questions)


def agent_notes(seed: int = 0) -> Collection:
    """Shuffled, and without their topics, so that neither neighbours nor tags are any help."""
    texts = {note["id"]: note["text"] for note in _lines("agent_notes.jsonl")}
    entries = [{"text": text} for text in texts.values()]
    random.Random(seed).shuffle(entries)
    sessions = {f"batch-{at}": entries[at : at + BATCH] for at in range(0, len(entries), BATCH)}
    questions = [
        Question(asked["question"], [texts[note] for note in asked["evidence"]])
        for asked in _lines("agent_questions.jsonl")
    ]
    return Collection(f"agent-notes-{seed}", sessions, questions)


def _lines(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "--store",
        help="a store to use, by default a temporary LMDB; namespaces that it has are not refilled",
    )
    return arguments


@contextmanager
def served(store: str | None, collections: Iterable[Collection]) -> Iterator[tuple[Client, Engine]]:
    """A gRPC client of the real server, which runs in this process so that signals can be off."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(store=store or folder, grpc="127.0.0.1:0", http="off")
        with (
            Engine(settings) as engine,
            running(engine) as server,
            memsvc.connect(server.grpc) as client,
        ):
            for collection in collections:
                if not client.stats(namespace=collection.namespace).total_memories:
                    for session, entries in collection.sessions.items():
                        client.store(entries, session_id=session, namespace=collection.namespace)
            yield client, engine


def found(
    client: Client,
    collections: Sequence[Collection],
    cuts: Mapping[str, Any] = CUTS,
    **options: Any,
) -> np.ndarray:
    """[question, cut]: the share of the evidence whose whole text came back."""
    options = {"recency_weight": 0} | options
    rows = []
    for collection in collections:
        for question in collection.questions:
            rows.append([])
            for cut in cuts.values():
                reply = client.recall(
                    question.text, namespace=collection.namespace, **cut, **options
                )
                texts = [memory.text for memory in reply]
                rows[-1].append(np.mean([any(e in t for t in texts) for e in question.evidence]))
    return np.array(rows)


def rankers() -> dict[str, AbstractContextManager[Any]]:
    """The default ranking, and the baselines to put in its place."""
    return {"memsvc": nullcontext(), "cosine only": _only("cosine"), "BM25 only": _only("bm25")}


def ablations() -> dict[str, AbstractContextManager[Any]]:
    weights = [name for name in ranking.WEIGHTS if name != "recency"]
    without = {f"without {name}": mock.patch.dict(ranking.WEIGHTS, {name: 0}) for name in weights}
    return without | {"without diversity": mock.patch.object(ordering, "CROWDING", 0)}


@contextmanager
def _only(column: str) -> Iterator[None]:
    """Steep enough that the budget is filled in the order of that one score."""
    weights = {column: {"cosine": 200, "bm25": 10}[column], "recency": 0}

    def signals(_query, pool, _matches, _coherence):
        return {column: getattr(pool, column), "recency": np.zeros(len(pool.ids))}

    with (
        mock.patch.multiple(ranking, signals=signals, WEIGHTS=weights),
        mock.patch.object(ordering, "CROWDING", 0),
    ):
        yield
