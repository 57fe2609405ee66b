"""How well a memory matches, on a scale that is the same for every query."""

import numpy as np

from memsvc.index.search import Pool
from memsvc.recall.matching import Matches, undiluted_cosine
from memsvc.recall.query import TAG
from memsvc.recall.signals import Column, coverage

FLOOR = 0.3  # the `min_relevance` that silences off-topic queries and keeps answers
CLEAR = 0.5  # from here a returned memory counts as used

# A logistic curve over cosine plus late match. `python -m bench.relevance` checks it.
MIDPOINT = 0.95
STEEPNESS = 6.0
TAG_EVIDENCE = 0.6  # shared among the terms: a query that is just a tag finds what has it


def relevance(pool: Pool, matches: Matches) -> Column:
    """It knows only the memory's own words and tags, and nothing of other candidates."""
    cosine = undiluted_cosine(pool, matches)
    whole = matches.understood * cosine + (1 - matches.understood) * coverage(pool)
    tagged = pool.marked[TAG] * (TAG_EVIDENCE / max(len(pool.idf), 1))
    evidence = (whole + matches.overall + tagged).astype(np.float64)
    return np.asarray(1 / (1 + np.exp(STEEPNESS * (MIDPOINT - evidence))))
