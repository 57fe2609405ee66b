"""What fading saves and what it costs: a simulated year, and questions asked at each level.

The paragraphs in `testkit/data` and their questions are model-labelled. Runs of turns from LoCoMo
(Maharana et al., ACL 2024) and REALTALK (Lee et al., 2025) serve as further sets.
"""

import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bench.harness import command_line, table
from memsvc.api.records import DAY, SECOND
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.engine.maintenance.compact import compact_offline
from memsvc.text.token_estimate import estimate
from testkit import datasets
from testkit.corpus import notes

PARAGRAPH_TOKENS = 80
OTHER_NOTES = 450  # beside the paragraphs, so that the top 10 is a choice
WRITES_A_DAY, RECALLS_A_DAY = 5, 3


class Notes(NamedTuple):
    texts: list[str]  # the ones that are measured
    questions: list[tuple[str, int]]  # each with the place of its note
    others: Sequence[str] = ()


class Figures(NamedTuple):
    tokens: int
    size: int  # bytes on disk
    found: set[int]  # the questions that have their note in the top 10
    whole: set[int]  # those of them that get it in its original words


class Store:
    """An LMDB store with a clock of its own."""

    def __init__(self, folder: str) -> None:
        self.settings = Settings(store=folder, entailment="off")
        self.now = 1_750_000_000 * SECOND

    @contextmanager
    def opened(self, uses_count: bool = True) -> Iterator[Client]:
        with Engine(self.settings, clock=lambda: self.now) as engine:
            if not uses_count:  # or a question would restore its note for the next one
                engine.core.usage.add = lambda *_: None
            yield Client.over(engine)

    def compacted_bytes(self) -> int:
        return compact_offline(self.settings)[1]


def paragraphs() -> Notes:
    rows = datasets.rows("paragraphs")
    short = notes(3 * OTHER_NOTES)
    return Notes(
        [row["text"] for row in rows],
        [(question, place) for place, row in enumerate(rows) for question in row["questions"]],
        [" ".join(short[at : at + 3]) for at in range(0, len(short), 3)],
    )


def from_chat(conversation: datasets.Collection) -> Notes:
    texts, places = [""], {}
    for turn in (entry["text"] for entries in conversation.sessions.values() for entry in entries):
        if estimate(texts[-1]) >= PARAGRAPH_TOKENS:
            texts.append("")
        texts[-1] = f"{texts[-1]}\n{turn}".lstrip()
        places[turn] = len(texts) - 1
    asked = (question for question in conversation.questions if len(question.evidence) == 1)
    return Notes(texts, [(question.text, places[question.evidence[0]]) for question in asked])


def at_each_level(given: Notes) -> list[Figures]:
    """Full, summary and keywords."""
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        with store.opened() as client:
            stored = client.store([*given.texts, *given.others], keep_separate=True)
        ids = [result.id for result in stored.results[: len(given.texts)]]
        for level in (1, 2, 3):
            with store.opened(uses_count=False) as client:
                client.decay()
                memories = [client.get(each) for each in ids]
                assert {memory.level for memory in memories} == {level}
                hits = {
                    number: memory.text == given.texts[place]
                    for number, (question, place) in enumerate(given.questions)
                    for memory in client.recall(question, max_results=10)
                    if memory.id == ids[place]
                }
            tokens = sum(estimate(memory.text) for memory in memories)
            figures.append(
                Figures(tokens, store.compacted_bytes(), set(hits), set(filter(hits.get, hits)))
            )
            store.now += 100 * DAY
    return figures


def quality(name: str, sets: Sequence[Notes]) -> Iterator[list[object]]:
    results = [at_each_level(each) for each in sets]
    tokens = [sum(r[level].tokens for r in results) for level in range(3)]
    size = [sum(r[level].size for r in results) for level in range(3)]
    found = [sum(len(r[0].found & r[level].found) for r in results) for level in range(3)]
    whole = [sum(len(r[0].found & r[level].whole) for r in results) for level in range(3)]
    for level, label in ((1, "summary"), (2, "keywords")):
        shares = [f"{each[level] / each[0]:.1%}" for each in (tokens, size, found, whole)]
        yield [name, label, *shares, found[0]]


def live_a_year(days: int, decay: bool) -> tuple[list[tuple[int, int]], int]:
    """Each day's tokens and bytes, and the bytes on disk at the end."""
    rng, daily = random.Random(0), []
    sentences = [each for text in paragraphs().texts for each in re.split(r"(?<=\.) ", text)]
    written: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        with store.opened() as client:
            for _ in range(days):
                store.now += DAY
                written += [" ".join(rng.sample(sentences, 4)) for _ in range(WRITES_A_DAY)]
                client.store(written[-WRITES_A_DAY:], keep_separate=True)
                for _ in range(RECALLS_A_DAY):
                    age = int(len(written) ** rng.random())  # mostly recent, at times very old
                    list(client.recall(written[-age], max_results=1))
                if decay:
                    client.decay()
                stats = client.stats()
                daily.append((stats.total_tokens, stats.total_bytes))
        return daily, store.compacted_bytes()


def plot(years: dict[str, list[tuple[int, int]]], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "year", "font.family": "sans-serif"}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(8, 2.8), layout="constrained")
        panels = (("Stored tokens (thousands)", 1e3), ("Stored bytes (MB)", 1e6))
        for part, (title, unit) in enumerate(panels):
            axes = figure.add_subplot(1, 2, part + 1, title=title, xlabel="day")
            for label, daily in years.items():
                axes.plot([each[part] / unit for each in daily], label=label)
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(frameon=False)
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--days", type=int, default=365, help="0 skips the year")
    parser.add_argument("--plot", type=Path, help="where to write the plot; needs matplotlib")
    parser.add_argument("--locomo", type=Path, help="the path of locomo10.json")
    parser.add_argument("--realtalk", type=Path, help="REALTALK, as testkit/datasets.py reads it")
    arguments = parser.parse_args()

    rows = list(quality("paragraphs", [paragraphs()]))
    if arguments.locomo:
        rows += quality("LoCoMo", list(map(from_chat, datasets.locomo(arguments.locomo))))
    if arguments.realtalk:
        rows += quality("REALTALK", list(map(from_chat, datasets.stores(arguments.realtalk))))
    found = ["Still in the top 10", "In its original words", "Questions"]
    table(["Notes", "Level", "Tokens", "Bytes on disk", *found], rows)
    if arguments.days:
        kinds = {"without decay": False, "with decay": True}
        years = {label: live_a_year(arguments.days, decay) for label, decay in kinds.items()}
        table(
            [f"After {arguments.days} days", "Tokens", "Bytes", "Bytes on disk, compacted"],
            ([label, *daily[-1], on_disk] for label, (daily, on_disk) in years.items()),
        )
        if arguments.plot:
            plot({label: daily for label, (daily, _) in years.items()}, arguments.plot)


if __name__ == "__main__":
    main()
