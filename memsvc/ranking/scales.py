"""Puts the rankings of several namespaces on one scale.

A score compares memories only within its ranking, but relevance means the same everywhere. So each
ranking counts from its own best, which stands where the highest relevance in it says.
"""

from collections.abc import Sequence

import numpy as np

from memsvc.ranking.ordering import SLIGHT
from memsvc.ranking.ranking import ON_TOPIC, Ranking
from memsvc.ranking.relevance import FLOOR

POINTS_A_LOGIT = 2.0  # a better match gains about twice as much score as logit of relevance
SURE = 1e-6  # a relevance is at least this far from 0 and from 1


def weights(rankings: Sequence[Ranking]) -> list[float]:
    """For each ranking, the relative score of its best memory. The highest is 1."""
    if len(rankings) == 1:
        return [1.0]
    relevance = np.array([each.relevance.max(initial=0) for each in rankings]).clip(SURE, 1 - SURE)
    points = POINTS_A_LOGIT * np.log(relevance / (1 - relevance))
    points -= points.max()
    if any(map(_wants_newest, rankings)):
        # Of those that are on the topic, the one with the newest best memory takes the lead.
        rivals = np.flatnonzero((points >= -ON_TOPIC) & (relevance >= FLOOR))
        times = [rankings[at].last[rankings[at].score.argmax()] for at in rivals.tolist()]
        ties = SLIGHT * np.arange(len(rivals))
        points[rivals[np.argsort(times)[::-1]]] = np.sort(points[rivals])[::-1] - ties
    return list(np.exp(points).tolist())


def wants_newest_only(ranking: Ranking) -> bool:
    """Whether it is ordered by time alone, as for "where did we leave off?"."""
    return ranking.parts.keys() == {"latest"}


def _wants_newest(ranking: Ranking) -> bool:
    return "latest" in ranking.parts
