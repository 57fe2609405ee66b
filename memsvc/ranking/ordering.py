"""The final order of a recall: folds duplicates, adds diversity, and puts newer facts first.

Duplicates and conflicts are known from the links that dedup has stored, so no model runs.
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

ALIKE = 0.8  # from this cosine with a better memory, a memory loses some score
CROWDING = 1.0  # the score lost at a cosine of 1 with a better memory
SLIGHT = 1e-4  # a difference in score that only breaks ties
OPENING = 2000  # only this many characters at the start of a text are searched for terms
# Similar memories rank close together, so each block of this many rows is compared only with itself
# and the block before.
BLOCK = 256
_EARLIER = np.tri(2 * BLOCK, k=-1, dtype=np.bool_)

PROPER = re.compile(r"(?<=[\w,] )[A-Z]\w+")  # a capitalized word in the middle of a sentence

standing = attrgetter("score", "lead", "sighted", "id")  # the sort key of candidates


@dataclass(slots=True, eq=False)
class Candidate:
    """A ranked memory whose record has been read."""

    # Its index in the ranking. A memory fetched through a link has that of the one linking to it.
    place: int
    id: str
    text: str
    record: Record
    conflicts: Sequence[str]  # the memories that contradict it
    covered_by: Sequence[str]  # the memories that say everything that this one says
    sighted: int
    tokens: int
    score: float
    relevance: float
    as_written: float = 0.0
    is_ranked: bool = True  # false if it was only fetched through a link, and has not been lifted
    query: str = ""
    turn_ids: Sequence[str] = ()  # if it is a statement: the turns that it was taken from
    crowding: float = 0.0  # the penalty for resembling a better memory; included in `score`
    lift: float = 0.0  # the gain from a linked memory; included in `score`
    lifted_by: str = "conflict"
    lent_by: str = ""  # the id of that memory
    lead: int = 0  # among equal scores, the higher comes first
    rejected_by: str = ""  # the live turn that corrected it
    repeats: int = 0
    folded: list[Record] = field(default_factory=list)  # the duplicates that are shown as it
    retired: Sequence[Record] = ()  # if it is a turn: its statements that have been replaced
    brackets: str = ""  # the probable repeats that are shown after `text`; counted in `tokens`
    shortened: bool = False

    def lift_to(
        self, lender: "Candidate", score: float, relevance: float, why: str = "conflict"
    ) -> None:
        """Raise the score and the relevance to at least these values. `explain` shows `why`."""
        if score > self.score:
            self.lift += score - self.score
            self.lifted_by, self.lent_by = why, lender.id
        self.score, self.relevance = max(self.score, score), max(self.relevance, relevance)
        self.is_ranked = True

    def lift_above(self, other: "Candidate", why: str = "conflict") -> None:
        """Raise this candidate so that it sorts before `other`."""
        self.lift_to(other, other.score, other.relevance, why)
        self.lead = max(self.lead, other.lead + 1)

    def ids(self) -> list[str]:
        """Return the candidate's id, followed by the ids of the records folded into it."""
        return [self.id, *(each.id for each in self.folded)]


def later_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Sort the candidates best first, with the newer side of each conflict above the older.

    The exception is a query that names something which only the older memory has. The conflict link
    may then be wrong, so the newer memory is only lifted to just below the older.
    """
    linked = {each.id: each for each in candidates if each.conflicts}
    for earlier in sorted(linked.values(), key=precedence):
        for later in filter(None, map(linked.get, earlier.conflicts)):
            if earlier.is_ranked and precedence(later) > precedence(earlier):
                if _is_asked_for(earlier, later):
                    later.lift_to(earlier, earlier.score - SLIGHT, earlier.relevance)
                else:
                    later.lift_above(earlier)
    return sorted((each for each in candidates if each.is_ranked), key=standing, reverse=True)


def precedence(candidate: Candidate) -> tuple[bool, int, str]:
    return records.precedence(candidate.record)


def _is_asked_for(earlier: Candidate, later: Candidate) -> bool:
    """Whether the query names a number, identifier or subject that only the earlier memory has.

    If the two texts share half their words, any word can be that subject: "billing" picks "Logs of
    billing are kept for 10 days" over "Logs of pricing are kept for 24 days". Otherwise only a
    proper name can, since a freely worded update lacks many words of the fact that it overrules. A
    subject does not count if the later text reports a change.
    """
    if later.as_written < earlier.as_written - SLIGHT:
        return True
    old, new = set(terms(earlier.text[:OPENING])), set(terms(later.text[:OPENING]))
    shared, *words = (len(list(filter(str.isalpha, each))) for each in (old & new, old, new))
    is_alike = 2 * shared >= max(words)
    if is_alike:
        is_named = not (old - new - NEGATIONS).isdisjoint(terms(earlier.query))
    else:
        names = terms(" ".join(PROPER.findall(earlier.query)))
        is_named = new.isdisjoint(names) and not old.isdisjoint(names)
    return is_named and not reports_change(later.text[:OPENING])


def distinct(candidates: Sequence[Candidate], vectors: NDArray[np.float32]) -> list[Candidate]:
    """Fold duplicates, penalize each memory for resembling a better one, and sort best first.

    The penalty is maximal marginal relevance, applied in one pass. It is so small that the order of
    applying it does not matter, and that it cannot bury a fact which differs only in a number.
    """
    kept = _folded(candidates)
    ranked = sorted((each for each in kept if each.is_ranked), key=standing, reverse=True)
    places = [each.place for each in ranked]
    for at, likeness in _lookalikes(vectors[places]) if len(places) > 1 else ():
        ranked[at].crowding = CROWDING * (likeness - ALIKE) / (1 - ALIKE)
        ranked[at].score -= ranked[at].crowding
    return later_first(kept)


def _folded(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the candidates without duplicates, which go to the `folded` list of the one kept.

    A duplicate is a candidate that another one covers, or an exact copy of one earlier in the list.
    """
    by_id = {each.id: each for each in candidates}
    by_text: dict[str, list[Candidate]] = {}
    kept = []
    for candidate in candidates:
        top = _last_cover(candidate, by_id) if candidate.covered_by else candidate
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
            top.lift_to(candidate, candidate.score, candidate.relevance)
            top.repeats += 1
    return kept


def _last_cover(candidate: Candidate, by_id: dict[str, Candidate]) -> Candidate:
    """Follow the `covered_by` links from a candidate, and return the last candidate reached."""
    top, seen = candidate, set()
    while above := next(filter(None, map(by_id.get, top.covered_by)), None):
        if above.id in seen:  # imported links may run in a circle
            return candidate
        seen.add((top := above).id)
    return top


def are_copies(a: Record, b: Record) -> bool:
    """Whether two records with the same text are one fact, so that a recall shows only one."""
    if are_of_two_people(a, b):
        return False
    if a.statement_ids or b.statement_ids:  # statements may still be cut out of such a turn
        return False
    is_apart = a.keep_separate or b.keep_separate or b.id in a.distinct_from
    if is_apart or (a.key, a.metadata, a.question_id) != (b.key, b.metadata, b.question_id):
        return False
    # The shown texts are not enough: different originals may have faded to the same keywords.
    return wording_hash(a.wordings[0]) == wording_hash(b.wordings[0])


def are_of_two_people(a: Record, b: Record) -> bool:
    """Whether both records say "I" or "my" but have different sources, and so are two facts."""
    is_personal = all(is_first_person(records.text_of(each)) for each in (a, b))
    return is_personal and records.is_anothers(a, records.sources_of(b))


def _lookalikes(vectors: NDArray[np.float32]) -> Iterator[tuple[int, float]]:
    """Yield (row, its highest cosine with an earlier row) wherever that cosine reaches `ALIKE`."""
    for start in range(0, len(vectors), BLOCK):
        reach = max(start - BLOCK, 0)
        cosines = products.of_all(vectors[start : start + BLOCK], vectors[reach : start + BLOCK])
        cosines *= _EARLIER[start - reach :][: len(cosines), : cosines.shape[1]]
        highest = cosines.max(axis=1)
        rows = (highest >= ALIKE).nonzero()[0]
        yield from zip((start + rows).tolist(), highest[rows].tolist(), strict=True)
