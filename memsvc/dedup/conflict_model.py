"""The chance that a later text overrules an earlier one, by logistic regression.

An entailment model alone will not do. It also finds a contradiction between staging's port and
production's, so its scores are weighed with signs that the two have one subject.
"""

import math
import re

import numpy as np
from numpy.typing import NDArray

from memsvc.dedup.english.numbers import numbers_in
from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.rules import rewrites
from memsvc.dedup.rules.alignment import pair
from memsvc.models.embedding import Embedding
from memsvc.models.entailment import Scores

LIKELY = 0.36  # from here they may be linked
LIKELY_FOR_A_REPEAT = 0.6  # a text that a memory already says seldom brings news
RUNNER_UP = 0.2  # a text mostly overrules one fact, so a chance this far below the best is noise

# Printed by `python -m bench.conflict_weights`.
WEIGHTS = {
    "bias": -5.66,
    "cosine": 3.61,
    "later subject": 2.82,
    "earlier subject": 2.55,
    "other modifier": -1.65,
    "other scope": -1.04,
    "other name and figure": -2.09,
    "one has no number": -0.86,
    "reports a change": 1.03,
    "names the old value": 1.94,
    "one-off": -0.96,
    "contradiction": 3.47,
}

SUREST = 0.999  # of the model's scores; past that, their odds are noise

_ONE_OFF = re.compile(
    r"\b(?:once|one-off|also|too|as well|another|second|separate|temporar\w+|just for|only|"
    r"(?:this|last) (?:week|month|time)|for one)\b",
    re.IGNORECASE,
)
_FIGURES = (Kind.NUMBER, Kind.UNIT, Kind.TIME)


def text_features(
    later: Parse, earlier: Parse, later_vectors: Embedding, earlier_vectors: Embedding
) -> dict[str, float]:
    likeness = _tokens(later_vectors) @ _tokens(earlier_vectors).T
    aligned = pair(later, earlier)
    ours, theirs = _own_values(later, earlier), _own_values(earlier, later)
    return {
        "bias": 1,
        "cosine": float(later_vectors.vectors[0] @ earlier_vectors.vectors[0]),
        "later subject": _subject_match(likeness),
        "earlier subject": _subject_match(likeness.T),
        "other modifier": bool(
            rewrites.veto_subject(aligned) or rewrites.swaps_a_modifier(aligned)
        ),
        "other scope": rewrites.scopes(later) != rewrites.scopes(earlier),
        "other name and figure": len(ours) == len(theirs) == 2,
        "one has no number": bool(numbers_in(later.body)) != bool(numbers_in(earlier.body)),
        "reports a change": rewrites.reports_change(later),
        "names the old value": rewrites.names_as_former(later, earlier),
        "one-off": any(_ONE_OFF.search(text.body) for text in (later, earlier)),
    }


def contradiction(features: dict[str, float], *scores: Scores) -> dict[str, float]:
    """The one feature from the model: its log odds in both directions, from -1 to 1."""
    chances = np.clip([each.contradiction for each in scores], 1 - SUREST, SUREST)
    odds = np.log(chances / (1 - chances)).mean() / math.log(SUREST / (1 - SUREST))
    # The model takes "moved from A to B" to entail A, so there its doubt counts for nothing.
    return {"contradiction": max(float(odds), 0 if features["names the old value"] else -1)}


def chance(features: dict[str, float]) -> float:
    """Without `contradiction`, the most that it can be, so that the model need not be asked."""
    total = sum(weight * features.get(name, 1) for name, weight in WEIGHTS.items())
    return 1 / (1 + math.exp(-total))


def likely(chances: dict[str, float], *, is_repeat: bool) -> list[str]:
    """Which of the neighbours of one text to link it to."""
    least = LIKELY_FOR_A_REPEAT if is_repeat else LIKELY
    least = max(least, max(chances.values(), default=0) - RUNNER_UP)
    return [neighbour for neighbour, its_chance in chances.items() if its_chance >= least]


def _tokens(embedding: Embedding) -> NDArray[np.float32]:
    """A unit vector for each token, from its sign bits."""
    signs = np.unpackbits(embedding.token_bits, axis=1).astype(np.float32) * 2 - 1
    return np.asarray(signs / math.sqrt(max(signs.shape[1], 1)))


def _subject_match(likeness: NDArray[np.float32]) -> float:
    """The worst late-interaction match in the first half of a text, which says what it is about."""
    return float(likeness[: max(len(likeness) // 2, 1)].max(axis=1, initial=0).min(initial=1))


def _own_values(text: Parse, other: Parse) -> set[str]:
    """Whether it has a name that the other lacks, and a figure. A change moves one of the two."""
    own = [word for word in text.words if word.key not in other.keys]
    names = {"name" for word in own if word.is_name or word.kind is Kind.LITERAL}
    return names | {"figure" for word in own if word.kind in _FIGURES}
