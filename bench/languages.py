"""Recall in languages other than English, with and without letting terms lead."""

from unittest import mock

import numpy as np

from bench.harness import command_line, table
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.ranking.relevance import CLEAR, FLOOR
from testkit import datasets

COLUMNS = [
    "answer first",
    "answer passes the floor",
    "answer is clear",
    "no answer: one passes the floor",
    "no answer: one is clear",
]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--embedder", default=Settings().embedder)
    settings = Settings(
        store="memory://", embedder=parser.parse_args().embedder, entailment="off", cache_mb=0
    )
    rows = []
    with Engine(settings) as engine:
        client, embedder = Client.over(engine), engine.core.embedder
        for part in ("fit", "held-out"):
            languages = datasets.languages(part)
            for code, language in languages.items():
                client.store(language.texts, namespace=code)
            asked = [q for each in languages.values() for q in (*each.answers, *each.unanswerable)]
            print(
                f"{part}: {sum(not embedder.reads(q) for q in asked)} of {len(asked)} are foreign"
            )
            rows.append([part, "memsvc", *_figures(client, languages)])
            with mock.patch.object(embedder, "reads", return_value=True):
                rows.append([part, "as if English", *_figures(client, languages)])
        jargon = datasets.jargon()[1::2]
        print(f"jargon: {sum(not embedder.reads(q) for q in jargon)} of {len(jargon)} are foreign")
    table(["Part", "Ranking", *COLUMNS], rows)


def _figures(client: Client, languages: dict[str, datasets.Language]) -> list[float]:
    answered, unanswered = [], []
    for code, language in languages.items():
        for question, answer in language.answers.items():
            found = {each.text: each.relevance for each in client.recall(question, namespace=code)}
            is_first = next(iter(found)) == answer
            answered.append([is_first, found[answer] >= FLOOR, found[answer] >= CLEAR])
        for question in language.unanswerable:
            highest = max(each.relevance for each in client.recall(question, namespace=code))
            unanswered.append([highest >= FLOOR, highest >= CLEAR])
    return [*np.mean(answered, axis=0), *np.mean(unanswered, axis=0)]


if __name__ == "__main__":
    main()
