"""Puts the rankings of several namespaces on one scale.

Scores compare only within one ranking, but relevance means the same everywhere. So the highest
relevance in each ranking sets the weight of that ranking.
"""

from collections.abc import Sequence

import numpy as np

from memsvc.ranking.ordering import SLIGHT
from memsvc.ranking.ranking import ON_TOPIC, Ranking
from memsvc.ranking.relevance import FLOOR

POINTS_A_LOGIT = 2.0  # score rises about twice as fast as the logit of relevance
SURE = 1e-6  # relevance is clipped this far from 0 and 1, to keep its logit finite


def weights(rankings: Sequence[Ranking]) -> list[float]:
    """Return a weight for each ranking: its best memory's score on the common scale, up to 1."""
    if len(rankings) == 1:
        return [1.0]
    relevance = np.array([each.relevance.max(initial=0) for each in rankings]).clip(SURE, 1 - SURE)
    points = POINTS_A_LOGIT * np.log(relevance / (1 - relevance))
    points -= points.max()
    if any(map(_wants_newest, rankings)):
        # The query asks for the latest. So among the rankings that are on topic, give the highest
        # points to the one whose best memory is newest.
        rivals = np.flatnonzero((points >= -ON_TOPIC) & (relevance >= FLOOR))
        times = [rankings[at].last[rankings[at].score.argmax()] for at in rivals.tolist()]
        ties = SLIGHT * np.arange(len(rivals))
        points[rivals[np.argsort(times)[::-1]]] = np.sort(points[rivals])[::-1] - ties
    return list(np.exp(points).tolist())


def wants_newest_only(ranking: Ranking) -> bool:
    """Whether a ranking is ordered by time alone, as for "where did we leave off?"."""
    return ranking.parts.keys() == {"latest"}


def _wants_newest(ranking: Ranking) -> bool:
    return "latest" in ranking.parts
