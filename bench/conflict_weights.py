"""Fits the weights of `dedup/conflict_model.py` to the histories that the judge is tuned on."""

from contextlib import closing
from functools import cache
from typing import Any
from unittest import mock

import numpy as np

from memsvc.config import Settings
from memsvc.dedup import conflict_model
from memsvc.dedup.conflict_model import text_features
from memsvc.dedup.judge import MIN_COSINE, Judge, Neighbour, Relation
from memsvc.models.embedder import load_embedder
from memsvc.models.embedding import Embedding
from memsvc.models.entailment import Entailment
from testkit.datasets import TUNED_HISTORIES, history

RIDGE = 0.05
Example = tuple[dict[str, float], bool]


def examples(name: str, judge: Judge) -> list[Example]:
    """Plays a history, and notes each pair that the rules leave to the regression."""
    memories: list[dict[str, Any]] = []
    found: list[Example] = []
    for note in history(name).notes:
        vector = judge.embed(note["text"]).vectors[0]
        cosines = [float(judge.embed(each["text"]).vectors[0] @ vector) for each in memories]
        near = [
            Neighbour(str(place), memories[place]["text"], cosine)
            for place, cosine in enumerate(cosines)
            if cosine >= MIN_COSINE
        ]
        with (
            mock.patch.object(conflict_model, "chance", return_value=1) as weighed,
            mock.patch.object(conflict_model, "text_features", wraps=text_features) as read,
        ):
            verdict = judge.review(note["text"], near)
        by_text = {each["text"].strip(): each for each in memories}
        for pair, weighing in zip(read.call_args_list, weighed.call_args_list[1::2], strict=True):
            old = by_text[pair.args[1].text]
            is_change = old["fact"] == note["fact"] and old["version"] != note["version"]
            found.append((weighing.args[0], is_change))
        if verdict.match is None:
            memories.append(note)
        elif verdict.relation is Relation.RICHER:
            memories[int(verdict.match)] = note
    return found


def fit(found: list[Example]) -> dict[str, float]:
    """Newton's method."""
    names = list(found[0][0])
    x = np.array([[features[name] for name in names] for features, _ in found], float)
    y, weights = np.array([is_change for _, is_change in found]), np.zeros(len(names))
    for _ in range(25):
        chance = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * (chance * (1 - chance))) @ x + RIDGE * np.eye(len(names))
        weights -= np.linalg.solve(curvature, x.T @ (chance - y) + RIDGE * weights)
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def main() -> None:
    model = Entailment(Settings().entailment)
    if not model.wait(600):
        raise SystemExit(f"the entailment model is {model.status}")
    with closing(load_embedder(Settings().embedder)) as embedder:

        @cache
        def embed(text: str) -> Embedding:
            return embedder.embed([text])[0]

        judge = Judge(model.both_ways, embed)
        print(fit([each for name in TUNED_HISTORIES for each in examples(name, judge)]))


if __name__ == "__main__":
    main()
