"""Fits the ranking's weights with each LoCoMo conversation left out, and scores the one left out.

The fit is a softmax regression over each question's candidates, and includes the agent notes.
"""

from pathlib import Path
from unittest import mock

import numpy as np

from bench import retrieval
from bench.harness import table
from bench.retrieval import CUTS, found
from memsvc.api.context import CallContext
from memsvc.api.records import id_text, text_of
from memsvc.engine import Engine
from memsvc.engine.recall.pipeline import RecallParams, RecallPipeline
from memsvc.index.search import Scope
from memsvc.recall.ranking import WEIGHTS
from testkit import datasets
from testkit.datasets import Collection

FITTED = [name for name in WEIGHTS if name not in ("literal", "tag", "recency")]
RIDGE = 0.01
STEPS = 20

Example = tuple[np.ndarray, np.ndarray]  # [candidate, signal], and each one's share of the evidence


def main() -> None:
    parser = retrieval.parser(__doc__)
    parser.add_argument("data", type=Path, help="the path of locomo10.json")
    arguments = parser.parse_args()
    conversations = datasets.locomo(arguments.data)
    collections = [*conversations, datasets.agent_notes()]

    rows, scores = [], []
    with retrieval.served(arguments.store, collections) as (client, engine):
        examples = {each.namespace: _examples(engine, each) for each in collections}
        for held in conversations:
            weights = _fit(
                [e for name, es in examples.items() if name != held.namespace for e in es]
            )
            with mock.patch.dict(WEIGHTS, zip(FITTED, weights, strict=True)):
                scores.append(found(client, [held]))
            rows.append([held.namespace, *scores[-1].mean(axis=0), *weights])
    weights = _fit([example for each in examples.values() for example in each])
    rows.append(["all; fitted on all", *np.vstack(scores).mean(axis=0), *weights])
    table(["Left out", *CUTS, *FITTED], rows)


def _examples(engine: Engine, collection: Collection) -> list[Example]:
    view, counter = engine.core.view(collection.namespace), engine.core.counters.get("")
    examples = []
    for question in collection.questions:
        params = RecallParams(question.text, Scope(view.now), 2000, 0, 1000, counter, 0, 0)
        ranking = RecallPipeline(engine.core, view, params, CallContext()).ranking
        records = view.records(map(id_text, ranking.pool.ids.tolist())).values()
        answers = np.array([text_of(record) in question.evidence for record in records])
        signals = np.stack([ranking.parts[name] / WEIGHTS[name] for name in FITTED], axis=1)
        examples.append((signals, answers / len(question.evidence)))
    return examples


def _fit(examples: list[Example]) -> np.ndarray:
    """Newton's method, damped."""
    weights = np.zeros(len(FITTED))
    for _ in range(STEPS):
        slope, curve = RIDGE * weights, RIDGE * np.eye(len(weights))
        for signals, answers in examples:
            score = signals @ weights
            chance = np.exp(score - score.max())
            chance /= chance.sum()
            centred = signals - chance @ signals
            slope = slope - answers @ centred
            curve = curve + answers.sum() * (centred.T * chance) @ centred
        weights -= 0.4 * np.linalg.solve(curve, slope)
    return weights


if __name__ == "__main__":
    main()
