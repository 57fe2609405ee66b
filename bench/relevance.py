"""What `min_relevance` does to questions that have an answer, and to those that have none."""

import numpy as np

from bench import retrieval
from bench.harness import table
from memsvc.client import Client
from memsvc.ranking.relevance import FLOOR
from testkit import datasets


def main() -> None:
    parser = retrieval.parser(__doc__)
    parser.add_argument("--floor", type=float, nargs="+", default=[FLOOR])
    arguments = parser.parse_args()
    sets = {"agent notes": [datasets.agent_notes()]}
    if arguments.locomo:
        sets["LoCoMo"] = datasets.locomo(arguments.locomo)
    off_topic = (datasets.DATA / "off_topic.txt").read_text(encoding="utf-8").splitlines()

    rows = []
    with retrieval.served(arguments.store, [c for cs in sets.values() for c in cs]) as (client, _):
        for name, collections in sets.items():
            hits = np.array([hit for each in collections for hit in _best_hits(client, each)])
            for floor in arguments.floor:
                silent = [
                    not list(client.recall(query, namespace=each.namespace, min_relevance=floor))
                    for each in collections
                    for query in off_topic
                ]
                rows.append([name, floor, np.mean(silent), np.mean(hits >= floor)])
    table(["Set", "min_relevance", "off-topic gives nothing", "best hit is kept"], rows)


def _best_hits(client: Client, collection: datasets.Collection) -> list[float]:
    """The relevance of the first memory of each question."""
    return [
        next(client.recall(question.text, namespace=collection.namespace, max_results=1)).relevance
        for question in collection.questions
    ]


if __name__ == "__main__":
    main()
