"""Fits the weights of `dedup/conflict_model.py` to the sets that the judge is tuned on."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np

from memsvc.config import Settings
from memsvc.dedup.conflict_model import contradiction, text_features
from memsvc.dedup.english.parser import parse
from memsvc.dedup.judge import ASKED, MIN_COSINE, Judge
from memsvc.dedup.rules.conflicts import Clash, clash
from memsvc.models.embedder import load_embedder
from memsvc.models.embedding import Embedding
from memsvc.models.entailment import Entailment
from testkit.datasets import CONFLICT_SETS, TUNED_HISTORIES, TUNED_SIBLINGS, history, rows

RIDGE = 0.05
Pair = tuple[str, str, bool]  # the later text, the earlier one, and whether they conflict
Example = tuple[dict[str, float], bool]


def neighbours(notes: list[dict[str, Any]], embed: Callable[[str], Embedding]) -> Iterator[Pair]:
    """Each note with the nearest earlier wording of its nearest other facts and versions."""
    for place, note in enumerate(notes):
        vector = embed(note["text"]).vectors[0]
        cosines = [float(embed(each["text"]).vectors[0] @ vector) for each in notes[:place]]
        seen = {(note["fact"], note["version"])}
        for at in np.argsort(cosines)[::-1]:
            other = notes[at]
            if cosines[at] < MIN_COSINE or len(seen) > ASKED:
                break
            if (other["fact"], other["version"]) not in seen:
                seen.add((other["fact"], other["version"]))
                yield note["text"], other["text"], other["fact"] == note["fact"]


def examples(judge: Judge) -> Iterator[Example]:
    """The features of each labelled pair that the rules leave to the regression."""
    streams = [history(name).notes for name in TUNED_HISTORIES]
    for name in TUNED_SIBLINGS:
        streams.append([{**row, "fact": row["text"], "version": 1} for row in rows(name)])
    pairs = [pair for notes in streams for pair in neighbours(notes, judge.embed)]
    for name in CONFLICT_SETS:
        pairs += [(row["second"], row["first"], row["contradicts"]) for row in rows(name)]
    for second, first, is_conflict in pairs:
        later, earlier = parse(second), parse(first)
        if clash(later, earlier) is Clash.POSSIBLE:
            features = text_features(later, earlier, judge.embed(second), judge.embed(first))
            yield features | contradiction(features, *judge.scores(later, earlier)), is_conflict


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
        print(fit(list(examples(judge))))


if __name__ == "__main__":
    main()
