"""The ranking signals: one column of evidence for each, over the candidates.

No signal is normalized over the candidates, so a weight means the same for every query.
"""

import numpy as np
from numpy.typing import NDArray

from memsvc.api.records import DAY
from memsvc.index import products
from memsvc.index.search import CandidatePool
from memsvc.ranking.late_interaction import MISSING, USUAL_TOKENS, Matches, said_by, surplus
from memsvc.ranking.query import (
    ASKED_FOR,
    CAPTURED,
    EXCERPT,
    FIRST_PERSON,
    ONLY_TAG,
    PERIOD,
    PROSE,
    QUESTION,
    TAG,
    Query,
)

Column = NDArray[np.floating]

LITERAL_POWER = 4  # only a memory with nearly all of the query's terms is a literal match
LITERAL_QUERY = 0.12  # a query is literal once this much of it must be found as written
NEIGHBOUR_SHARES = np.array([[1], [1], [0.7], [0.7]], np.float32)  # writes -2, -1, +1 and +2

# Neighbours in a conversation are about 0.2 more alike than other candidates; in a batch of
# unrelated facts, no more at all.
COHERENT = 0.07
DOUBT = 10  # with fewer pairs of neighbours than this, a session is mostly judged by the others
LEAST_VARIANCE = 0.01  # among copies of one text, the rest is rounding

# The vector of a long text shows little of one sentence, so a good late match makes up for it.
# In prose a fair one does too. In code that would favour length: a long function has a fair match
# for most words.
LONG_TOKENS, GOOD_MATCH = 200, 0.6
PROSE_SHARE, MOST_SURPLUS = 0.7, 0.5
LATER_SOURCE = 0.45  # of two sources that a query names, it is mostly about the first

# The less else a query asks for, the more a time or a source that it names must decide: otherwise
# "what happened last week?" finds the memories that have the word "week".
WHOLE_QUERY = 4
ONLY_TAG_BOOST = 8

# How far from a named time a memory still gets half of the boost: so long, and such a share of
# that time's length. What happened in March is often written down in April.
EARLY, LATE = (DAY, 0.1), (3 * DAY, 0.5)
OUTSIDE = 0.85  # the most that a memory gets outside it
RECURRING = 0.25  # what last Monday's notes get when the question is "What is on Monday?"
LONGEST_SLACK = 60 * DAY
OLDEST_DAYS = 3650


def signals(
    query: Query, pool: CandidatePool, matches: Matches, coherence: Column
) -> dict[str, Column]:
    in_context = share_in_context(pool, coherence)
    # What the neighbours match and the memory does not. Place -1 is a neighbour that is absent.
    padded = np.hstack([matches.best, np.zeros((len(matches.best), 1), np.float32)])
    gains = np.maximum(padded[:, pool.around.T] - matches.best[:, None], 0)
    after_question = pool.marked[QUESTION, pool.around[:, 1]]
    timely = WHOLE_QUERY if query.when.is_all else 1
    return {
        "late": matches.overall,
        # The vector of a turn says more of its manner than of its matter, so its tokens stand in.
        "turn": matches.overall * in_context,
        "cosine": pool.cosine * matches.understood * (1 - in_context),
        "passage": _passage(pool, matches, in_context),
        "literal": coverage(pool) ** LITERAL_POWER
        * min((1 - matches.understood) / LITERAL_QUERY, 1),
        "neighbours": coherence * (matches.weights @ (gains * NEIGHBOUR_SHARES).max(axis=1)),
        "answer": coherence * after_question * (matches.weights @ gains[:, 1]),
        "personal": coherence * pool.marked[FIRST_PERSON],
        "kind": in_context * pool.marked[ASKED_FOR],
        "source": _named_source(query, pool),
        "tag": np.maximum(pool.marked[TAG], ONLY_TAG_BOOST * pool.marked[ONLY_TAG]).astype(float),
        "id": query.names_id(pool.ids).astype(float),
        "date": timely * nearness(query, pool) ** timely,
        "captured": -pool.marked[CAPTURED].astype(float),
        "recency": _freshness(query, pool),
    }


def _passage(pool: CandidatePool, matches: Matches, in_context: float) -> Column:
    good = surplus(pool, LONG_TOKENS) * np.maximum(matches.overall - GOOD_MATCH, 0)
    fair = surplus(pool, USUAL_TOKENS).clip(max=MOST_SURPLUS) * (matches.overall - MISSING)
    return np.asarray(np.maximum(good, PROSE_SHARE * (1 - in_context) * pool.marked[PROSE] * fair))


def coverage(pool: CandidatePool) -> Column:
    """The share of the query's terms that each candidate has, by idf."""
    return pool.idf @ pool.matched / max(float(pool.idf.sum()), 1e-6)


def coherence_of(pool: CandidatePool) -> Column:
    """From 0 in a session of unrelated facts to 1 in one whose writes follow from each other."""
    places, sides = (pool.around[:, 2:] >= 0).nonzero()
    if not len(places):
        return np.zeros(len(pool.ids), np.float32)
    # The products of the vectors once their mean is taken away, as a share of their variance.
    following = pool.around[:, 2:]
    mean = np.full(len(pool.ids), 1 / len(pool.ids), np.float32) @ pool.vectors
    along, common = pool.vectors @ mean, float(mean @ mean)
    centred = products.of_partners(pool.vectors, following) - along[:, None] - along[following]
    likeness = (centred[places, sides] + common) / max(1 - common, LEAST_VARIANCE)
    overall = likeness.sum() / (len(likeness) + DOUBT)

    session = np.sort(pool.sessions).searchsorted(pool.sessions)
    sums = np.bincount(session[places], likeness, len(session))
    pairs = np.bincount(session[places], minlength=len(session))
    coherence = ((sums + DOUBT * overall) / (pairs + DOUBT) / COHERENT).clip(0, 1)
    return np.asarray(coherence[session] * (pool.sessions != 0))


def share_in_context(pool: CandidatePool, coherence: Column) -> float:
    """How far the candidates are turns of a conversation. Statements only repeat their turns."""
    counted = coherence[~pool.marked[EXCERPT]]
    return float(counted.mean()) if len(counted) else 0.0


def _emphasis(share: float) -> float:
    return 1 + (WHOLE_QUERY - 1) * share**3


def _named_source(query: Query, pool: CandidatePool) -> Column:
    said = said_by(query, pool)
    named = np.flatnonzero(said.any(axis=1))
    if not len(named):
        return np.zeros(len(pool.ids))
    words = query.names[named[0]].split()
    places = [place for place in query.subject if query.terms[place] in words]
    # A text that has the name has been rewarded for it already.
    is_signed = pool.matched[places].any(axis=0)
    first = np.where(is_signed, 1.0, _emphasis(len(places) / max(len(query.subject), 1)))
    return np.where(said[named[0]], first, LATER_SOURCE * said[named].any(axis=0))


def nearness(query: Query, pool: CandidatePool) -> Column:
    """1 if it occurred in a time that the query names, or speaks of that time."""
    nearest: Column = pool.marked[PERIOD].astype(float)
    share = RECURRING if query.when.is_recurring else 1
    for start, end in query.when.spans:
        length = min(end - start, LONGEST_SLACK)
        early = np.maximum(start - pool.last, 0) / (EARLY[0] + EARLY[1] * length)
        late = np.maximum(pool.first - end, 0) / (LATE[0] + LATE[1] * length)
        away = early + late
        nearest = np.maximum(nearest, share * np.where(away, OUTSIDE / (1 + away), 1))
    return nearest


def _freshness(query: Query, pool: CandidatePool) -> Column:
    """Each doubling of age costs the same, so the newer of two wins even when both are old."""
    sighted = np.where(pool.last <= query.now, pool.last, pool.first)
    days = ((query.now - sighted) / DAY).clip(0, OLDEST_DAYS)
    return np.asarray(1 - np.log1p(days) / np.log1p(OLDEST_DAYS))
