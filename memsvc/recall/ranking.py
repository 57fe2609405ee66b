"""Ranking: the weighted sum of the signals. Each signal's weight is here."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memsvc.index.search import CandidatePool
from memsvc.recall.late_interaction import match, worth_comparing
from memsvc.recall.query import Query
from memsvc.recall.relevance import relevance
from memsvc.recall.signals import Column, coherence_of, signals

# The weighted sum is a memory's score: one point more makes it e times as likely to hold the
# answer. Rounded from a softmax regression, but for `literal`, `tag` and `recency`, which are set
# to keep promises: see docs/recall.md.
WEIGHTS = {
    "late": 20.0,
    "cosine": 15.0,
    "literal": 12.0,
    "neighbours": 14.0,
    "answer": 7.5,
    "length": 0.5,
    "kind": 1.8,
    "source": 2.3,
    "tag": 1.0,
    "date": 6.0,
    "recency": 8.0,  # times the request's `recency_weight`
}


@dataclass(frozen=True)
class Ranking:
    """Columns are by place in the pool."""

    pool: CandidatePool
    order: NDArray[np.intp]  # the places that are relevant enough, best first
    score: Column
    relevance: Column
    as_written: Column  # how much it has of the numbers and identifiers in the query
    parts: dict[str, Column]  # what each signal adds to the score


def rank(
    query: Query,
    pool: CandidatePool,
    depth: int,
    read_bits: Callable[[NDArray[np.intp]], Mapping[int, bytes]],
    recency_weight: float,
    min_relevance: float,
) -> Ranking:
    """`read_bits` gives the token bits of the candidates in some places."""
    if not len(pool.ids):
        return Ranking(pool, np.empty(0, np.intp), np.empty(0), np.empty(0), np.empty(0), {})
    coherence = coherence_of(pool)
    matches = match(query, pool, read_bits(worth_comparing(pool, coherence, depth)))
    columns = signals(query, pool, matches, coherence)
    parts = {name: WEIGHTS[name] * column for name, column in columns.items()}
    parts["recency"] *= recency_weight
    score = np.sum(list(parts.values()), axis=0)
    relevant = relevance(query, pool, matches)
    order = np.lexsort((pool.ids, pool.last, score))[::-1]
    order = order[relevant[order] >= min_relevance]
    return Ranking(pool, order, score, relevant, matches.as_written, parts)


def shares(parts: Mapping[str, float], score: float) -> dict[str, float]:
    """Split a score, which is exponential in the parts of a score, into terms that add up to it."""
    gained = sum(part for part in parts.values() if part > 0)
    lost = sum(part for part in parts.values() if part < 0)
    gross = score * math.exp(-lost)
    return {
        name: part * (gross / gained if part > 0 else (score - gross) / lost)
        for name, part in parts.items()
        if part
    }
