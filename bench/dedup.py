"""What dedup merges and what it keeps apart, beside the rule "cosine over 0.85".

    python -m bench.dedup [--paws dev.tsv] [--sick SICK_train.txt] [--only PART ...]

A pair is stored in an empty namespace with default settings, and is merged if one memory is left.
Everything goes through the engine, in this process, so that its model calls can be counted.
"""

import argparse
import csv
import random
import re
import tempfile
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.contenders import COSINE_RULE
from bench.harness import command_line, percentile, table, timed
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.models.entailment import Entailment, Scores
from testkit.corpus import notes
from testkit.datasets import CONFLICT_SETS, PAIR_SETS, UNSEEN_HISTORIES, history, rows

FACT_SETS = ("facts", "fresh-facts")
SESSIONS = 100
BATCH = 500

Pair = tuple[str, str]


class CountedEntailment(Entailment):
    calls = 0

    def score(self, premise: str, hypothesis: str) -> Scores | None:
        self.calls += 1
        return super().score(premise, hypothesis)


class Stored(NamedTuple):
    texts: list[str]  # of the memories that are left
    linked: bool

    @property
    def merged(self) -> bool:
        return len(self.texts) == 1


class Bench:
    def __init__(self, engine: Engine) -> None:
        self.model = engine.core.entailment = CountedEntailment(engine.settings.entailment)
        if engine.settings.entailment != "off" and not self.model.wait(600):
            raise SystemExit(f"the entailment model is {self.model.status}")
        self.client, self.embedder = Client.over(engine), engine.core.embedder
        self._numbers = count()

    def namespace(self) -> str:
        return f"n{next(self._numbers)}"

    def store(self, pair: Pair) -> Stored:
        namespace = self.namespace()
        for text in pair:
            self.client.store(text, namespace=namespace)
        left = list(self.client.list(namespace=namespace))
        self.client.forget(all=True, namespace=namespace)
        return Stored([each.text for each in left], any(each.conflicts_with for each in left))

    def vectors(self, texts: Sequence[str]) -> Any:
        return np.stack([each.vectors[0] for each in self.embedder.embed(texts)])

    def cosine_merges(self, pair: Pair) -> bool:
        first, second = self.vectors(pair)
        return bool(first @ second > COSINE_RULE)


def share(flags: Iterable[bool]) -> str:
    found = list(flags)
    return f"{sum(found)} of {len(found)} ({sum(found) / max(len(found), 1):.1%})"


def pairs(bench: Bench, arguments: argparse.Namespace) -> None:
    lines = []
    for name in arguments.sets:
        for label in ("same", "extends", "differs"):
            chosen = [(r["first"], r["second"]) for r in rows(name) if r["label"] == label]
            if not chosen:
                continue
            forward = [bench.store(pair) for pair in chosen]
            backward = [bench.store(pair[::-1]) for pair in chosen]
            cosine = [bench.cosine_merges(pair) for pair in chosen]
            merged = [share(each.merged for each in way) for way in (forward, backward)]
            lines.append([name, label, *merged, share(cosine)])
            if label == "extends":
                lost = [
                    share(pair[1] not in each.texts for pair, each in zip(chosen, way, strict=True))
                    for way in (forward, backward)
                ]
                lines.append([name, "extends, detail lost", *lost, share(cosine)])
    table(["Set", "Label", "Merged", "Merged in reverse order", "Cosine rule"], lines)


def _tsv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def _as_typed(text: str) -> str:
    """PAWS puts spaces around punctuation, which makes dedup more cautious than it is on prose."""
    text = text.replace("( ", "(").replace("`` ", '"').replace(" ''", '"')
    return re.sub(r" ([.,;:!?)]|'s\b)", r"\1", text)


def public(bench: Bench, arguments: argparse.Namespace) -> None:
    sets: dict[str, list[Pair]] = {}
    if arguments.paws:
        found = _tsv(arguments.paws)[arguments.skip :]
        paws = [(row["sentence1"], row["sentence2"]) for row in found if row["label"] == "0"]
        sets["PAWS label 0"] = paws
        sets["PAWS label 0, punctuated as typed"] = [(_as_typed(a), _as_typed(b)) for a, b in paws]
    if arguments.sick:
        sets["SICK contradictions"] = [
            (row["sentence_A"], row["sentence_B"])
            for row in _tsv(arguments.sick)[arguments.skip :]
            if row["entailment_judgment"] == "CONTRADICTION"
        ]
    lines = []
    for name, chosen in sets.items():
        merged = share(bench.store(pair).merged for pair in chosen[: arguments.limit])
        lines.append([name, merged, share(map(bench.cosine_merges, chosen[: arguments.limit]))])
    if lines:
        table(["Set", "Merged", "Cosine rule"], lines)


def conflicts(bench: Bench, arguments: argparse.Namespace) -> None:
    sets = {
        name: [((row["first"], row["second"]), row["contradicts"]) for row in rows(name)]
        for name in CONFLICT_SETS
    }
    if arguments.sick:
        sets["SICK"] = [
            ((row["sentence_A"], row["sentence_B"]), row["entailment_judgment"] == "CONTRADICTION")
            for row in _tsv(arguments.sick)[arguments.skip :][: arguments.limit]
        ]
    lines = []
    for name, chosen in sets.items():
        judged = [(bench.store(pair).linked, real) for pair, real in chosen]
        precision = share(real for linked, real in judged if linked)
        lines.append([name, precision, share(linked for linked, real in judged if real)])
    table(["Set", "Links that are contradictions", "Contradictions linked"], lines)


def sessions(bench: Bench, arguments: argparse.Namespace) -> None:
    """Each session states every fact once, in one of its wordings."""
    lines = []
    for name in FACT_SETS:
        facts, rng, namespace = rows(name), random.Random(arguments.seed), bench.namespace()
        said = [[rng.choice(wordings) for wordings in facts] for _ in range(SESSIONS)]
        ids = []
        for number, texts in enumerate(said):
            for text in texts:
                reply = bench.client.store(text, session_id=f"s{number}", namespace=namespace)
                ids.append(reply.results[0].id)
        everything = [text for texts in said for text in texts]
        by_cosine = _cosine_clusters(bench, everything)
        lines.append([name, "memsvc", *_memories_and_facts(ids, len(facts))])
        lines.append([name, "cosine rule", *_memories_and_facts(by_cosine, len(facts))])
    table(["Set", "Rule", f"Memories after {SESSIONS} sessions", "Facts kept apart"], lines)


def _cosine_clusters(bench: Bench, texts: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    vectors = dict(zip(distinct, bench.vectors(distinct), strict=True))
    kept: list[str] = []
    homes = []
    for text in texts:
        best = max(kept, key=lambda other: vectors[other] @ vectors[text], default=None)
        if best is None or vectors[best] @ vectors[text] <= COSINE_RULE:
            kept.append(best := text)
        homes.append(best)
    return homes


def _memories_and_facts(homes: list[str], facts: int) -> tuple[int, str]:
    """A fact is kept apart if no memory that holds it holds another."""
    held: dict[str, set[int]] = {}
    for place, home in enumerate(homes):
        held.setdefault(home, set()).add(place % facts)
    mixed = {fact for each in held.values() if len(each) > 1 for fact in each}
    return len(held), f"{facts - len(mixed)} of {facts}"


def log_lines(number: int) -> list[str]:
    rng = random.Random(0)
    return [
        f"worker-{rng.randrange(8)} finished job {job} in {rng.randrange(5, 900)} ms"
        if job % 2
        else f"Job {job} was picked up from the queue"
        for job in range(1000, 1000 + number)
    ]


def cost(bench: Bench, arguments: argparse.Namespace) -> None:
    sets = {"distinct notes": notes(arguments.entries), "log lines": log_lines(arguments.entries)}
    lines = []
    for name, texts in sets.items():
        namespace, calls = bench.namespace(), bench.model.calls
        embedding = writing = 0.0
        # Batch by batch, so that a change in the machine's load falls on both alike.
        for start in range(0, len(texts), BATCH):
            batch = texts[start : start + BATCH]
            embedding += timed(bench.embedder.embed, batch)
            writing += timed(bench.client.store, batch, namespace=namespace)
        kept = bench.client.stats(namespace=namespace).total_memories
        queued = bench.client.stats(namespace=namespace).review_queue
        rates = len(texts) / writing, len(texts) / embedding, embedding / writing
        lines.append(
            [name, len(texts), kept, queued, (bench.model.calls - calls) / len(texts), *rates]
        )
    header = ["Texts", "Written", "Kept", "Queued", "Model calls an entry"]
    table([*header, "Writes/s", "Embeds/s", "Ratio"], lines)


def one_note(bench: Bench, arguments: argparse.Namespace) -> None:
    """Each note of the histories by itself, so among the lookalikes that came before it."""
    stores, embeddings = [], []
    for name in UNSEEN_HISTORIES:
        namespace = bench.namespace()
        for note in history(name).notes:
            embedding = timed(bench.embedder.embed, [note["text"]])
            calls = bench.model.calls
            seconds = timed(bench.client.store, note["text"], namespace=namespace)
            if bench.model.calls > calls:
                stores.append(seconds * 1000)
                embeddings.append(embedding * 1000)
    median, one = percentile(stores, 50), percentile(embeddings, 50)
    table(
        ["Stores that asked the model", "p50, ms", "p95, ms", "One embedding, ms", "p50 ÷ that"],
        [[len(stores), median, percentile(stores, 95), one, median / one]],
    )


PARTS = {part.__name__: part for part in (pairs, public, conflicts, sessions, cost, one_note)}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--paws", type=Path, help="a TSV file of PAWS-Wiki")
    parser.add_argument("--sick", type=Path, help="a TSV file of SICK")
    parser.add_argument("--sets", nargs="+", default=PAIR_SETS, help="the files of `pairs`")
    parser.add_argument("--skip", type=int, default=0, help="leave out their first rows")
    parser.add_argument("--limit", type=int, help="at most this many pairs of each of them")
    parser.add_argument("--entries", type=int, default=10_000, help="texts written in `cost`")
    parser.add_argument("--seed", type=int, default=0, help="of the wordings in `sessions`")
    parser.add_argument("--entailment", default=Settings().entailment, help="a model, or off")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:
        settings = Settings(store=store, entailment=arguments.entailment)
        with Engine(settings) as engine:
            bench = Bench(engine)
            for name in arguments.only:
                PARTS[name](bench, arguments)
            bench.model.close()


if __name__ == "__main__":
    main()
