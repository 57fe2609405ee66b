"""Ranking: the weighted sum of the signals, for a query or for the parts of a prompt."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsvc.index.search import CandidatePool
from memsvc.ranking.intent import Intents
from memsvc.ranking.late_interaction import Tokens, match, worth_comparing
from memsvc.ranking.query import ASSISTANTS, CAPTURED, EXCERPT, Query
from memsvc.ranking.relevance import FLOOR, relevance
from memsvc.ranking.scene import Genre, Scene
from memsvc.ranking.signals import LONG_TOKENS, Column, feedback, signals, verbosity
from memsvc.ranking.weights import RECENCY_POWER, weighted

ON_TOPIC = 6.0  # "the latest" is chosen among the memories that score within this of the best
TOPIC_IN_CONTEXT = 0.3  # the share of that margin in a conversation, where many turns touch a topic
DOUBT = 3.0  # a part of a prompt is weighted by its best match's relevance, to this power


class Asked(NamedTuple):
    """A query, with what is needed to cut a memory to the passage that matches it."""

    query: Query
    idf: dict[str, float]  # of each of the query's terms
    tokens: Tokens


@dataclass(frozen=True)
class Ranking:
    """The candidates of a recall, as columns of equal length."""

    ids: NDArray[np.int64]
    stamps: NDArray[np.int64]
    vectors: NDArray[np.float32]
    windows: NDArray[np.int64]
    last: NDArray[np.int64]
    tokens: NDArray[np.int64]
    is_excerpt: NDArray[np.bool_]
    is_cuttable: NDArray[np.bool_]  # it may be cut to a snippet even if it would fit whole
    score: Column
    relevance: Column
    as_written: Column  # how well it matches the query's numbers and identifiers
    parts: dict[str, Column]  # what each signal adds to the score
    asked: list[Asked]  # for each candidate, the query or the part of a prompt that it matches best

    def best_first(self) -> NDArray[np.intp]:
        return np.lexsort((self.ids, self.last, self.score))[::-1]


def rank(
    query: Query,
    pool: CandidatePool,
    depth: int,
    read_bits: Callable[[NDArray[np.intp]], Mapping[int, bytes]],
    intents: Intents,
    recency_weight: float,
) -> Ranking:
    """Score the candidates in the pool for a query.

    `read_bits` takes indexes of candidates, and returns their stored token bits by index.
    """
    columns = (
        pool.ids,
        pool.stamps,
        pool.vectors,
        pool.windows,
        pool.last,
        pool.tokens,
        pool.marked[EXCERPT],
        pool.marked[CAPTURED] & (pool.marked[ASSISTANTS].any() | (pool.tokens > LONG_TOKENS)),
    )
    if not len(pool.ids):
        return Ranking(*columns, np.empty(0), np.empty(0), np.empty(0), {}, [])
    for whole, abbreviated in query.abbreviations:
        if not pool.matched[whole].any():
            pool.matched[whole] = pool.matched[abbreviated]
    scene = Scene.of(query, pool, intents)
    tokens = Tokens.of(query, pool.idf.tolist())
    matches = match(query, tokens, pool, read_bits(worth_comparing(pool, scene.coherence, depth)))
    parts = weighted(signals(query, pool, matches, scene), scene)
    recency = parts.pop("recency") * recency_weight**RECENCY_POWER
    parts |= weighted(verbosity(pool, scene, _total(parts)), scene)
    parts |= weighted(feedback(pool, matches, scene, _total(parts)), scene) | {"recency": recency}
    relevant = relevance(query, pool, matches)
    if query.when.is_all and not query.when.spans:
        parts = {"latest": len(pool.ids) - _age_ranks(pool, np.ones(len(pool.ids), np.bool_))}
    elif query.when.latest and not _says_last(query, pool, parts):
        in_context = scene.genres[Genre.TALK]
        margin = query.when.latest * ON_TOPIC * (1 - (1 - TOPIC_IN_CONTEXT) * in_context)
        score = _total(parts)
        on_topic = (score >= score.max() - margin) & (relevant >= min(FLOOR, relevant.max() / 2))
        parts["latest"] = on_topic * 2 * margin * 0.5 ** _age_ranks(pool, on_topic)
    score = _total(parts)
    asked = Asked(query, dict(zip(query.terms, pool.idf.tolist(), strict=True)), tokens)
    return Ranking(*columns, score, relevant, matches.as_written, parts, [asked] * len(score))


def _total(parts: Mapping[str, Column]) -> Column:
    return np.asarray(np.sum(list(parts.values()), axis=0))


def _says_last(query: Query, pool: CandidatePool, parts: Mapping[str, Column]) -> bool:
    """Whether the best match itself has the query's word "last" or "latest".

    If so, the word belongs to the subject, as in "the last train", and does not ask for the newest.
    """
    places = [place for place, term in enumerate(query.terms) if term in ("last", "latest")]
    return bool(pool.matched[places, _total(parts).argmax()].any())


def _age_ranks(pool: CandidatePool, among: NDArray[np.bool_]) -> Column:
    """Return, for each candidate, how many of the candidates in `among` occurred later."""
    order = np.lexsort((pool.ids, pool.last))[::-1]
    ranks = np.empty(len(order))
    ranks[order] = among[order].cumsum() - among[order]
    return ranks


def fused(rankings: Sequence[Ranking], weights: Sequence[float]) -> Ranking:
    """Merge the rankings of a prompt's parts. Each memory keeps its best score and relevance."""
    pairs = [pair for pair in zip(rankings, weights, strict=True) if len(pair[0].ids)]
    if len(pairs) < 2:
        return pairs[0][0] if pairs else rankings[0]
    rankings = [_weighted(*pair) for pair in pairs]
    ids, score = (np.concatenate([getattr(r, name) for r in rankings]) for name in ("ids", "score"))
    order = np.argsort(-score, kind="stable")
    kept = order[np.unique(ids[order], return_index=True)[1]]
    columns = {
        name: np.concatenate([getattr(each, name) for each in rankings])[kept]
        for name, column in vars(rankings[0]).items()
        if isinstance(column, np.ndarray)
    }
    columns["relevance"] = np.zeros(len(kept))
    for each in rankings:  # `kept` is in the order of ids
        np.maximum.at(columns["relevance"], columns["ids"].searchsorted(each.ids), each.relevance)
    parts = {
        name: np.concatenate([r.parts.get(name, np.zeros(len(r.ids))) for r in rankings])[kept]
        for name in {name for each in rankings for name in each.parts}
    }
    asked = [one for each in rankings for one in each.asked]
    return Ranking(**columns, parts=parts, asked=[asked[place] for place in kept])


def _weighted(ranking: Ranking, weight: float) -> Ranking:
    """Shift a ranking's scores so that they compare with those of the prompt's other parts.

    Raw scores of different queries do not compare. After the shift, the best score depends only on
    the part's `weight` and on the relevance of its best memory.
    """
    best = ranking.score.argmax()
    shift = math.log(weight) + DOUBT * math.log(ranking.relevance[best]) - ranking.score[best]
    return replace(ranking, score=ranking.score + shift)


def shares(parts: Mapping[str, float], score: float) -> dict[str, float]:
    """Return each signal's share of `score` for `explain`.

    The shares add up to `score`.

    `parts` has what each signal added to the weighted sum. A penalty gets a negative share.
    """
    gained = sum(part for part in parts.values() if part > 0)
    lost = sum(part for part in parts.values() if part < 0)
    gross = score * (1 - lost / gained) if gained else 0
    return {
        name: part * (gross / gained if part > 0 else (score - gross) / lost)
        for name, part in parts.items()
        if part
    }
