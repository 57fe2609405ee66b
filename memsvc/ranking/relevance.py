"""How well a memory matches, on a scale that is the same for every query."""

import numpy as np

from memsvc.index.search import CandidatePool
from memsvc.ranking import foreign
from memsvc.ranking.late_interaction import Matches, undiluted_cosine
from memsvc.ranking.query import ONLY_TAG, SOURCES, TAG, Query
from memsvc.ranking.signals import Column, coverage, nearness

FLOOR = 0.3  # the `min_relevance` that silences off-topic queries and keeps answers
USED = 0.5  # a returned memory counts as used from this relevance on
CLEAR = 0.72  # a clear match; a question that has no answer seldom reaches this relevance

# Relevance is a logistic function of the evidence, which is mainly cosine plus late match. The
# curve is calibrated for the default embedder, and `python -m bench.relevance` checks it.
MIDPOINT = 0.95
STEEPNESS = 6.0
TAG_EVIDENCE = 0.6  # for a tag that the query names; divided by the number of query terms
TIME_EVIDENCE = 0.15  # for occurring at the past time that the query names
# The least evidence for a memory that has the only source, tag or time that the query asks for, and
# for a memory whose id is in the query.
ASKED, CERTAIN = 1.15, 2.0


def relevance(query: Query, pool: CandidatePool, matches: Matches) -> Column:
    """Return each candidate's relevance, from 0 to 1.

    It depends only on the query and on the memory's own words, labels and time, and not on the
    other candidates. So one threshold works for every query.
    """
    cosine = undiluted_cosine(pool, matches)
    whole = matches.understood * cosine + (1 - matches.understood) * coverage(pool)
    tagged = pool.marked[TAG] * (TAG_EVIDENCE / max(len(pool.idf), 1))
    words = whole + matches.overall
    if query.embedding.is_foreign:
        words = foreign.EVIDENCE * matches.overall
    evidence = (words + tagged).astype(np.float64)
    is_then = nearness(query, pool) == 1 if query.when.spans else True
    if query.when.looks_back:
        evidence += np.where(is_then, TIME_EVIDENCE, 0)
    # A query that is only a time, a source, a tag or an id is answered by whatever has it.
    has_it = pool.marked[ONLY_TAG].copy()
    if query.when.is_all:
        has_it |= is_then
    if query.label in query.names:
        has_it |= pool.marked[SOURCES + query.names.index(query.label)]
    evidence = np.maximum(evidence, np.where(query.names_id(pool.ids), CERTAIN, ASKED * has_it))
    return np.asarray(1 / (1 + np.exp(STEEPNESS * (MIDPOINT - evidence))))
