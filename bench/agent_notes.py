"""Recall on a coding agent's notes, stored in shuffled batches. The set is model-labelled."""

from bench import retrieval
from bench.harness import table
from testkit import datasets

CUTS = {"first": {"max_results": 1}} | retrieval.CUTS
SIGNALS = ("late", "cosine", "literal", "neighbours")  # the others have nothing to go on here


def main() -> None:
    parser = retrieval.parser(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the shuffle")
    arguments = parser.parse_args()
    notes = [datasets.agent_notes(arguments.seed)]
    ablations = retrieval.ablations()
    rankers = retrieval.rankers() | {f"without {s}": ablations[f"without {s}"] for s in SIGNALS}
    rows = []
    with retrieval.served(arguments.store, notes) as (client, _):
        for name, ranker in rankers.items():
            with ranker:
                rows.append([name, *retrieval.found(client, notes, CUTS).mean(axis=0)])
    table(["Ranking", *CUTS], rows)


if __name__ == "__main__":
    main()
