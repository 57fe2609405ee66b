"""One table of all sets: recall beside plain cosine and another release, through gRPC.

The figures are from the part of each set that `python -m bench.weights` does not fit to.

Each figure is the share of a question's evidence that comes back. Cosine searches the same store,
so it too has repeats folded and the later side of a conflict first. BEAM and the projects go
through `Remember`; the other sets are stored one memory a turn, note or function.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

import memsvc
from bench import retrieval, sets
from bench.harness import table
from bench.retrieval import found
from memsvc.client import Client
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.mcp.recall import recall
from memsvc.ranking.weights import FITTED
from testkit.datasets import Collection
from testkit.server import serve

BUDGETS = ["500 tokens", "2,000 tokens"]
MEASURES = {"BEAM": BUDGETS, "PrefEval": ["first", "top 5", *BUDGETS]}
USUAL = ["first", "top 10", *BUDGETS]

Parts = Mapping[str, Sequence[Collection]]


def main() -> None:
    parser = retrieval.parser(__doc__)
    parser.add_argument("--release", type=Path, help="another checkout of memsvc")
    parser.add_argument("--signals", action="store_true", help="also leave each signal out in turn")
    arguments = parser.parse_args()
    parts = {name: split.held_out for name, split in sets.splits(arguments).items()}
    collections = [collection for each in parts.values() for collection in each]
    with retrieval.served(arguments.store, collections) as (client, _):
        columns = {"memsvc": _figures(client, parts)}
        with retrieval.by_cosine():
            columns["cosine"] = _figures(client, parts)
        if arguments.release:
            columns["release"] = _of_release(arguments.release, parts)
        table(
            ["Set", "Questions", "Evidence in", *columns],
            ([*row, *(each[row] for each in columns.values())] for row in columns["memsvc"]),
        )
        _over_mcp(client, parts["histories"])
        if arguments.signals:
            table(["Top 10 without", *parts], _ablations(client, parts))


def _figures(client: Client, parts: Parts) -> dict[tuple[str, int, str], float]:
    """By set, its number of questions, and measure. BEAM also has rows for each ability."""
    figures = {}
    for name, collections in parts.items():
        cuts = MEASURES.get(name, USUAL)
        groups = {name: found(client, collections, cuts)}
        questions = [question for each in collections for question in each.questions]
        abilities = np.array([getattr(question, "ability", "") for question in questions])
        for ability in filter(None, dict.fromkeys(abilities)):
            groups[f"{name}: {ability.replace('_', ' ')}"] = groups[name][abilities == ability]
        for label, rows in groups.items():
            means = zip(cuts, rows.mean(axis=0), strict=True)
            figures |= {(label, len(rows), cut): mean for cut, mean in means}
    return figures


def _of_release(checkout: Path, parts: Parts) -> dict[tuple[str, int, str], float]:
    with (
        tempfile.TemporaryDirectory() as store,
        serve(store, cwd=checkout) as server,
        memsvc.connect(server.grpc) as client,
    ):
        for collections in parts.values():
            for each in collections:
                sets.fill(client, each)
        return _figures(client, parts)


def _ablations(client: Client, parts: Parts) -> Iterator[list[object]]:
    for signal in dict.fromkeys(name for each in FITTED.values() for name in each):
        with retrieval.without(signal):
            row = [signal, *(found(client, each, ["top 10"]).mean() for each in parts.values())]
        yield row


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
