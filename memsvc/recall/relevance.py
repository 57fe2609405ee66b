"""How well a memory matches, on a scale that is the same for every query."""

import numpy as np

from memsvc.index.search import CandidatePool
from memsvc.recall.late_interaction import Matches, undiluted_cosine
from memsvc.recall.query import SOURCES, TAG, Query
from memsvc.recall.signals import Column, coverage, nearness

FLOOR = 0.3  # the `min_relevance` that silences off-topic queries and keeps answers
CLEAR = 0.5  # from here a returned memory counts as used

# A logistic curve over cosine plus late match. `python -m bench.relevance` checks it.
MIDPOINT = 0.95
STEEPNESS = 6.0
TAG_EVIDENCE = 0.6  # shared among the terms: a query that is just a tag finds what has it


def relevance(query: Query, pool: CandidatePool, matches: Matches) -> Column:
    """It knows only the memory's own words, labels and time: nothing of other candidates."""
    cosine = undiluted_cosine(pool, matches)
    whole = matches.understood * cosine + (1 - matches.understood) * coverage(pool)
    tagged = pool.marked[TAG] * (TAG_EVIDENCE / max(len(pool.idf), 1))
    evidence = (whole + matches.overall + tagged).astype(np.float64)
    # A query that is only a time or a source is answered by whatever has it.
    subject = " ".join(query.terms[place] for place in query.subject)
    if query.about_time == 1:
        evidence = np.maximum(evidence, MIDPOINT * (nearness(query, pool) == 1))
    elif subject in query.names:
        said = pool.marked[SOURCES + query.names.index(subject)]
        evidence = np.maximum(evidence, MIDPOINT * said)
    return np.asarray(1 / (1 + np.exp(STEEPNESS * (MIDPOINT - evidence))))
