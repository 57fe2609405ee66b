"""How much of a budget recall uses, and how near its choice is to that of an exact knapsack."""

from unittest import mock

import numpy as np

from bench import retrieval
from bench.harness import table
from memsvc.client import Client
from memsvc.engine.read import pipeline
from testkit import datasets
from testkit.knapsack import knapsack

BUDGETS = (200, 500, 2000)
EVERYTHING = 6000  # tokens: a budget that lists all the candidates that a smaller one could use
QUESTIONS = 20  # of each collection


def main() -> None:
    parser = retrieval.parser(__doc__)
    parser.add_argument("--tokenizer", default="o200k_base")
    arguments = parser.parse_args()
    collections = [datasets.agent_notes()]
    collections += datasets.locomo(arguments.locomo) if arguments.locomo else []

    # Every memory is a candidate at every budget, so that the knapsack has the same choice.
    same_depth = mock.patch.object(pipeline, "DEPTH", EVERYTHING)
    with retrieval.served(arguments.store, collections) as (client, _), same_depth:
        results = np.array(
            [
                _measure(client, question.text, each.namespace, arguments.tokenizer)
                for each in collections
                for question in each.questions[:QUESTIONS]
            ]
        )
    table(
        ["Budget", "used, mean", "used, least", "of the knapsack, mean", "of the knapsack, least"],
        (
            [budget, used.mean(), used.min(), value.mean(), value.min()]
            for budget, (used, value) in zip(BUDGETS, results.transpose(1, 2, 0), strict=True)
        ),
    )


def _measure(client: Client, query: str, namespace: str, tokenizer: str) -> list[list[float]]:
    options = {"namespace": namespace, "tokenizer": tokenizer, "explain": True}
    best, *others = client.recall(query, max_tokens=EVERYTHING, **options)
    results = []
    for budget in BUDGETS:
        sent = list(client.recall(query, max_tokens=budget, **options))
        scores = {memory.id: memory.explanation.score for memory in [best, *others]}
        value = sum(scores.get(memory.id, 0) for memory in sent)
        exact = best.explanation.score + knapsack(
            [(memory.explanation.score, memory.tokens) for memory in others], budget - best.tokens
        )
        results.append([sum(memory.tokens for memory in sent) / budget, value / exact])
    return results


if __name__ == "__main__":
    main()
