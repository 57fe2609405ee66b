"""The ranking signals. Each is an array with one value for each candidate."""

import numpy as np
from numpy.typing import NDArray

from memsvc.api.records import DAY
from memsvc.index import products
from memsvc.index.search import CandidatePool
from memsvc.ranking.late_interaction import MISSING, USUAL_TOKENS, Matches, said_by, surplus
from memsvc.ranking.query import (
    ASKED_FOR,
    ASSISTANTS,
    CAPTURED,
    CODE,
    EXCERPT,
    FIRST_PERSON,
    ONLY_TAG,
    PERIOD,
    PROSE,
    QUESTION,
    TAG,
    Query,
)
from memsvc.ranking.scene import Genre, Scene

Column = NDArray[np.floating]

LITERAL_POWER = 4  # only a memory with nearly all of the query's terms is a literal match
# `literal` counts fully once exact terms have this share of the query's weight.
LITERAL_QUERY = 0.12
NEIGHBOUR_SHARES = np.array([[1], [1], [0.7], [0.7]], np.float32)  # writes -2, -1, +1 and +2

FOUND_POWER = 3  # `found` weights each part of the query by its best match, to this power
LEADERS = 32  # `feedback` compares every candidate with this many of the best
TEMPERATURE = 2.0  # of the softmax over the leaders' scores, so that the best does not dominate

# The `speaker` signal of an assistant's turn, by whose words the query asks for.
ASKED_OF_ASSISTANT, ASKED_OF_ANYONE, ASKED_OF_USER = 1.5, -0.5, -1.0

# One sentence barely moves the vector of a long text, so `passage` rewards a long text for a good
# late match. Prose is rewarded for a fair match too. Code is not, because a long function has a
# fair match for most words.
LONG_TOKENS, GOOD_MATCH = 200, 0.6
PROSE_SHARE, MOST_SURPLUS = 0.7, 0.5
# For any source but the first that a query names, as it is mostly about the first.
LATER_SOURCE = 0.45

# A time, source or tag counts this many times as much if the query asks for nothing else. Otherwise
# "what happened last week?" would find the memories that have the word "week".
WHOLE_QUERY = 4
ONLY_TAG_BOOST = 8

# How long before or after a named period a memory still gets half of the boost, as (a fixed time,
# plus a share of the period's length). LATE is longer, because what happened in March is often
# written down in April.
EARLY, LATE = (DAY, 0.1), (3 * DAY, 0.5)
OUTSIDE = 0.85  # the highest boost for a memory outside the period
RECURRING = 0.25  # what last Monday's notes get when the question is "What is on Monday?"
LONGEST_SLACK = 60 * DAY
OLDEST_DAYS = 3650


def signals(query: Query, pool: CandidatePool, matches: Matches, scene: Scene) -> dict[str, Column]:
    """Return, by name, the signals that need no earlier score of the candidates."""
    coherence = scene.coherence
    # How much better each neighbour matches each part of the query than the memory does. An absent
    # neighbour has index -1, which selects the added column of zeros.
    padded = np.hstack([matches.best, np.zeros((len(matches.best), 1), np.float32)])
    gains = np.maximum(padded[:, pool.around.T] - matches.best[:, None], 0)
    after_question = pool.marked[QUESTION, pool.around[:, 1]]
    timely = WHOLE_QUERY if query.when.is_all else 1
    return {
        "late": matches.overall,
        "found": _found(matches),
        "cosine": pool.cosine * matches.understood,
        # The cosine, after subtracting what all the candidates have in common.
        "contrast": (scene.contrasts @ scene.contrast_of(query)) * matches.understood,
        # A penalty for long code, which has a fair match for most words.
        "length": -np.log(np.maximum(pool.tokens / USUAL_TOKENS, 1)) * pool.marked[CODE],
        "passage": _passage(pool, matches),
        # The query has an identifier or a number, and the memory has nearly all its terms.
        "literal": coverage(pool) ** LITERAL_POWER
        * min((1 - matches.understood) / LITERAL_QUERY, 1),
        # What the adjacent writes of its session match of the query, and it does not.
        "neighbours": coherence * (matches.weights @ (gains * NEIGHBOUR_SHARES).max(axis=1)),
        # The same for the write before it, if that write asks a question.
        "answer": coherence * after_question * (matches.weights @ gains[:, 1]),
        "session": coherence * _session_match(pool, matches),
        # A penalty for a person's turn without "I" or "we".
        "impersonal": -coherence * ~pool.marked[[FIRST_PERSON, ASSISTANTS, EXCERPT]].any(axis=0),
        # It has a time for a "when" question, or a name for "who" or "where".
        "kind": pool.marked[ASKED_FOR].astype(float),
        "speaker": _speaker(query, pool, scene),
        "source": _named_source(query, pool),
        "tag": np.maximum(pool.marked[TAG], ONLY_TAG_BOOST * pool.marked[ONLY_TAG]).astype(float),
        "id": query.names_id(pool.ids).astype(float),
        "date": timely * nearness(query, pool) ** timely,
        "period": pool.marked[PERIOD].astype(float),  # its text speaks of the query's time
        "captured": -pool.marked[CAPTURED].astype(float),
        "recency": _freshness(query, pool),
    }


def verbosity(pool: CandidatePool, scene: Scene, score: Column) -> dict[str, Column]:
    """Return a penalty for each assistant's turn, which grows with its rank among those turns.

    An assistant writes about ten times as much as its user, and would otherwise bury the user's few
    words. There is no penalty if the query asks what the assistant said.
    """
    column = np.zeros(len(score))
    if not scene.quotes_assistant:
        places = np.flatnonzero(_is_assistants_turn(pool))
        column[places[np.argsort(-score[places])]] = -np.log1p(np.arange(len(places)))
    return {"verbosity": column}


def feedback(
    pool: CandidatePool, matches: Matches, scene: Scene, score: Column
) -> dict[str, Column]:
    """Return the signals that compare each candidate with the leaders, the best by `score`.

    `consensus` rewards likeness to the leaders (pseudo-relevance feedback). `echo` penalizes a
    candidate that repeats a leader which was written before it.
    """
    leaders = np.argsort(-score)[:LEADERS]
    likeness = products.of_all(scene.contrasts, scene.contrasts[leaders])
    # A leader is not compared with itself. The other leaders' weights are renormalized, or else a
    # near copy of the leader would outscore it.
    chances = np.tile(np.exp((score[leaders] - score.max()) / TEMPERATURE), (len(score), 1))
    chances[leaders, np.arange(len(leaders))] = 0
    consensus = (likeness * chances).sum(axis=1) / np.maximum(chances.sum(axis=1), 1e-9)
    # Repeats count within a session. For a broad question they also count across sessions, so that
    # an event which is told twice comes once.
    is_same_session = pool.sessions[:, None] == pool.sessions[leaders]
    is_later = pool.ids[:, None] > pool.ids[leaders]
    repeated = np.where(is_same_session, 1, scene.genres[Genre.SURVEY]) * is_later
    return {
        "consensus": matches.understood * consensus,
        "echo": -(likeness * repeated).max(axis=1),
    }


def _found(matches: Matches) -> Column:
    """Return the late match, with less weight on query parts that no candidate matches well."""
    weights = matches.weights * matches.best.max(axis=1).clip(MISSING) ** FOUND_POWER
    return np.asarray(weights @ matches.best / weights.sum())


def _session_match(pool: CandidatePool, matches: Matches) -> Column:
    """Return how far each candidate's session falls short of the best session, as 0 or less.

    A session's late match takes, for each part of the query, the best match among its candidates.
    """
    order = np.argsort(pool.sessions)
    sessions, starts = np.unique(pool.sessions[order], return_index=True)
    best = matches.weights @ np.maximum.reduceat(matches.best[:, order], starts, axis=1)
    return np.asarray(best[sessions.searchsorted(pool.sessions)] - best.max())


def _speaker(query: Query, pool: CandidatePool, scene: Scene) -> Column:
    if scene.quotes_assistant:
        favour = ASKED_OF_ASSISTANT
    else:
        favour = ASKED_OF_USER if query.is_personal else ASKED_OF_ANYONE
    return np.asarray(favour * _is_assistants_turn(pool))


def _is_assistants_turn(pool: CandidatePool) -> NDArray[np.bool_]:
    """Return a mask of the candidates that are turns of an assistant.

    A statement taken from such a turn does not count. It is always a fix, and must not be penalized
    when the user has that problem again.
    """
    return np.asarray(pool.marked[ASSISTANTS] & ~pool.marked[EXCERPT])


def _passage(pool: CandidatePool, matches: Matches) -> Column:
    """Return a bonus for long texts with a good late match, which their cosine understates."""
    good = surplus(pool, LONG_TOKENS) * np.maximum(matches.overall - GOOD_MATCH, 0)
    fair = surplus(pool, USUAL_TOKENS).clip(max=MOST_SURPLUS) * (matches.overall - MISSING)
    return np.asarray(np.maximum(good, PROSE_SHARE * pool.marked[PROSE] * fair))


def coverage(pool: CandidatePool) -> Column:
    """Return the share of the query's terms that each candidate has, weighted by idf."""
    return pool.idf @ pool.matched / max(float(pool.idf.sum()), 1e-6)


def _emphasis(share: float) -> float:
    """Return how strongly to boost the memories said by someone whom the query names.

    `share` is the fraction of the query's subject terms that the name makes up. The boost is near 1
    if the name is a small part of the query, and rises to `WHOLE_QUERY` if the query is only the
    name.
    """
    return 1 + (WHOLE_QUERY - 1) * share**3


def _named_source(query: Query, pool: CandidatePool) -> Column:
    """Return a boost for each candidate whose source (who said it) is named in the query."""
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
    """Return how near each candidate is to a time that the query names, from 0 to 1.

    It is 1 for a memory that occurred in that time, or whose text speaks of it.
    """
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
    """Return each candidate's recency, from 1 for now to 0 at `OLDEST_DAYS`.

    Each doubling of age costs the same, so the newer of two memories wins even if both are old.
    """
    sighted = np.where(pool.last <= query.now, pool.last, pool.first)
    days = ((query.now - sighted) / DAY).clip(0, OLDEST_DAYS)
    return np.asarray(1 - np.log1p(days) / np.log1p(OLDEST_DAYS))
