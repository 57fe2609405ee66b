"""What the recall benchmarks share: a server that holds labelled collections, and scoring."""

import argparse
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from unittest import mock

import numpy as np

import memsvc
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.recall import ordering, ranking
from memsvc.server.lifecycle import running
from testkit.datasets import Collection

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
