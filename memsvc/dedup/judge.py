"""Decide whether a memory already says what a new text says.

The stages run cheapest first, and each can only veto: the same text; enough words in common;
the guards of `text.meaning`; and, for the few pairs that are left, an entailment model.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

from memsvc.dedup.conflicts import Clash, clash
from memsvc.dedup.containment import only_adds
from memsvc.text.alike import Likeness, at_a_glance, compare
from memsvc.text.meaning.pairing import Pairing, pair
from memsvc.text.meaning.reading import Reading, read
from memsvc.text.meaning.vocabulary import Kind

NEIGHBOURS = 8
# Below this, two texts were neither wordings of one fact nor a fact and its denial in our pairs.
MIN_COSINE = 0.6
MODEL_CALLS = 6  # for one review, however many neighbours look alike
MOST_CONFLICTS = 3

# The guards have explained the difference, and the model checks that a synonym fits its context.
CONFIRMS = 0.6
# The model alone vouches for words that no list knows. It gives 0.9 to many near misses.
VOUCHES = 0.97
REWORDED_COSINE = 0.82
CONTRADICTS = 0.9
MOST_NEW_WORDS = 4

_SENTENCE_END = re.compile(r"(?<=[a-z0-9]{3}[.!?])\s+(?=[A-Z])")


class Scores(Protocol):
    @property
    def entailment(self) -> float: ...

    @property
    def contradiction(self) -> float: ...


class Relation(Enum):
    NEW = "new"
    SAME = "same"
    CONTAINED = "contained"  # the memory says it, and more
    RICHER = "richer"  # it says all that the memory says, and more


@dataclass(frozen=True)
class Neighbour:
    id: str
    text: str
    cosine: float
    mergeable: bool = True  # if not, it is checked for conflict only
    origin: str = ""  # the memory's oldest wording


@dataclass(frozen=True)
class Verdict:
    match: str | None
    relation: Relation
    reason: str
    conflicts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Finding:
    relation: Relation
    reason: str = ""  # with {} for the memory's id
    pairing: Pairing | None = None


_IDENTICAL = _Finding(Relation.SAME, "memory {} has the same words")
_SAME = _Finding(Relation.SAME, "memory {} says the same in other words")
_CONTAINED = _Finding(Relation.CONTAINED, "memory {} already says this, and more")
_RICHER = _Finding(Relation.RICHER, "says all that memory {} said, and more")
_UNRELATED = _Finding(Relation.NEW)
_DOUBTED = "close to memory {}, but the entailment model doubts that they say the same"
_UNCHECKED = "close to memory {}, but the entailment model could not check it, so both are kept"


def _differs(difference: str, pairing: Pairing | None = None) -> _Finding:
    return _Finding(Relation.NEW, f"close to memory {{}}, but differs in {difference}", pairing)


class Judge:
    """Serves one request, on one thread, and never asks the model the same thing twice."""

    def __init__(self, entail: Callable[[str, str], Scores | None]) -> None:
        self._entail = entail
        self._scores: dict[tuple[str, str], Scores | None] = {}
        self._calls_left = 0

    def review(self, text: str, neighbours: Sequence[Neighbour], *, use_model: bool) -> Verdict:
        self._calls_left = MODEL_CALLS if use_model else 0
        near = sorted((n for n in neighbours if n.cosine >= MIN_COSINE), key=lambda n: -n.cosine)
        findings: list[tuple[Neighbour, _Finding]] = []
        match: tuple[Neighbour, _Finding] | None = None
        for neighbour in near[:NEIGHBOURS]:
            finding = self._weigh(text, neighbour, may_merge=match is None)
            if finding.relation is Relation.NEW:
                findings.append((neighbour, finding))
            else:
                match = neighbour, finding

        conflicts: list[str] = []
        for neighbour, finding in findings:
            if len(conflicts) < MOST_CONFLICTS and self._contradicts(text, neighbour, finding):
                conflicts.append(neighbour.id)
        if match:
            neighbour, finding = match
            return Verdict(
                neighbour.id, finding.relation, finding.reason.format(neighbour.id), conflicts
            )
        reasons = (finding.reason.format(n.id) for n, finding in findings if finding.reason)
        reason = next(reasons, "no memory says this")
        if conflicts:
            reason += f"; it contradicts memory {conflicts[0]}"
        return Verdict(None, Relation.NEW, reason, conflicts)

    def _weigh(self, text: str, neighbour: Neighbour, *, may_merge: bool) -> _Finding:
        new, old = read(text), read(neighbour.text)
        may_merge = may_merge and neighbour.mergeable
        if glance := at_a_glance(new, old):
            if glance.likeness is Likeness.IDENTICAL:
                return _IDENTICAL if may_merge else _UNRELATED
            return _differs(glance.difference)
        if hopeless := _too_far_apart(new, old):
            return hopeless
        pairing = pair(new, old)
        if not may_merge:
            return _Finding(Relation.NEW, "", pairing)

        comparison = compare(pairing)
        if comparison.likeness is Likeness.IDENTICAL:
            return _IDENTICAL
        both_ways = [(new, old), (old, new)]
        if comparison.likeness is Likeness.EQUIVALENT:
            return self._if_entailed(both_ways, CONFIRMS, _SAME, pairing)
        if comparison.likeness is Likeness.REWORDED:
            if neighbour.cosine < REWORDED_COSINE:
                return _differs(Kind.WORD.value, pairing)
            return self._if_entailed(both_ways, VOUCHES, _SAME, pairing)
        if not (new.is_speech or old.is_speech):
            if only_adds(pairing):
                return self._if_entailed([(old, new)], CONFIRMS, _CONTAINED, pairing)
            if only_adds(pairing.mirrored()) and _stays_near(new, neighbour):
                return self._if_entailed([(new, old)], CONFIRMS, _RICHER, pairing)
        return _differs(comparison.difference, pairing)

    def _if_entailed(
        self, checks: list[tuple[Reading, Reading]], least: float, then: _Finding, pairing: Pairing
    ) -> _Finding:
        for premise, hypothesis in checks:
            scores = self._score(premise, hypothesis)
            if scores is None or scores.entailment < least:
                return _Finding(Relation.NEW, _DOUBTED if scores else _UNCHECKED, pairing)
        return then

    def _contradicts(self, text: str, neighbour: Neighbour, finding: _Finding) -> bool:
        found = clash(finding.pairing) if finding.pairing else Clash.NONE
        if found is not Clash.POSSIBLE or neighbour.cosine < REWORDED_COSINE:
            return found is Clash.CERTAIN
        scores = self._score(read(text), read(neighbour.text))
        return scores is not None and scores.contradiction >= CONTRADICTS

    def _score(self, premise: Reading, hypothesis: Reading) -> Scores | None:
        question = _passages(premise.body, hypothesis.body)
        if question not in self._scores and self._calls_left:
            self._calls_left -= 1
            self._scores[question] = self._entail(*question)
        return self._scores.get(question)


def _passages(premise: str, hypothesis: str) -> tuple[str, str]:
    """Leave out the sentences that both texts start and end with, which drown a difference."""
    a, b = _SENTENCE_END.split(premise), _SENTENCE_END.split(hypothesis)
    while min(len(a), len(b)) > 1 and a[0] == b[0]:
        del a[0], b[0]
    while min(len(a), len(b)) > 1 and a[-1] == b[-1]:
        del a[-1], b[-1]
    return " ".join(a), " ".join(b)


def _too_far_apart(new: Reading, old: Reading) -> _Finding | None:
    """Dismiss, by set arithmetic, the pairs that can be neither one fact nor a conflict."""
    only_new, only_old = len(new.keys - old.keys), len(old.keys - new.keys)
    if min(only_new, only_old) > MOST_NEW_WORDS or only_new > 2 * len(new.keys) // 3 + 1:
        return _UNRELATED
    if min(len(new.fixed - old.fixed), len(old.fixed - new.fixed)) > 1:
        return _differs("numbers or identifiers")
    return None


def _stays_near(new: Reading, neighbour: Neighbour) -> bool:
    """A memory grows only while it still says what it first said, so that chains cannot drift."""
    if neighbour.origin in ("", neighbour.text):
        return True
    return only_adds(pair(read(neighbour.origin), new))
