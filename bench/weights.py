"""Fits the ranking's weights to part of every set. `python -m bench.ranking` scores the rest.

The fit is a softmax regression over each question's candidates, in which every set weighs the same.
"""

from collections import ChainMap
from collections.abc import Iterator
from typing import NamedTuple
from unittest import mock

import numpy as np

from bench import retrieval, sets
from bench.harness import table
from memsvc.api.context import CallContext
from memsvc.api.records import id_text
from memsvc.engine import Engine
from memsvc.engine.read import pipeline
from memsvc.engine.read.params import RecallParams
from memsvc.ranking import ranking
from memsvc.ranking.weights import FITTED, weighted
from memsvc.v1.memory_pb2 import RecallRequest
from testkit.datasets import Collection

RIDGE = 0.01
STEPS = 40
LONGEST_STEP = 1.0
SET_WEIGHT = 300
NAMES = [(genre, name) for genre, weights in FITTED.items() for name in weights]
IN_USE = np.array([FITTED[genre][name] for genre, name in NAMES])


class Example(NamedTuple):
    signals: np.ndarray  # [candidate, name]
    score: np.ndarray  # with the weights in use
    holders: np.ndarray  # [piece of evidence, candidate], for the pieces that search found
    weight: float  # of each piece


def main() -> None:
    arguments = retrieval.parser(__doc__).parse_args()
    parts = [split.fitted for split in sets.splits(arguments).values()]
    examples = []
    with retrieval.served(arguments.store, [c for each in parts for c in each]) as (_, engine):
        for collections in parts:
            weight = SET_WEIGHT / sum(len(each.questions) for each in collections)
            examples += (e for each in collections for e in _examples(engine, each, weight))
    rows = zip(NAMES, IN_USE, _fit(examples), strict=True)
    table(["Genre", "Signal", "In use", "Fitted"], ([*name, *pair] for name, *pair in rows))


def _examples(engine: Engine, collection: Collection, weight: float) -> Iterator[Example]:
    view = engine.core.view(collection.namespace)
    for question in collection.questions:
        request = RecallRequest(query=question.text, recency_weight=0)
        params = RecallParams.of(engine.core, request, view.now)
        with (
            retrieval.undivided(),
            mock.patch.object(ranking, "weighted", side_effect=weighted) as weighing,
        ):
            ranked = pipeline.RecallPipeline(engine.core, view, params, CallContext()).ranking
        scene = weighing.call_args.args[1]
        signals = ChainMap(*(call.args[0] for call in weighing.call_args_list))
        records = view.records(map(id_text, ranked.ids.tolist())).values()
        holders = sets.holders(question, list(records))
        if holders.any() and "late" in ranked.parts:
            columns = [signals[name] * scene.genres[genre] for genre, name in NAMES]
            found = holders[holders.any(axis=1)]
            yield Example(np.stack(columns, axis=1), ranked.score, found, weight / len(holders))


def _fit(examples: list[Example]) -> np.ndarray:
    """Newton's method, with short steps."""
    weights = IN_USE.copy()
    for _ in range(STEPS):
        slope, curve = RIDGE * weights, RIDGE * np.eye(len(weights))
        for signals, score, holders, weight in examples:
            moved = score + signals @ (weights - IN_USE)
            chance = np.exp(moved - moved.max())
            chance /= chance.sum()
            held = holders * chance
            wanted = weight * (held / held.sum(axis=1, keepdims=True)).sum(axis=0)
            centred = signals - chance @ signals
            slope = slope - wanted @ centred
            curve = curve + wanted.sum() * (centred.T * chance) @ centred
        step = np.linalg.solve(curve, slope)
        weights -= step / max(np.abs(step).max() / LONGEST_STEP, 1)
    return weights


if __name__ == "__main__":
    main()
