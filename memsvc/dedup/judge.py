"""Decide whether a memory already says what a new text says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

from memsvc.text.alike import says_the_same

NEIGHBOURS = 8
MIN_COSINE = 0.7


class Scores(Protocol):
    @property
    def entailment(self) -> float: ...

    @property
    def contradiction(self) -> float: ...


class Relation(Enum):
    NEW = "new"
    SAME = "same"
    CONTAINED = "contained"
    RICHER = "richer"


@dataclass(frozen=True)
class Neighbour:
    id: str
    text: str
    cosine: float
    mergeable: bool = True
    origin: str = ""


@dataclass(frozen=True)
class Verdict:
    match: str | None
    relation: Relation
    reason: str
    conflicts: list[str] = field(default_factory=list)


class Judge:
    def __init__(self, entail: Callable[[str, str], Scores | None]) -> None:
        self._entail = entail

    def review(self, text: str, neighbours: Sequence[Neighbour], *, use_model: bool) -> Verdict:
        for neighbour in neighbours:
            if neighbour.mergeable and says_the_same(text, neighbour.text):
                return Verdict(neighbour.id, Relation.SAME, f"same text as memory {neighbour.id}")
        return Verdict(None, Relation.NEW, "no memory says this")
