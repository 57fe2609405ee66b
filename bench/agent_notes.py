"""Recall on a coding agent's notes, stored in shuffled batches. The set is model-labelled."""

from bench import retrieval
from bench.harness import table
from bench.retrieval import CUTS, found

SHUFFLES = 3


def main() -> None:
    arguments = retrieval.parser(__doc__).parse_args()
    collections = [retrieval.agent_notes(seed) for seed in range(SHUFFLES)]
    rows = []
    with retrieval.served(arguments.store, collections) as (client, _):
        for name, ranker in (retrieval.rankers() | retrieval.ablations()).items():
            with ranker:
                first = found(client, collections, {"first": {"max_results": 1}})
                rows.append([name, first.mean(), *found(client, collections).mean(axis=0)])
    table(["Ranking", "first", *CUTS], rows)


if __name__ == "__main__":
    main()
