"""What the recall benchmarks share: a server that holds labelled collections, and scoring."""

import argparse
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import memsvc
from bench import sets
from bench.harness import command_line
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.engine.read import nicknames, pipeline
from memsvc.engine.read.candidates import Candidates
from memsvc.ranking import ordering, packing, ranking, weights
from memsvc.ranking.prompts import Part
from memsvc.ranking.when import When
from memsvc.server.lifecycle import running
from testkit.datasets import Collection

CUTS = {
    "first": {"max_results": 1},
    "top 5": {"max_results": 5},
    "top 10": {"max_results": 10},
    "500 tokens": {"max_tokens": 500},
    "2,000 tokens": {"max_tokens": 2000},
}


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = command_line(description)
    arguments.add_argument(
        "--store",
        help="a store to use, by default a temporary LMDB; namespaces that it has are not refilled",
    )
    for name in sets.PUBLIC:
        arguments.add_argument(f"--{name.lower()}", type=Path, help="its file; see bench/sets.py")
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
                sets.fill(client, collection)
            yield client, engine


def found(
    client: Client, collections: Sequence[Collection], cuts: Sequence[str], **options: Any
) -> np.ndarray:
    """[question, cut]: the share of the evidence that came back."""
    rows = []
    for collection in collections:
        recency = {} if isinstance(collection, sets.Chat) else {"recency_weight": 0}
        recall: Callable[..., Any] = partial(
            client.recall, namespace=collection.namespace, **recency, **options
        )
        rows += (
            [sets.credit(question, list(recall(question.text, **CUTS[cut]))) for cut in cuts]
            for question in collection.questions
        )
    return np.array(rows)


@contextmanager
def without(signal: str) -> Iterator[None]:
    """The default ranking with one signal left out."""
    with ExitStack() as patches:
        for table in (*weights.FITTED.values(), *weights.SET.values()):
            patches.enter_context(mock.patch.dict(table, {signal: 0}))
        yield


def undivided() -> AbstractContextManager[Any]:
    """A long query is searched as one."""
    return mock.patch.object(pipeline, "parts_of", lambda text, _holders: [Part(text, 1)])


@contextmanager
def by_cosine() -> Iterator[None]:
    """The query as it is, by its cosine, steep enough that the budget is filled in that order.

    The store is the same, so repeats are still folded and the later of a conflict still leads.
    """

    def signals(_query, pool, _matches, _scene):
        return {"cosine": 200 * pool.cosine, "recency": np.zeros(len(pool.ids))}

    with (
        mock.patch.multiple(
            ranking,
            signals=signals,
            feedback=lambda *_: {},
            verbosity=lambda *_: {},
            weighted=lambda parts, _: parts,
        ),
        mock.patch.object(
            When, "of", lambda text, *_, **__: When([], False, False, 0, False, text)
        ),
        undivided(),
        mock.patch.object(Candidates, "_add_companions"),
        mock.patch.object(nicknames, "with_sources", lambda text, *_: text),
        mock.patch.object(ordering, "CROWDING", 0),
        mock.patch.object(packing, "WORTH_CUTTING", math.inf),
    ):
        yield
