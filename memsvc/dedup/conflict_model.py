"""Estimates the chance that a later text overrules an earlier one, by logistic regression.

An entailment model alone is not enough: it also finds a contradiction between staging's port and
production's. So its scores are combined with signs that the two texts have the same subject.
"""

import math
import re
from itertools import pairwise, permutations

import numpy as np
from numpy.typing import NDArray

from memsvc.dedup.english.numbers import numbers_in
from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.rules import rewrites
from memsvc.dedup.rules.alignment import pair
from memsvc.dedup.rules.small_edits import differ_in_two_places
from memsvc.models.embedding import Embedding
from memsvc.models.entailment import Scores
from memsvc.text.analyzer import terms

LIKELY = 0.2  # the least chance for a conflict link; low, because a wrong link hides no memory
LIKELY_FOR_A_REPEAT = 0.6  # the same for a text that repeats a memory, and so is seldom news
RUNNER_UP = 0.2  # a text mostly overrules one fact, so a chance this far below the best is ignored

# Printed by `python -m bench.conflict_weights`.
WEIGHTS = {
    "bias": -9.02,
    "cosine": 7.62,
    "subject": 4.67,
    "shared words": 2.12,
    "two places": -1.53,
    "other modifier": -2.72,
    "other owner": -5.0,
    "other figure": -1.25,
    "other name and figure": -3.59,
    "one has no number": -1.62,
    "reports a change": 0.7,
    "names the old value": -0.79,
    "one-off": -1.22,
    "contradiction": 3.74,
}

LEAST_CONTRADICTION = 0.1  # a conflict needs this contradiction score in at least one direction
SUREST = 0.999  # scores are clipped to this, since their odds beyond it are noise
# "Cancelled the subscription" and "subscribes" contradict in one direction and entail in the other.
# These are the least scores, of contradiction and of entailment, for that pattern.
DENIAL, PRESUPPOSED = 0.9, 0.3
# The least contradiction, in the weaker direction, of an announced change.
LEAST_FOR_ANNOUNCED = 0.5

# Words that mark an exception or an addition, which leaves the earlier fact true.
_ONE_OFF = re.compile(
    r"\b(?:once|one-off|also|too|as well|another|second|separate|temporar\w+|just for|only|"
    r"(?:this|last) (?:week|month|time)|for one)\b",
    re.IGNORECASE,
)
_FIGURES = (Kind.NUMBER, Kind.UNIT, Kind.TIME)


def text_features(
    later: Parse, earlier: Parse, later_vectors: Embedding, earlier_vectors: Embedding
) -> dict[str, float]:
    """Return the regression's features, except the one that needs the entailment model."""
    likeness = _tokens(earlier_vectors) @ _tokens(later_vectors).T
    ours, theirs = _own_values(later, earlier), _own_values(earlier, later)
    a, b = _ordinary_words(later), _ordinary_words(earlier)
    is_owned = _has_own_owner(later, earlier) or _has_own_owner(earlier, later)
    names_old = rewrites.names_as_former(later, earlier)
    return {
        "bias": 1,
        "cosine": float(later_vectors.vectors[0] @ earlier_vectors.vectors[0]),
        "subject": _subject_match(likeness),
        "shared words": len(a & b) / max(min(len(a), len(b)), 1),
        "two places": differ_in_two_places(later, earlier),
        "other modifier": bool(rewrites.swapped_modifiers(pair(later, earlier))) and not names_old,
        "other owner": is_owned and not (ours or theirs),
        "other figure": "figure" in ours & theirs and not names_old,
        "other name and figure": len(ours) == len(theirs) == 2,
        "one has no number": bool(numbers_in(later.body)) != bool(numbers_in(earlier.body)),
        "reports a change": rewrites.reports_change(later),
        "names the old value": names_old,
        "one-off": any(_ONE_OFF.search(text.body) for text in (later, earlier)),
    }


def contradiction(features: dict[str, float], *scores: Scores) -> dict[str, float]:
    """Return the "contradiction" feature: the entailment model's mean log odds, from -1 to 1."""
    is_denial = any(
        one.contradiction >= DENIAL and other.entailment >= PRESUPPOSED
        for one, other in permutations(scores)
    )
    # The model thinks that "moved from A to B" entails A, so its scores are ignored for such a
    # text.
    if is_denial or features["names the old value"]:
        return {"contradiction": 1}
    chances = np.clip([each.contradiction for each in scores], 1 - SUREST, SUREST)
    odds = np.log(chances / (1 - chances)).mean() / math.log(SUREST / (1 - SUREST))
    return {"contradiction": float(odds)}


def is_unopposed(features: dict[str, float], *scores: Scores) -> bool:
    """True if nothing suggests a conflict between two texts.

    That is so if the entailment model's `scores` show no contradiction, and the later text does not
    name the earlier text's value as an old one, as "moved from Tartu" would.
    """
    most = max(each.contradiction for each in scores)
    return most < LEAST_CONTRADICTION and not features["names the old value"]


def chance(features: dict[str, float]) -> float:
    """Return the probability of a conflict.

    If the "contradiction" feature is missing, its highest value is assumed. The result is then an
    upper bound, which tells whether the entailment model is worth running.
    """
    total = sum(weight * features.get(name, 1) for name, weight in WEIGHTS.items())
    return 1 / (1 + math.exp(-total))


def may_announce_change(later: Parse, earlier: Parse) -> bool:
    """Whether the later text reports a change and shares a term with the earlier text."""
    shared = set(terms(later.body)).intersection(terms(earlier.body))
    return rewrites.reports_change(later) and bool(shared)


def chance_of_announced(*scores: Scores) -> float:
    """Return the chance of a conflict when a person announces a change to their own statement.

    It is `LIKELY` if the entailment model finds a contradiction in both directions, and otherwise
    0. The judge takes the higher of this and `chance`. People announce a change in new words, which
    the regression mistakes for another subject.
    """
    lower, higher = sorted(each.contradiction for each in scores)
    return LIKELY if higher >= DENIAL and lower >= LEAST_FOR_ANNOUNCED else 0


def likely(chances: dict[str, float], *, is_repeat: bool) -> list[str]:
    """Return the ids of the neighbours to link as conflicts, given each one's chance.

    `is_repeat` says that the new text repeats some memory, which raises the threshold.
    """
    least = LIKELY_FOR_A_REPEAT if is_repeat else LIKELY
    least = max(least, max(chances.values(), default=0) - RUNNER_UP)
    return [neighbour for neighbour, its_chance in chances.items() if its_chance >= least]


def _tokens(embedding: Embedding) -> NDArray[np.float32]:
    """Return a unit vector for each token, rebuilt from its sign bits."""
    signs = np.unpackbits(embedding.token_bits, axis=1).astype(np.float32) * 2 - 1
    return np.asarray(signs / math.sqrt(max(signs.shape[1], 1)))


def _subject_match(likeness: NDArray[np.float32]) -> float:
    """Return how well the later text matches the subject of the earlier one.

    `likeness` has the cosines of [earlier token, later token]. The subject is taken to be the first
    half of the earlier text, and the result is the best match of its worst-matched token.
    """
    return float(likeness[: max(len(likeness) // 2, 1)].max(axis=1, initial=0).min(initial=1))


def _ordinary_words(text: Parse) -> set[str]:
    return {word.key for word in text.words if word.kind is Kind.WORD} - {"user"}


def _has_own_owner(text: Parse, other: Parse) -> bool:
    """Whether `text` has a possessed noun that `other` lacks, such as "son" in "the user's son"."""
    return any(a.token.owns and b.key not in other.keys for a, b in pairwise(text.words))


def _own_values(text: Parse, other: Parse) -> set[str]:
    """Return which sorts of value `text` has that `other` lacks: "name", "figure", both or none."""
    own = [word for word in text.words if word.key not in other.keys]
    names = {"name" for word in own if word.is_name or word.kind is Kind.LITERAL}
    return names | {"figure" for word in own if word.kind in _FIGURES}
