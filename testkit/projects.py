"""Reads the model-written, model-labelled coding sessions in `data/projects/`."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from testkit.datasets import rows

HELD = 0.8  # the share of a quote's words that a text has if it holds the quote


class Fact(NamedTuple):
    """One stating of a fact."""

    id: str
    kind: str
    quote: str
    is_current: bool  # it is the fact's last version, and no wrong claim


@dataclass(frozen=True)
class Project:
    exchanges: list[dict[str, Any]]  # those that state facts, then weeks of routine
    tasks: list[dict[str, Any]]  # later prompts, each with the ids of the facts that it `needs`
    actions: list[dict[str, Any]]  # the tool calls of each task
    facts: list[Fact]

    @classmethod
    def named(cls, name: str) -> Self:
        parts = ("turns", "routine", "tasks", "actions")
        turns, routine, tasks, actions = (rows(f"projects/{name}.{part}") for part in parts)
        stated = sorted(
            (fact for each in turns for fact in each["facts"]), key=lambda f: f["version"]
        )
        last = {fact["id"]: fact["version"] for fact in stated}
        facts = [
            Fact(each["id"], each["kind"], each["quote"], 0 < each["version"] == last[each["id"]])
            for each in stated
        ]
        return cls(turns + routine, tasks, actions, facts)

    def held_by(self, text: str) -> list[Fact]:
        return [fact for fact in self.facts if holds(text, fact.quote)]


def holds(text: str, quote: str) -> bool:
    wanted = _words(quote)
    return len(wanted & _words(text)) >= HELD * len(wanted)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
