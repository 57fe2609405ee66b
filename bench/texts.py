"""The texts of the benchmarks of speed: real ones from a folder of public sets, or generated.

The folder holds locomo.json, realtalk.jsonl and trecqa.jsonl, which give the short memories and
the questions; beam.jsonl, which gives more sentences, the exchanges and the long prompts; and
fact-consolidation.jsonl.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from bench import sets
from memsvc.text.wordings import sentences_of
from testkit import corpus, datasets

PROMPT = 1700  # characters of a long prompt
ANSWER = 3800  # and of a generated long answer, which is the median of BEAM's
SENTENCE = range(60, 300)  # characters of a sentence that may stand as a memory
HELD_BACK = 8  # one short text in so many is kept out of the store, to be written while timed
GENERATED_SESSION = 100

Exchange = tuple[str, str]  # what the user said, and the assistant's answer


@dataclass(frozen=True)
class Texts:
    name: str  # "real" or "generated"
    sessions: list[list[dict[str, Any]]]  # the entries of a store
    notes: list[str]  # short texts that are not among those
    questions: list[str]
    prompts: list[str]
    short_exchanges: list[Exchange]
    long_exchanges: list[Exchange]
    prose: str  # to cut long notes from

    def first(self, size: int) -> Iterator[list[dict[str, Any]]]:
        """The sessions that hold the first `size` entries."""
        for entries in self.sessions:
            if part := entries[:size]:
                yield part
            size -= len(part)
        if size:
            raise SystemExit(f"the {self.name} texts are {size:,} too few for that size")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, help="a folder of public sets; see bench/texts.py")
    parser.add_argument("--dir", type=Path, help="keeps the stores for the next run")
    parser.add_argument("--size", type=int, default=10_000, help="texts in a store")


def load(folder: Path | None, size: int) -> Texts:
    if folder:
        return _real(folder)
    print("No --data was given, so the texts are generated ones (testkit/corpus.py).\n")
    return _generated(size)


def _real(folder: Path) -> Texts:
    """Turns of talk, sentences of news, and sentences of an assistant's answers."""
    talks = [*datasets.locomo(folder / "locomo.json"), *datasets.stores(folder / "realtalk.jsonl")]
    collections = [*talks, *datasets.stores(folder / "trecqa.jsonl")]
    chats = [list(each.sessions.values()) for each in sets.beam(folder / "beam.jsonl")]
    half = len(chats) // 2
    stored = [_exchanges(session) for chat in chats[:half] for session in chat]
    unstored = [each for chat in chats[half:] for session in chat for each in _exchanges(session)]

    sessions = [entries for each in collections for entries in each.sessions.values()]
    for _, answer in chain.from_iterable(stored):
        sessions.append([{"text": each} for each in sentences_of(answer) if len(each) in SENTENCE])
    kept, notes = _hold_back(sessions)

    asked = dict.fromkeys(question.text for each in collections for question in each.questions)
    typed = "\n".join(said for said, _ in chain(*stored, unstored))
    pasted = [f"{answer[:PROMPT]}\n{said}"[-PROMPT:] for said, answer in unstored]
    return Texts(
        "real",
        kept,
        _shuffled(notes),
        _shuffled(list(asked)),
        _shuffled(pieces(typed, PROMPT)) + pasted,
        _shuffled([(said, _opening(answer)) for said, answer in unstored[::2]]),
        _shuffled(unstored[1::2]),
        "\n\n".join(answer for _, answer in stored[-1]),
    )


def _exchanges(messages: list[dict[str, Any]]) -> list[Exchange]:
    pairs = pairwise(messages)
    return [(one["content"], other["content"]) for one, other in pairs if one["role"] == "user"]


def _opening(answer: str) -> str:
    return answer.partition("\n")[0]


def _hold_back(
    sessions: list[list[dict[str, Any]]],
) -> tuple[list[list[dict[str, Any]]], list[str]]:
    """The sessions without repeats and without the texts that are held back; and those texts."""
    seen, kept, held = set[str](), list[list[dict[str, Any]]](), []
    for entries in sessions:
        kept.append([])
        for entry in entries:
            if entry["text"] not in seen:
                seen.add(entry["text"])
                if len(seen) % HELD_BACK:
                    kept[-1].append(entry)
                else:
                    held.append(entry["text"])
    return kept, held


def _generated(size: int) -> Texts:
    entries = [{"text": text} for text in corpus.notes(size)]
    questions, prose = corpus.questions(5000), " ".join(corpus.notes(20_000, seed=1))
    asked = corpus.questions(500, seed=1)
    return Texts(
        "generated",
        [entries[at : at + GENERATED_SESSION] for at in range(0, size, GENERATED_SESSION)],
        corpus.notes(5000, seed=2),
        questions,
        pieces(" ".join(corpus.notes(10_000, seed=3)), PROMPT),
        list(zip(asked[::2], corpus.notes(250, seed=4), strict=True)),
        list(zip(asked[1::2], pieces(prose, ANSWER), strict=False)),
        prose,
    )


def pieces(text: str, length: int) -> list[str]:
    return [text[at : at + length] for at in range(0, len(text) - length + 1, length)]


def _shuffled(items: list[Any]) -> list[Any]:
    return random.Random(0).sample(items, len(items))
