"""The ranking signals: one column of evidence for each, over the candidates."""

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
LITERAL_QUERY = 0.12  # a query is literal once this much of it must be found as written
NEIGHBOUR_SHARES = np.array([[1], [1], [0.7], [0.7]], np.float32)  # writes -2, -1, +1 and +2

FOUND_POWER = 3
LEADERS = 32  # the best so many candidates give feedback
TEMPERATURE = 2.0  # their scores are divided by this, so that the very best does not give all of it

# What an assistant's turn gets, by whose words the query asks for.
ASKED_OF_ASSISTANT, ASKED_OF_ANYONE, ASKED_OF_USER = 1.5, -0.5, -1.0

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


def signals(query: Query, pool: CandidatePool, matches: Matches, scene: Scene) -> dict[str, Column]:
    """Those that a candidate has by itself, or from its session."""
    coherence = scene.coherence
    # What the neighbours match and the memory does not. Place -1 is a neighbour that is absent.
    padded = np.hstack([matches.best, np.zeros((len(matches.best), 1), np.float32)])
    gains = np.maximum(padded[:, pool.around.T] - matches.best[:, None], 0)
    after_question = pool.marked[QUESTION, pool.around[:, 1]]
    timely = WHOLE_QUERY if query.when.is_all else 1
    return {
        "late": matches.overall,
        "found": _found(matches),
        "cosine": pool.cosine * matches.understood,
        "contrast": (scene.contrasts @ scene.contrast_of(query)) * matches.understood,
        "length": -np.log(np.maximum(pool.tokens / USUAL_TOKENS, 1)) * pool.marked[CODE],
        "passage": _passage(pool, matches),
        "literal": coverage(pool) ** LITERAL_POWER
        * min((1 - matches.understood) / LITERAL_QUERY, 1),
        "neighbours": coherence * (matches.weights @ (gains * NEIGHBOUR_SHARES).max(axis=1)),
        "answer": coherence * after_question * (matches.weights @ gains[:, 1]),
        "session": coherence * _session_match(pool, matches),
        "impersonal": -coherence * ~pool.marked[[FIRST_PERSON, ASSISTANTS, EXCERPT]].any(axis=0),
        "kind": pool.marked[ASKED_FOR].astype(float),
        "speaker": _speaker(query, pool, scene),
        "source": _named_source(query, pool),
        "tag": np.maximum(pool.marked[TAG], ONLY_TAG_BOOST * pool.marked[ONLY_TAG]).astype(float),
        "id": query.names_id(pool.ids).astype(float),
        "date": timely * nearness(query, pool) ** timely,
        "period": pool.marked[PERIOD].astype(float),
        "captured": -pool.marked[CAPTURED].astype(float),
        "recency": _freshness(query, pool),
    }


def verbosity(pool: CandidatePool, scene: Scene, score: Column) -> dict[str, Column]:
    """Against an assistant's turn for each better one, so that many cannot bury the user's few."""
    places = np.flatnonzero(_is_assistants_turn(pool) & (not scene.quotes_assistant))
    column = np.zeros(len(score))
    column[places[np.argsort(-score[places])]] = -np.log1p(np.arange(len(places)))
    return {"verbosity": column}


def feedback(
    pool: CandidatePool, matches: Matches, scene: Scene, score: Column
) -> dict[str, Column]:
    """The signals that compare a candidate with those that `score` puts first."""
    leaders = np.argsort(-score)[:LEADERS]
    likeness = products.of_all(scene.contrasts, scene.contrasts[leaders])
    # No leader vouches for itself. Its share goes to the others, or its lookalike would pass it.
    chances = np.tile(np.exp((score[leaders] - score.max()) / TEMPERATURE), (len(score), 1))
    chances[leaders, np.arange(len(leaders))] = 0
    consensus = (likeness * chances).sum(axis=1) / np.maximum(chances.sum(axis=1), 1e-9)
    # A question that wants many memories wants each event once, whichever session tells it again.
    is_same_session = pool.sessions[:, None] == pool.sessions[leaders]
    is_later = pool.ids[:, None] > pool.ids[leaders]
    repeated = np.where(is_same_session, 1, scene.genres[Genre.SURVEY]) * is_later
    return {
        "consensus": matches.understood * consensus,
        "echo": -(likeness * repeated).max(axis=1),
    }


def _found(matches: Matches) -> Column:
    """The late match, in which a part of the query counts less if nothing matches it well."""
    weights = matches.weights * matches.best.max(axis=1).clip(MISSING) ** FOUND_POWER
    return np.asarray(weights @ matches.best / weights.sum())


def _session_match(pool: CandidatePool, matches: Matches) -> Column:
    """The late match of all the candidates of each one's session, taken together."""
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
    """An assistant's statements are left out: they are fixes, which a user's problem asks for."""
    return np.asarray(pool.marked[ASSISTANTS] & ~pool.marked[EXCERPT])


def _passage(pool: CandidatePool, matches: Matches) -> Column:
    good = surplus(pool, LONG_TOKENS) * np.maximum(matches.overall - GOOD_MATCH, 0)
    fair = surplus(pool, USUAL_TOKENS).clip(max=MOST_SURPLUS) * (matches.overall - MISSING)
    return np.asarray(np.maximum(good, PROSE_SHARE * pool.marked[PROSE] * fair))


def coverage(pool: CandidatePool) -> Column:
    """The share of the query's terms that each candidate has, by idf."""
    return pool.idf @ pool.matched / max(float(pool.idf.sum()), 1e-6)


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
