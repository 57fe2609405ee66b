"""Months of an agent's notes: how many repeats fold, and whether a changed fact comes first.

    python -m bench.histories [NAME ...] [--facts FILE] [--release FOLDER]

Each note is stored by itself through gRPC, with no key, and the review queue is then worked off.
`--release` adds the figures of another checkout of memsvc, such as an earlier release.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import memsvc
from bench.harness import settle, table
from memsvc.config import Settings
from memsvc.models.embedder import load_embedder
from testkit.datasets import UNSEEN_HISTORIES, History, history
from testkit.server import serve

COSINE_RULE = 0.85
DAYS = 180


class Run(NamedTuple):
    """What a contender made of some notes."""

    homes: list[str]  # the memory that took each note
    conflicts: set[frozenset[str]]
    ask: Callable[[str], list[str]]  # memories, best first


Contender = Callable[[str, Sequence[dict[str, Any]]], Run]


@contextmanager
def service(checkout: Path | None = None) -> Iterator[Contender]:
    with (
        tempfile.TemporaryDirectory() as store,
        serve(store, cwd=checkout) as server,
        memsvc.connect(server.grpc) as client,
    ):
        settle(client)

        def run(namespace: str, notes: Sequence[dict[str, Any]]) -> Run:
            client.namespace, start = namespace, datetime.now(UTC) - timedelta(days=DAYS + 1)
            homes = []
            for place, note in enumerate(notes):
                when = start + timedelta(days=note["day"], seconds=place)
                reply = client.store(note["text"], occurred_at=when, session_id=str(note["day"]))
                homes.append(reply.results[0].id)
            if client.stats().review_queue:
                list(client.consolidate())
            links = {frozenset((m.id, other)) for m in client.list() for other in m.conflicts_with}
            return Run(homes, links, lambda question: [m.id for m in client.recall(question)])

        yield run


@contextmanager
def cosine_rule() -> Iterator[Contender]:
    """Drops a note that is near a kept one, and ranks by cosine."""
    with closing(load_embedder(Settings().embedder)) as embedder:

        def run(_: str, notes: Sequence[dict[str, Any]]) -> Run:
            kept, homes = np.empty((0, embedder.dimension)), []
            for embedding in embedder.embed([note["text"] for note in notes]):
                cosines = kept @ embedding.vectors[0]
                is_new = bool(cosines.max(initial=0) <= COSINE_RULE)
                homes.append(str(len(kept) if is_new else cosines.argmax()))
                kept = np.vstack([kept, embedding.vectors[:is_new]])

            def ask(question: str) -> list[str]:
                return list(map(str, np.argsort(-kept @ embedder.embed_query(question).vectors[0])))

            return Run(homes, set(), ask)

        yield run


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
        ranked = [held[each] for each in run.ask(question["question"])]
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
            shown = texts[first_writer[run.ask(question["question"])[0]]]
            right += shown in map(texts.get, question["evidence"])
            total += 1
    return share(right, total)


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"


def row(counts: Counter[str]) -> list[object]:
    return [
        share(counts["folded"], counts["repeats"]),
        counts["wrong"],
        share(counts["current"], counts["changed"]),
        share(counts["first"], counts["unchanged"]),
        share(counts["real"], counts["links"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "names", nargs="*", default=UNSEEN_HISTORIES, help="in testkit/data/histories"
    )
    parser.add_argument("--facts", type=Path, help="FactConsolidation, as docs/dedup.md shapes it")
    parser.add_argument("--release", type=Path, help="another checkout of memsvc")
    arguments = parser.parse_args()
    contenders = {"memsvc": service(), "cosine rule": cosine_rule()}
    if arguments.release:
        contenders["release"] = service(arguments.release)
    lines, facts = [], []
    for judge, opened in contenders.items():
        with opened as contender:
            total = Counter[str]()
            for name in arguments.names:
                counts = score(story := history(name), contender(name, story.notes))
                lines.append([judge, name, *row(counts)])
                total += counts
            lines.append([judge, "all", *row(total)])
            if arguments.facts:
                facts.append([judge, overruled(arguments.facts, contender)])
    header = ["Folded", "Wrong", "Current first", "Unchanged first", "Real conflict links"]
    table(["Judge", "History", *header], lines)
    if facts:
        table(["Judge", "FactConsolidation: current fact first"], facts)


if __name__ == "__main__":
    main()
