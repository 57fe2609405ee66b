"""Decide whether a memory already says what a new text says.

The stages run cheapest first, and each can only veto: enough words in common; the guards of
`text.meaning`; and, for the few pairs that are left, an entailment model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Protocol

from memsvc.dedup.english.parser import Parse, parse
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.prefilter import distance
from memsvc.dedup.rules.alignment import Alignment, pair
from memsvc.dedup.rules.compare import Likeness, at_a_glance, compare
from memsvc.dedup.rules.conflicts import LONGEST_VALUE, Clash, clash, reassigns
from memsvc.dedup.rules.containment import MOST_ADDED_WORDS, only_adds
from memsvc.dedup.rules.paraphrase import is_free_rewrite
from memsvc.text.sentences import sentences

NEIGHBOURS = 8
# Low, because a denial or a synonym can move a short text far. The guards dismiss the rest cheaply.
MIN_COSINE = 0.55
MOST_REPLACED_WORDS = 4

# Bounds on one review, however many neighbours look alike.
MODEL_CALLS = 6
CONFLICT_CHECKS = 3

# The guards have explained the difference, and the model checks that a synonym fits its context.
CONFIRMS = 0.8
# The model alone vouches for a word that no list knows. It gives 0.9 to many near misses.
VOUCHES = 0.975
# Its scores are lower all round when much of the wording changed.
VOUCHES_FOR_REWRITE = 0.93
CONTRADICTS = 0.9
# Near misses that fool the model, such as violin and viola, mostly fall below this cosine.
REWORDED_COSINE = 0.86
REWRITTEN_COSINE = 0.82
# Many near-identical memories come from a template, where each changed word is meant.
CROWD = 4
CROWD_COSINE = 0.7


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
    reason: str  # never quotes a text
    conflicts: list[str] = field(default_factory=list)


class _Finding(NamedTuple):
    relation: Relation
    reason: str = ""  # with {} for the memory's id


_IDENTICAL = _Finding(Relation.SAME, "memory {} has the same words")
_SAME = _Finding(Relation.SAME, "memory {} says the same in other words")
_CONTAINED = _Finding(Relation.CONTAINED, "memory {} already says this, and more")
_RICHER = _Finding(Relation.RICHER, "it says all that memory {} said, and more")
_UNRELATED = _Finding(Relation.NEW)
_DRIFTED = _Finding(Relation.NEW, "close to memory {}, but too far from its first wording")
_DOUBTED = _Finding(Relation.NEW, "close to memory {}, but the entailment model sees a difference")
_UNCHECKED = _Finding(Relation.NEW, "close to memory {}, but the entailment model could not check")


def _differs(difference: str) -> _Finding:
    return _Finding(Relation.NEW, "close to memory {}, but differs in " + difference)


class Judge:
    """Serves one request, on one thread, and never asks the model the same thing twice."""

    def __init__(self, entail: Callable[[str, str], Scores | None]) -> None:
        self._entail = entail
        self._scores: dict[tuple[str, str], Scores | None] = {}
        self._calls_left = 0
        self._trusts_model = True  # on words that the guards do not know

    def review(self, text: str, neighbours: Sequence[Neighbour], *, use_model: bool) -> Verdict:
        self._calls_left = MODEL_CALLS if use_model else 0
        nearest = sorted(neighbours, key=lambda each: -each.cosine)[:NEIGHBOURS]
        near = [each for each in nearest if _is_near(text, each)]
        self._trusts_model = sum(each.cosine >= CROWD_COSINE for each in near) < CROWD
        match, relation, reason = None, Relation.NEW, ""
        for neighbour in near:
            if neighbour.mergeable:
                finding = self._weigh(parse(text), parse(neighbour.text), neighbour)
                if finding.relation is not Relation.NEW:
                    match, relation = neighbour.id, finding.relation
                    reason = finding.reason.format(match)
                    break
                reason = reason or finding.reason.format(neighbour.id)

        others = [each for each in near if each.id != match and _may_clash(text, each.text)]
        conflicts = [each.id for each in others[:CONFLICT_CHECKS] if self._contradicts(text, each)]
        reason = reason or "no memory says this"
        if conflicts:
            reason += f"; it contradicts memory {conflicts[0]}"
        return Verdict(match, relation, reason, conflicts)

    def _weigh(self, new: Parse, old: Parse, neighbour: Neighbour) -> _Finding:
        if glance := at_a_glance(new, old):
            is_same = glance.likeness is Likeness.IDENTICAL
            return _IDENTICAL if is_same else _differs(glance.difference)
        if 2 * len(new.keys & old.keys) + 2 < min(len(new.keys), len(old.keys)):
            return _UNRELATED
        alignment = pair(new, old)
        comparison = compare(alignment)
        if comparison.likeness is Likeness.IDENTICAL:
            return _IDENTICAL
        if comparison.likeness is Likeness.EQUIVALENT:
            # The model often hedges in one direction on plain synonyms, so either will do.
            finding = self._if_entailed(old, new, CONFIRMS, _SAME)
            return finding if finding is _SAME else self._if_entailed(new, old, CONFIRMS, _SAME)
        if comparison.likeness in (Likeness.PADDED, Likeness.REWORDED):
            least = VOUCHES if comparison.likeness is Likeness.REWORDED else VOUCHES_FOR_REWRITE
            is_close = self._trusts_model and neighbour.cosine >= REWORDED_COSINE
            return self._if_mutual(new, old, least) if is_close else _differs(Kind.WORD.value)
        return self._despite(alignment, new, old, neighbour) or _differs(comparison.difference)

    def _despite(
        self, alignment: Alignment, new: Parse, old: Parse, neighbour: Neighbour
    ) -> _Finding | None:
        """The ways in which texts that do not line up word for word can still be one memory."""
        if new.is_speech or old.is_speech:
            return None  # a turn of a dialogue is a record of its words
        if only_adds(alignment):
            return self._if_entailed(old, new, CONFIRMS, _CONTAINED)
        if only_adds(alignment.mirrored()):
            if not _keeps_origin(new, neighbour):
                return _DRIFTED
            return self._if_entailed(new, old, CONFIRMS, _RICHER)
        is_close = self._trusts_model and neighbour.cosine >= REWRITTEN_COSINE
        if is_close and is_free_rewrite(alignment):
            is_long = len(alignment.only_a) + len(alignment.only_b) > 2
            return self._if_mutual(new, old, VOUCHES_FOR_REWRITE if is_long else VOUCHES)
        return None

    def _if_mutual(self, new: Parse, old: Parse, least: float) -> _Finding:
        finding = self._if_entailed(new, old, least, _SAME)
        return self._if_entailed(old, new, least, _SAME) if finding is _SAME else finding

    def _if_entailed(
        self, premise: Parse, hypothesis: Parse, least: float, then: _Finding
    ) -> _Finding:
        scores = self._score(premise, hypothesis)
        if scores is None:
            return _UNCHECKED
        return then if scores.entailment >= least else _DOUBTED

    def _contradicts(self, text: str, neighbour: Neighbour) -> bool:
        new, old = parse(text), parse(neighbour.text)
        if new.verbatim or old.verbatim:
            return reassigns(new.text, old.text)
        found = clash(pair(new, old))
        if found is Clash.POSSIBLE and self._trusts_model and neighbour.cosine >= REWRITTEN_COSINE:
            scores = self._score(new, old)
            return scores is not None and scores.contradiction >= CONTRADICTS
        return found is Clash.CERTAIN

    def _score(self, premise: Parse, hypothesis: Parse) -> Scores | None:
        question = _passages(premise.body, hypothesis.body)
        if question not in self._scores and self._calls_left:
            self._calls_left -= 1
            self._scores[question] = self._entail(*question)
        return self._scores.get(question)


def _is_near(text: str, neighbour: Neighbour) -> bool:
    """False for texts that can be neither one fact nor a fact and its denial."""
    if neighbour.cosine < MIN_COSINE:
        return False
    apart = distance(text, neighbour.text)
    return (
        apart.words <= min(MOST_REPLACED_WORDS, apart.shared + 1)
        and apart.added <= (MOST_ADDED_WORDS if apart.words <= 1 else MOST_REPLACED_WORDS)
        and apart.figures <= 1
    )


def _may_clash(text: str, other: str) -> bool:
    a, b = parse(text), parse(other)
    if a.is_speech and b.is_speech and a.speaker != b.speaker:
        return False
    return max(len(a.keys - b.keys), len(b.keys - a.keys)) <= LONGEST_VALUE


def _keeps_origin(new: Parse, neighbour: Neighbour) -> bool:
    """A memory grows only while it still says what it first said, so that chains cannot drift."""
    return neighbour.origin in ("", neighbour.text) or only_adds(pair(parse(neighbour.origin), new))


def _passages(premise: str, hypothesis: str) -> tuple[str, str]:
    """Leave out the sentences that both texts start and end with, which drown a difference."""
    a, b = sentences(premise), sentences(hypothesis)
    while min(len(a), len(b)) > 1 and a[0] == b[0]:
        del a[0], b[0]
    while min(len(a), len(b)) > 1 and a[-1] == b[-1]:
        del a[-1], b[-1]
    return " ".join(a), " ".join(b)
