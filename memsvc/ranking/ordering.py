"""The final order: folds repeats, applies diversity, and puts the later of a conflict first.

It reads the links that review has stored, and compares no texts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from memsvc.index import products
from memsvc.patterns.sentences import sentences
from memsvc.text.content_hash import wording_hash
from memsvc.v1.record_pb2 import Record

ALIKE = 0.8  # the cosine from which a memory steps back behind a better one
CROWDING = 1.0  # the score lost for having the very vector of a better memory
SLIGHT = 1e-4
LONGEST_FACT = 400  # characters
BLOCK = 256  # lookalikes rank close together, so each is sought only this far up
_EARLIER = np.tri(2 * BLOCK, k=-1, dtype=np.bool_)

age = attrgetter("sighted", "id")
standing = attrgetter("score", "sighted", "id")


@dataclass(slots=True)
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
    crowding: float = 0.0  # lost to diversity; in `score`
    lift: float = 0.0  # gained from a linked memory; in `score`
    lifted_by: str = "conflict"
    repeats: int = 0
    shortened: bool = False

    def lift_to(self, score: float, relevance: float, why: str = "conflict") -> None:
        if score > self.score:
            self.lift, self.lifted_by = self.lift + score - self.score, why
        self.score, self.relevance = max(self.score, score), max(self.relevance, relevance)
        self.is_ranked = True


def later_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Best first, once each has been lifted to the score of any earlier one that it contradicts.

    It stays just behind one that alone has a number or an identifier of the query, since that one
    is asked for.
    """
    linked = {each.id: each for each in candidates if each.conflicts}
    for earlier in sorted(linked.values(), key=age):
        for later in filter(None, map(linked.get, earlier.conflicts)):
            if earlier.is_ranked and age(later) > age(earlier):
                is_passed_over = later.as_written < earlier.as_written - SLIGHT
                later.lift_to(earlier.score - SLIGHT * is_passed_over, earlier.relevance)
    return sorted((each for each in candidates if each.is_ranked), key=standing, reverse=True)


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
    """Of two records with the same text."""
    is_apart = a.keep_separate or b.keep_separate or b.id in a.distinct_from
    if is_apart or (a.key, a.metadata, a.question_id) != (b.key, b.metadata, b.question_id):
        return False
    return wording_hash(a.wordings[0]) == wording_hash(b.wordings[0])  # keywords may coincide


def _lookalikes(vectors: NDArray[np.float32]) -> Iterator[tuple[int, float]]:
    """Each row that is like an earlier one, with its highest cosine."""
    for start in range(0, len(vectors), BLOCK):
        reach = max(start - BLOCK, 0)
        cosines = products.of_all(vectors[start : start + BLOCK], vectors[reach : start + BLOCK])
        cosines *= _EARLIER[start - reach :][: len(cosines), : cosines.shape[1]]
        highest = cosines.max(axis=1)
        rows = (highest >= ALIKE).nonzero()[0]
        yield from zip((start + rows).tolist(), highest[rows].tolist(), strict=True)


def is_hidden_by(text: str, *, pinned: bool, captured: bool, later_captured: bool) -> bool:
    """Whether a briefing or a hook may leave a memory out because a later one contradicts it.

    A link may be wrong. So it hides nothing that is pinned or that says several things, and talk
    hides nothing that was stored on purpose. Those come marked instead.
    """
    is_one_fact = len(text) <= LONGEST_FACT and len(sentences(text)) == 1
    return is_one_fact and not pinned and captured >= later_captured
