"""Months of an agent's notes: how many repeats fold, and whether a changed fact comes first.

    python -m bench.histories [NAME ...] [--facts FILE] [--release FOLDER]

Each note is stored by itself through gRPC, with no key, and the review queue is then worked off.
`--release` adds the figures of another checkout of memsvc.

folded           writes that joined the right memory, of those that repeat a fact
wrong            memories that hold two facts, or two versions of one
current first    questions on a changed fact where the new version ranks above the old
unchanged first  other questions where the fact is the first memory
real links       conflict links between two versions of one fact
tokens           of the ten best memories of a recall, on average
"""

import json
from collections import Counter, defaultdict
from pathlib import Path

from bench.contenders import DAYS, Contender, Run, contenders, share
from bench.harness import command_line, table
from memsvc.text.token_estimate import estimate
from testkit.datasets import UNSEEN_HISTORIES, History, history

BEST = 10  # memories of a recall whose tokens are counted


def score(story: History, run: Run) -> Counter[str]:
    counts, seen = Counter[str](), set()
    held: dict[str, set[tuple[str, int]]] = defaultdict(set)
    for note, home in zip(story.notes, run.homes, strict=True):
        said = note["fact"], note["version"]
        counts.update(repeats=said in seen, folded=said in seen and said in held[home])
        seen.add(said)
        held[home].add(said)
    counts["wrong"] = sum(len(each) > 1 for each in held.values())
    for one, other in run.conflicts:
        is_real = any(a[0] == b[0] and a[1] != b[1] for a in held[one] for b in held[other])
        counts.update(links=1, real=is_real)
    for question in story.questions:
        if (fact := question["fact"]) is None:
            continue
        hits = run.ask(question["question"])
        counts.update(recalls=1, tokens=sum(estimate(hit.text) for hit in hits[:BEST]))
        ranked = [held[hit.id] for hit in hits]
        if (fact, 2) in seen:
            first = next((each for each in ranked if each & {(fact, 1), (fact, 2)}), set())
            counts.update(changed=1, current=first == {(fact, 2)})
        else:
            counts.update(unchanged=1, first=bool(ranked) and (fact, 1) in ranked[0])
    return counts


def overruled(path: Path, contender: Contender) -> str:
    """The questions whose first memory is the current fact, in a stream where later facts win."""
    right = total = 0
    for line in path.read_text(encoding="utf-8").splitlines():
        store = json.loads(line)
        facts = store["memories"]
        run = contender(store["id"], [{"text": each["text"], "day": DAYS} for each in facts])
        homes = {each["id"]: home for each, home in zip(facts, run.homes, strict=True)}
        first_writer = {home: number for number, home in reversed(homes.items())}
        texts = {each["id"]: each["text"] for each in facts}
        for question in store["questions"]:
            shown = texts[first_writer[run.ask(question["question"])[0].id]]
            right += shown in map(texts.get, question["evidence"])
            total += 1
    return share(right, total)


def row(counts: Counter[str]) -> list[object]:
    return [
        share(counts["folded"], counts["repeats"]),
        counts["wrong"],
        share(counts["current"], counts["changed"]),
        share(counts["first"], counts["unchanged"]),
        share(counts["real"], counts["links"]),
        counts["tokens"] / counts["recalls"],
    ]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument(
        "names", nargs="*", default=UNSEEN_HISTORIES, help="in testkit/data/histories"
    )
    parser.add_argument(
        "--facts", type=Path, help="FactConsolidation, as testkit/datasets.py reads it"
    )
    parser.add_argument("--release", type=Path, help="another checkout of memsvc")
    arguments = parser.parse_args()
    lines, facts = [], []
    for judge, contender in contenders(arguments.release):
        total = Counter[str]()
        for name in arguments.names:
            counts = score(story := history(name), contender(name, story.notes))
            lines.append([judge, name, *row(counts)])
            total += counts
        lines.append([judge, "all", *row(total)])
        if arguments.facts:
            facts.append([judge, overruled(arguments.facts, contender)])
    header = ["Folded", "Wrong", "Current first", "Unchanged first", "Real conflict links"]
    table(["Judge", "History", *header, f"Tokens of the {BEST} best"], lines)
    if facts:
        table(["Judge", "FactConsolidation: current fact first"], facts)


if __name__ == "__main__":
    main()
