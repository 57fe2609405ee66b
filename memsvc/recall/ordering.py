"""The final order: folds repeats, applies diversity, and puts the newer of a conflict first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from memsvc.dedup.prefilter import distance
from memsvc.dedup.rules.compare import says_the_same

ALIKE = 0.8  # the cosine from which two memories may be wordings of one fact
COMPARED = 4  # how many of the most alike each memory is compared with, word by word
MOST_REWORDED = 4
FRUITLESS_READINGS = 16  # then only copies fold: a recall among lookalikes must be quick too
CROWDING = 1.0  # the score lost for having the very vector of a better memory
BLOCK = 256  # repeats rank close together, so each is sought only this far up

_age = attrgetter("sighted", "id")
_standing = attrgetter("score", "sighted", "id")


@dataclass(slots=True)
class Candidate:
    """A ranked memory whose record has been read."""

    place: int  # in the pool
    id: str
    text: str
    key: str
    conflicts: Sequence[str]  # the memories that contradict it
    sighted: int
    tokens: int
    score: float
    relevance: float
    as_written: float = 0.0
    crowding: float = 0.0  # lost to diversity; in `score`
    lift: float = 0.0  # gained to pass an older rival; in `score`
    repeats: int = 0
    shortened: bool = False


def newest_conflicts_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Best first, once each has been lifted to the score of any older one that it contradicts.

    Not if only the older one has a number or an identifier of the query: that one is asked for.
    """
    conflicts = {each.id: each for each in candidates if each.conflicts}
    for older in sorted(conflicts.values(), key=_age):
        for newer in filter(None, map(conflicts.get, older.conflicts)):
            is_passed_over = newer.as_written < older.as_written - 1e-6
            if _age(newer) > _age(older) and newer.score < older.score and not is_passed_over:
                newer.lift += older.score - newer.score
                newer.score = older.score
    return sorted(candidates, key=_standing, reverse=True)


def distinct(ordered: Sequence[Candidate], vectors: NDArray[np.float32]) -> list[Candidate]:
    """Leave one memory for each fact, and charge each for its likeness to a better one.

    This is maximal marginal relevance in one pass: the charge is too small for the order in which
    it is levied to matter, and so too small to bury a fact that differs only in a number.
    """
    stands_for, readings = list(ordered), FRUITLESS_READINGS
    for at, likeness, better in _lookalikes(vectors[[each.place for each in ordered]]):
        candidate, same = ordered[at], None
        for other in better:
            is_copy = candidate.text == ordered[other].text
            if (is_copy or readings) and _may_repeat(candidate, ordered[other]):
                if is_copy or says_the_same(candidate.text, ordered[other].text):
                    same = other
                    break
                readings -= 1
        if same is None:
            candidate.crowding = CROWDING * (likeness - ALIKE) / (1 - ALIKE)
            candidate.score -= candidate.crowding
        else:
            stands_for[at] = stands_for[same]
            stands_for[at].repeats += 1
    kept = [each for each, standing in zip(ordered, stands_for, strict=True) if each is standing]
    return newest_conflicts_first(kept)


def _may_repeat(one: Candidate, other: Candidate) -> bool:
    """Cheap, unlike a reading of both texts."""
    if one.key != other.key or other.id in one.conflicts:
        return False
    apart = distance(one.text, other.text)
    return not apart.figures and apart.words <= MOST_REWORDED


def _lookalikes(vectors: NDArray[np.float32]) -> Iterator[tuple[int, float, list[int]]]:
    """Each row that is like an earlier one, its highest cosine, and the most alike of those."""
    for start in range(0, len(vectors), BLOCK):
        reach = max(start - BLOCK, 0)
        # Not a matrix product, for which BLAS wakes threads that spin and slow other recalls.
        cosines = np.vecdot(vectors[start : start + BLOCK, None], vectors[reach : start + BLOCK])
        cosines *= np.tri(len(cosines), cosines.shape[1], start - reach - 1, np.bool_)
        rows = (cosines.max(axis=1) >= ALIKE).nonzero()[0]
        nearest = np.argsort(-cosines[rows], axis=1)[:, :COMPARED]
        values = cosines[rows[:, None], nearest].tolist()
        for row, others, found in zip(rows.tolist(), nearest.tolist(), values, strict=True):
            alike = [reach + at for at, value in zip(others, found, strict=True) if value >= ALIKE]
            yield start + row, found[0], alike
