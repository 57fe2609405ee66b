"""What the recall benchmarks share: a server that holds labelled collections, and scoring."""

import argparse
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import memsvc
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.engine.read import pipeline
from memsvc.engine.read.candidates import Candidates
from memsvc.index.search import CandidatePool
from memsvc.ranking import ordering, ranking
from memsvc.ranking.prompts import Part
from memsvc.ranking.when import When
from memsvc.server.lifecycle import running
from testkit import datasets
from testkit.datasets import Collection

BATCH = 500
CUTS = {
    "top 10": {"max_results": 10},
    "500 tokens": {"max_tokens": 500},
    "2,000 tokens": {"max_tokens": 2000},
}


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "--store",
        help="a store to use, by default a temporary LMDB; namespaces that it has are not refilled",
    )
    arguments.add_argument("--locomo", type=Path, help="the path of locomo10.json")
    for name in ("realtalk", "cosqa"):
        arguments.add_argument(f"--{name}", type=Path, help="a file as docs/recall.md shapes it")
    return arguments


def sets(arguments: argparse.Namespace) -> dict[str, tuple[list[Collection], list[Collection]]]:
    """Each set in two parts: every second chat or question to fit to, and the rest to score."""
    public = {
        "LoCoMo": (datasets.locomo, arguments.locomo),
        "REALTALK": (datasets.stores, arguments.realtalk),
        "CoSQA": (datasets.stores, arguments.cosqa),
    }
    whole = {name: read(path) for name, (read, path) in public.items() if path}
    parts = {}
    for name, each in (whole | {"notes": [datasets.agent_notes()]}).items():
        if len(each) > 1:
            parts[name] = each[1::2], each[::2]
        else:
            [one] = each
            parts[name] = [one.asking(one.questions[1::2])], [one.asking(one.questions[::2])]
    fitted, unseen = (
        list(map(datasets.history_collection, names))
        for names in (datasets.TUNED_HISTORIES, datasets.UNSEEN_HISTORIES)
    )
    return parts | {"histories": (fitted, unseen)}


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
                    _fill(client, collection)
            yield client, engine


def _fill(client: Client, collection: Collection) -> None:
    for session, entries in collection.sessions.items():
        for start in range(0, len(entries), BATCH):
            batch = entries[start : start + BATCH]
            client.store(batch, session_id=session, namespace=collection.namespace)
    if collection.unanswerable:  # a history, whose conflicts matter
        list(client.consolidate(namespace=collection.namespace))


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
                came = [any(each in text for text in texts) for each in question.evidence]
                rows[-1].append(any(came) if question.is_any_enough else np.mean(came))
    return np.array(rows, float)


def rankers() -> dict[str, AbstractContextManager[Any]]:
    """The default ranking, and the baselines to put in its place."""
    return {
        "memsvc": nullcontext(),
        "cosine": _only(lambda pool: 200 * pool.cosine),
        "BM25": _only(lambda pool: 10 * pool.bm25),
        "fusion": _only(lambda pool: 5000 * (_reciprocal(pool.cosine) + _reciprocal(pool.bm25))),
    }


def _reciprocal(scores: np.ndarray) -> np.ndarray:
    """One list's part of reciprocal rank fusion, over its 50 best and with the usual 60."""
    ranks = np.argsort(np.argsort(-scores, kind="stable")) + 1
    return np.where((ranks <= 50) & (scores > 0), 1 / (60 + ranks), 0)


def ablations() -> dict[str, AbstractContextManager[Any]]:
    weights = [*ranking.FITTED, "passage", "literal"]
    without = {f"without {name}": mock.patch.dict(ranking.WEIGHTS, {name: 0}) for name in weights}
    return without | {"without diversity": mock.patch.object(ordering, "CROWDING", 0)}


@contextmanager
def _only(score: Callable[[CandidatePool], np.ndarray]) -> Iterator[None]:
    """The query as it is, by one score, steep enough that the budget is filled in its order.

    The store is the same, so repeats are still folded and the later of a conflict still leads.
    """

    def signals(_query, pool, _matches, _coherence):
        return {"only": score(pool), "recency": np.zeros(len(pool.ids))}

    with (
        mock.patch.multiple(ranking, signals=signals, WEIGHTS={"only": 1, "recency": 0}),
        mock.patch.object(
            When, "of", lambda text, *_, **__: When([], False, False, 0, False, text)
        ),
        mock.patch.object(pipeline, "parts_of", lambda text: [Part(text, 1)]),
        mock.patch.object(Candidates, "_add_companions"),
        mock.patch.object(ordering, "CROWDING", 0),
    ):
        yield
