"""Fits the ranking's weights to part of every set. `python -m bench.ranking` scores the rest.

The fit is a softmax regression over each question's candidates, in which every set weighs the same.
"""

import numpy as np

from bench import retrieval
from bench.harness import table
from memsvc.api.context import CallContext
from memsvc.api.records import id_text, text_of
from memsvc.engine import Engine
from memsvc.engine.read.params import RecallParams
from memsvc.engine.read.pipeline import RecallPipeline
from memsvc.ranking.ranking import FITTED
from memsvc.v1.memory_pb2 import RecallRequest
from testkit.datasets import Collection

RIDGE = 0.01
STEPS = 25
SET_WEIGHT = 300

# [candidate, signal]; what the other signals add; and each candidate's share of the evidence
Example = tuple[np.ndarray, np.ndarray, np.ndarray]


def main() -> None:
    arguments = retrieval.parser(__doc__).parse_args()
    sets = [fitted for fitted, _ in retrieval.sets(arguments).values()]
    examples = []
    with retrieval.served(arguments.store, [c for each in sets for c in each]) as (_, engine):
        for collections in sets:
            found = [example for each in collections for example in _examples(engine, each)]
            examples += [(*rest, answers * SET_WEIGHT / len(found)) for *rest, answers in found]
    table(["Signal", "In use", "Fitted"], zip(FITTED, FITTED.values(), _fit(examples), strict=True))


def _examples(engine: Engine, collection: Collection) -> list[Example]:
    view, examples = engine.core.view(collection.namespace), []
    for question in collection.questions:
        request = RecallRequest(query=question.text, recency_weight=0)
        params = RecallParams.of(engine.core, request, view.now)
        ranking = RecallPipeline(engine.core, view, params, CallContext()).ranking
        records = view.records(map(id_text, ranking.ids.tolist())).values()
        answers = np.array([text_of(record) in question.evidence for record in records])
        if answers.any() and FITTED.keys() <= ranking.parts.keys():
            parts = np.stack([ranking.parts[name] for name in FITTED], axis=1)
            shares = answers / (answers.sum() if question.is_any_enough else len(question.evidence))
            others = ranking.score - parts.sum(axis=1)
            examples.append((parts / list(FITTED.values()), others, shares))
    return examples


def _fit(examples: list[Example]) -> np.ndarray:
    """Newton's method, damped."""
    weights = np.zeros(len(FITTED))
    for _ in range(STEPS):
        slope, curve = RIDGE * weights, RIDGE * np.eye(len(weights))
        for signals, others, answers in examples:
            score = signals @ weights + others
            chance = np.exp(score - score.max())
            chance /= chance.sum()
            centred = signals - chance @ signals
            slope = slope - answers @ centred
            curve = curve + answers.sum() * (centred.T * chance) @ centred
        weights -= 0.4 * np.linalg.solve(curve, slope)
    return weights


if __name__ == "__main__":
    main()
