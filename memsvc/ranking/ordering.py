"""The final order: folds repeats, applies diversity, and puts the later of a conflict first.

It follows the links that review has stored, and asks no model.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.index import products
from memsvc.text.analyzer import terms
from memsvc.text.content_hash import wording_hash
from memsvc.text.cues import NEGATIONS, is_first_person, reports_change
from memsvc.v1.record_pb2 import Record

ALIKE = 0.8  # the cosine from which a memory steps back behind a better one
CROWDING = 1.0  # the score lost for having the very vector of a better memory
SLIGHT = 1e-4
OPENING = 2000  # characters of a long text, in which terms are sought
BLOCK = 256  # lookalikes rank close together, so each is sought only this far up
_EARLIER = np.tri(2 * BLOCK, k=-1, dtype=np.bool_)

PROPER = re.compile(r"(?<=[\w,] )[A-Z]\w+")

standing = attrgetter("score", "lead", "sighted", "id")


@dataclass(slots=True, eq=False)
class Candidate:
    """A ranked memory whose record has been read."""

    place: int  # in the ranking; for one that a link brought along, that of the memory that did
    id: str
    text: str
    record: Record
    conflicts: Sequence[str]  # the memories that contradict it
    covered_by: Sequence[str]  # the memories that say all that it says
    sighted: int
    tokens: int
    score: float
    relevance: float
    as_written: float = 0.0
    is_ranked: bool = True  # if not, a link brought it along, and it is sent only if lifted
    query: str = ""
    turn_ids: Sequence[str] = ()  # if it is a statement: the turns that it was taken from
    crowding: float = 0.0  # lost to diversity; in `score`
    lift: float = 0.0  # gained from a linked memory; in `score`
    lifted_by: str = "conflict"
    lead: int = 0  # among equal scores, the higher comes first
    rejected_by: str = ""  # the live turn that corrected it
    repeats: int = 0
    folded: list[Record] = field(default_factory=list)  # the records that it stands for
    retired: Sequence[Record] = ()  # of a turn: its statements that have been replaced
    brackets: str = ""  # the probable wordings that follow `text`; in `tokens`
    shortened: bool = False

    def lift_to(self, score: float, relevance: float, why: str = "conflict") -> None:
        if score > self.score:
            self.lift, self.lifted_by = self.lift + score - self.score, why
        self.score, self.relevance = max(self.score, score), max(self.relevance, relevance)
        self.is_ranked = True

    def lift_above(self, other: "Candidate", why: str = "conflict") -> None:
        self.lift_to(other.score, other.relevance, why)
        self.lead = max(self.lead, other.lead + 1)

    def ids(self) -> list[str]:
        """Its own id, and those of the records that it stands for."""
        return [self.id, *(each.id for each in self.folded)]


def later_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Best first, once each has been lifted to the score of any memory that it overrules.

    It stays just behind one that the query asks for by name, since their link may be wrong.
    """
    linked = {each.id: each for each in candidates if each.conflicts}
    for earlier in sorted(linked.values(), key=precedence):
        for later in filter(None, map(linked.get, earlier.conflicts)):
            if earlier.is_ranked and precedence(later) > precedence(earlier):
                if _is_asked_for(earlier, later):
                    later.lift_to(earlier.score - SLIGHT, earlier.relevance)
                else:
                    later.lift_above(earlier)
    return sorted((each for each in candidates if each.is_ranked), key=standing, reverse=True)


def precedence(candidate: Candidate) -> tuple[bool, int, str]:
    return records.precedence(candidate.record)


def _is_asked_for(earlier: Candidate, later: Candidate) -> bool:
    """Whether the query names what only the earlier has: a number, an identifier or a subject.

    An ordinary word tells only texts of one shape apart, since a change in other words lacks many
    words of the fact that it overrules. Proper names tell any, if the later has none of them.
    """
    if later.as_written < earlier.as_written - SLIGHT:
        return True
    old, new = set(terms(earlier.text[:OPENING])), set(terms(later.text[:OPENING]))
    shared, *words = (sum(map(str.isalpha, each)) for each in (old & new, old, new))
    is_alike = 2 * shared >= max(words)
    if is_alike:
        is_named = not (old - new - NEGATIONS).isdisjoint(terms(earlier.query))
    else:
        names = terms(" ".join(PROPER.findall(earlier.query)))
        is_named = new.isdisjoint(names) and not old.isdisjoint(names)
    return is_named and not reports_change(later.text[:OPENING])


def distinct(candidates: Sequence[Candidate], vectors: NDArray[np.float32]) -> list[Candidate]:
    """Leave one memory for each fact, and charge each for its likeness to a better one.

    This is maximal marginal relevance in one pass: the charge is too small for the order in which
    it is levied to matter, and so too small to bury a fact that differs only in a number.
    """
    kept = _folded(candidates)
    ranked = sorted((each for each in kept if each.is_ranked), key=standing, reverse=True)
    places = [each.place for each in ranked]
    for at, likeness in _lookalikes(vectors[places]) if len(places) > 1 else ():
        ranked[at].crowding = CROWDING * (likeness - ALIKE) / (1 - ALIKE)
        ranked[at].score -= ranked[at].crowding
    return later_first(kept)


def _folded(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Without those that another covers, and without later copies."""
    by_id = {each.id: each for each in candidates}
    by_text: dict[str, list[Candidate]] = {}
    kept = []
    for candidate in candidates:
        top = _top(candidate, by_id) if candidate.covered_by else candidate
        if top is candidate:
            if copies := by_text.setdefault(candidate.text, []):
                same = (each for each in copies if are_copies(each.record, candidate.record))
                top = next(same, candidate)
            if top is candidate:
                copies.append(candidate)
                kept.append(candidate)
                continue
        top.folded.append(candidate.record)
        if candidate.is_ranked:
            top.lift_to(candidate.score, candidate.relevance)
            top.repeats += 1
    return kept


def _top(candidate: Candidate, by_id: dict[str, Candidate]) -> Candidate:
    top, seen = candidate, set()
    while above := next(filter(None, map(by_id.get, top.covered_by)), None):
        if above.id in seen:  # imported links may run in a circle
            return candidate
        seen.add((top := above).id)
    return top


def are_copies(a: Record, b: Record) -> bool:
    """Whether two records with the same text are one fact."""
    if are_of_two_people(a, b):
        return False
    if a.statement_ids or b.statement_ids:  # such a turn may yet be cut
        return False
    is_apart = a.keep_separate or b.keep_separate or b.id in a.distinct_from
    if is_apart or (a.key, a.metadata, a.question_id) != (b.key, b.metadata, b.question_id):
        return False
    return wording_hash(a.wordings[0]) == wording_hash(b.wordings[0])  # keywords may coincide


def are_of_two_people(a: Record, b: Record) -> bool:
    """Whether both say "I" or "my", and different speakers said them."""
    is_personal = all(is_first_person(records.text_of(each)) for each in (a, b))
    return is_personal and records.is_anothers(a, records.sources_of(b))


def _lookalikes(vectors: NDArray[np.float32]) -> Iterator[tuple[int, float]]:
    """Each row that is like an earlier one, with its highest cosine."""
    for start in range(0, len(vectors), BLOCK):
        reach = max(start - BLOCK, 0)
        cosines = products.of_all(vectors[start : start + BLOCK], vectors[reach : start + BLOCK])
        cosines *= _EARLIER[start - reach :][: len(cosines), : cosines.shape[1]]
        highest = cosines.max(axis=1)
        rows = (highest >= ALIKE).nonzero()[0]
        yield from zip((start + rows).tolist(), highest[rows].tolist(), strict=True)
