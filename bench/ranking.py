"""One table of all sets: the ranking beside cosine, BM25 and their fusion, through gRPC.

The figures are from the part of each set that `python -m bench.weights` does not fit to.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bench import retrieval
from bench.harness import table
from bench.retrieval import CUTS, found
from memsvc.client import Client
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.mcp.recall import recall
from testkit.datasets import Collection

FIRST_AND_TEN = {"first": {"max_results": 1}, "top 10": CUTS["top 10"]}


def main() -> None:
    parser = retrieval.parser(__doc__)
    parser.add_argument("--signals", action="store_true", help="also leave each signal out in turn")
    arguments = parser.parse_args()
    sets = {name: held_out for name, (_, held_out) in retrieval.sets(arguments).items()}
    with retrieval.served(arguments.store, [c for each in sets.values() for c in each]) as served:
        client, _ = served
        rows = {name: [name, sum(len(c.questions) for c in each)] for name, each in sets.items()}
        rankers = retrieval.rankers()
        for ranker in rankers.values():
            with ranker:
                for name, each in sets.items():
                    first, ten = found(client, each, FIRST_AND_TEN).mean(axis=0)
                    rows[name].append(f"{ten:.3f} ({first:.3f})")
        table(["Top 10 (first)", "Questions", *rankers], rows.values())
        budgets = {name: cut for name, cut in CUTS.items() if "max_tokens" in cut}
        table(
            ["memsvc", *budgets],
            ([name, *found(client, each, budgets).mean(axis=0)] for name, each in sets.items()),
        )
        _over_mcp(client, sets["histories"])
        if arguments.signals:
            lines, ten = [], {"top 10": CUTS["top 10"]}
            for change, ablation in retrieval.ablations().items():
                with ablation:
                    lines.append([change, *(found(client, s, ten).mean() for s in sets.values())])
            table(["Top 10", *sets], lines)


def _over_mcp(client: Client, histories: Sequence[Collection]) -> None:
    """What `memory_recall` gives with a query alone, and with the floor as a hard cut."""
    rows = []
    for name, options in {"default": {}, "min_relevance 0.3": {"min_relevance": 0.3}}.items():
        counts, lengths = Counter[str](), []
        for each in histories:
            connection = Connection(client.call, Namespaces(each.namespace))
            for question in each.questions:
                reply = recall(connection, {"query": question.text, **options})
                is_held = any(text in reply for text in question.evidence)
                counts.update(asked=1, held=is_held, clear=_has_clear_match(reply))
                lengths.append(sum(line.startswith("[") for line in reply.splitlines()))
            for text in each.unanswerable:
                reply = recall(connection, {"query": text, **options})
                counts.update(unanswerable=1, misled=_has_clear_match(reply))
        shares = ("held", "asked"), ("clear", "asked"), ("misled", "unanswerable")
        rows.append([name, *(f"{counts[a]} of {counts[b]}" for a, b in shares), np.mean(lengths)])
    header = ["Holds the current fact", "Has a clear match", "The same, with no answer", "Memories"]
    table(["MCP on the histories", *header], rows)


def _has_clear_match(reply: str) -> bool:
    marks = (line.partition("]")[0].split() for line in reply.splitlines() if line.startswith("["))
    return any("weak" not in each for each in marks)


if __name__ == "__main__":
    main()
