"""Late interaction, as in ColBERT: each part of the query finds its best match in a memory.

Most parts are tokens, compared by their token bits: the signs of their vectors. Where the model is
unreliable, the part is a term that must occur exactly: a whole identifier, a number, a weekday, a
month, or characters that the model does not know. A memory's "late match" is the weighted mean of
the parts' best matches.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsvc.index.search import CandidatePool
from memsvc.models.embedding import Embedding
from memsvc.ranking.foreign import led_by_terms
from memsvc.ranking.query import FADED, FIRST_PERSON, SOURCES, Query
from memsvc.ranking.scene import FOLLOWS
from memsvc.text.analyzer import terms
from memsvc.text.calendar_words import UNAMBIGUOUS_MONTHS, WEEKDAYS

MOST_TOKENS = 16  # only this many of the query's tokens are compared, the rarest first
ENOUGH_TOKENS = 7  # stop words are compared only if they are among this many rarest tokens
STOP_WEIGHT = 1.0  # added to each token's idf: even "when" says what kind of thing is asked
LENIENCE = 1.5  # distances are raised to this power: a synonym is nearly as good as the word
MISSING = 0.4  # the score of an absent term, which is about what a token scores in unrelated text
USER = "user"
_CALENDAR = frozenset(terms(" ".join([*WEEKDAYS, *UNAMBIGUOUS_MONTHS])))

# Among notes, token bits are compared for this many times the search depth; comparing more
# candidates changes no result.
COMPARED_A_SEED = 1.6
MOST_COMPARED = 30_000  # stored tokens compared in one recall, to bound the cost of long texts
WORDS_AT_ONCE = 32_768  # 64-bit words compared in one step, few enough to stay in the CPU cache

# The more tokens a text has, the better its best token matches by chance. So beyond USUAL_TOKENS,
# distances are multiplied by (tokens / USUAL_TOKENS) ** CHANCE_GROWTH.
USUAL_TOKENS = 64
CHANCE_GROWTH = 0.06
# One matching sentence barely moves the vector of a long text. To correct that, up to this multiple
# of the late match above MISSING is added to the cosine.
DILUTION = 1.3
SHORTENING = 2.5  # a faded memory's vector is that of its original, about this many times as long

# Without token bits, estimate a token's match as a + b × cosine. The pair (a, b) depends on whether
# the memory has the word. Both pairs are fitted to memories that have token bits, so that losing
# the bits to decay neither raises nor lowers a memory's rank.
PRESENT = (0.68, 0.22)
ABSENT = (0.2, 0.55)


@dataclass(frozen=True)
class Matches:
    """How well each candidate matches each part of the query."""

    weights: NDArray[np.float32]  # [part], adding up to 1
    best: NDArray[np.float32]  # [part, candidate], at most 1
    tokens: int  # how many of the parts are tokens; they come before the terms

    @cached_property
    def overall(self) -> NDArray[np.float32]:
        """Each candidate's late match: the weighted mean over the parts."""
        return self.weights @ self.best

    @cached_property
    def understood(self) -> float:
        """The share of the query's weight that is on tokens rather than on exact terms.

        The lower it is, the less the embedder understands of the query, and the less cosines count.
        """
        return 1 - min(float(self.weights[self.tokens :].sum()), 1)

    @property
    def as_written(self) -> NDArray[np.float32]:
        """The part of `overall` that comes from terms that must occur exactly."""
        return self.weights[self.tokens :] @ self.best[self.tokens :]


def surplus(pool: CandidatePool, usual: int) -> NDArray[np.floating]:
    """Return the share of each candidate's text that lies beyond its first `usual` tokens.

    A faded memory counts with the estimated length of its original, which is what was embedded.
    """
    written = pool.tokens * np.where(pool.marked[FADED], SHORTENING, 1)
    return np.asarray(1 - usual / np.maximum(written, usual))


def undiluted_cosine(pool: CandidatePool, matches: Matches) -> NDArray[np.floating]:
    """Estimate each candidate's cosine as if only its best sentence had been embedded."""
    return np.asarray(
        pool.cosine
        + DILUTION * surplus(pool, USUAL_TOKENS) * np.maximum(matches.overall - MISSING, 0)
    )


def worth_comparing(
    pool: CandidatePool, coherence: NDArray[np.floating], depth: int
) -> NDArray[np.intp]:
    """Return the indexes of the candidates whose token bits to load, the most promising first.

    Every turn of a conversation qualifies, because a turn that matches poorly may be the answer to
    a neighbour that matches well. The list is cut at `MOST_COMPARED` tokens.
    """
    order = np.argsort(-pool.cosine - pool.bm25 / max(float(pool.idf.sum()), 1.0))
    wanted = coherence[order] >= FOLLOWS
    wanted[: int(depth * COMPARED_A_SEED)] = True
    order = order[wanted & (pool.tokens[order] <= MOST_COMPARED // 2)]
    return np.asarray(order[pool.tokens[order].cumsum() <= MOST_COMPARED])


class Tokens(NamedTuple):
    """The tokens of a query that are compared, the rarest first."""

    signs: NDArray[np.uint8]  # a row of sign bits for each token
    strong: NDArray[np.uint8]  # for each token, a bit mask of the dimensions that are compared
    weights: list[float]
    terms: list[int]  # for each token, its index in `Query.terms`, or -1 for a stop word
    known: set[int]  # the indexes of the query terms for which the model has tokens

    @classmethod
    def of(cls, query: Query, idf: Sequence[float]) -> "Tokens":
        words = query.embedding.token_words or [""] * len(query.embedding.token_bits)
        places = {term: place for place, term in enumerate(query.terms)}
        rarity = [*idf, 0.0]  # index -1 is for a stop word
        word_terms = {word: [places.get(term, -1) for term in terms(word)] for word in set(words)}
        term_of = [max(word_terms[word], key=rarity.__getitem__, default=-1) for word in words]
        # A word of n tokens gives each 1 / sqrt(n) of its weight. That is more than 1 / n, because
        # a word that the tokenizer has to split is a rare word.
        weights = [
            (rarity[term] + STOP_WEIGHT) / words.count(word) ** 0.5
            for term, word in zip(term_of, words, strict=True)
        ]
        rows = sorted(range(len(words)), key=weights.__getitem__, reverse=True)[:MOST_TOKENS]
        rows[ENOUGH_TOKENS:] = [row for row in rows[ENOUGH_TOKENS:] if term_of[row] >= 0]
        known = {place for found in word_terms.values() for place in found}
        if query.embedding.is_foreign:
            known.clear()
        return cls(
            query.embedding.token_bits[rows],
            _strong_dimensions(query.embedding, rows),
            [weights[row] for row in rows],
            [term_of[row] for row in rows],
            known,
        )


def _strong_dimensions(query: Embedding, rows: list[int]) -> NDArray[np.uint8]:
    """Return a bit mask for each token in `rows`: the half of its dimensions that are largest.

    Comparing signs in only those dimensions ranks as well as a dot product with the query's floats.
    """
    if query.token_vectors is None:
        return np.full_like(query.token_bits[rows], 255)
    sizes = np.abs(query.token_vectors[rows])
    middle = sizes.shape[1] // 2
    return np.packbits(sizes >= np.partition(sizes, middle)[:, middle, None], axis=1)


def match(query: Query, tokens: Tokens, pool: CandidatePool, bits: Mapping[int, bytes]) -> Matches:
    """Match every part of the query against every candidate.

    `bits` maps a candidate's index to its stored token bits. For a candidate that is not in `bits`,
    the matches are estimated from its cosine.
    """
    idf = pool.idf.tolist()
    weights, term_of, known = tokens.weights, tokens.terms, tokens.known
    present = np.vstack([pool.matched, np.zeros(len(pool.ids), np.bool_)])
    best = _predict(pool.cosine, present[term_of])
    if bits and weights:
        best[:, list(bits)] = _compare(tokens, list(bits.values()))

    exact = [at for at, term in enumerate(query.terms) if at not in known or _is_value(term)]
    if not weights and not exact:
        return Matches(np.ones(1, np.float32), _predict(pool.cosine, present[-1:]), 1)
    shares = np.array(weights + [idf[at] for at in exact], np.float32)
    if query.embedding.is_foreign:
        shares = led_by_terms(shares, [query.terms[at] for at in exact], query.when.matter)
    shares /= shares.sum()
    best = np.vstack([best, np.where(present[exact], np.float32(1), np.float32(MISSING))])
    _credit_speakers(query, pool, term_of + exact, shares, best)
    return Matches(shares, best, len(weights))


def match_stretches(
    tokens: Tokens, bits: bytes, stretches: Sequence[tuple[float, float]]
) -> list[float]:
    """Return the late match of each stretch of one text, such as each of its sentences.

    A stretch is given as fractions of the text's length: (0, 0.5) is the first half. Tokens are
    assumed to be spread evenly, so neither the tokenizer nor the model has to run.
    """
    if not tokens.weights or not bits:
        return [MISSING] * len(stretches)
    width = tokens.signs.shape[1]
    count = len(bits) // width
    pieces = [bits[int(a * count) * width : math.ceil(b * count) * width] for a, b in stretches]
    best = _compare(tokens, pieces)
    return list((tokens.weights @ best / sum(tokens.weights)).tolist())


def _is_value(term: str) -> bool:
    """Whether the model confuses a term with others of its kind: 3 with 4, Monday with Friday."""
    return not term.isalpha() or term in _CALENDAR


def said_by(query: Query, pool: CandidatePool) -> NDArray[np.bool_]:
    """Return a [name, candidate] matrix: whether that name in the query is a candidate's source.

    If no candidate has the source "user", that name stands for every text in the first person.
    """
    said = pool.marked[SOURCES:].copy()
    if USER in query.names and not said[at := query.names.index(USER)].any():
        said[at] = pool.marked[FIRST_PERSON]
    return said


def _credit_speakers(
    query: Query,
    pool: CandidatePool,
    term_of: list[int],
    shares: NDArray[np.float32],
    best: NDArray[np.float32],
) -> None:
    """Raise the matches in `best` so that a speaker's name matches the memories that they said.

    People say "I" and not their own name, yet "Where does Ana live?" must find Ana's "I live in
    Lisbon". So the name scores at least as well as the rest of the query does.
    """
    said = said_by(query, pool)
    for at in np.flatnonzero(said.any(axis=1)):
        words = query.names[at].split()
        is_name = np.array([term >= 0 and query.terms[term] in words for term in term_of])
        if is_name.any() and not is_name.all():
            rest = shares[~is_name] @ best[~is_name] / shares[~is_name].sum()
            best[is_name] = np.maximum(best[is_name], rest * said[at])


def _predict(cosine: NDArray[np.float32], present: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Estimate [token, candidate] matches from the cosine, for candidates without token bits."""
    return np.where(present, PRESENT[0] + PRESENT[1] * cosine, ABSENT[0] + ABSENT[1] * cosine)


def _compare(query: Tokens, stored: list[bytes]) -> NDArray[np.float32]:
    """Return a [query token, text] matrix of each token's best match in each stored text.

    A match is at most 1, and falls with the Hamming distance over the token's strong dimensions.
    """
    width = query.signs.shape[1]
    word = np.dtype(f"u{np.gcd(width, 8)}")
    tokens = np.frombuffer(b"".join(stored), word).reshape(-1, width // word.itemsize).T.copy()
    signs, strong = query.signs.view(word)[..., None], query.strong.view(word)[..., None]
    compared = np.bitwise_count(query.strong).sum(axis=1, keepdims=True)
    differing = np.empty((len(signs), tokens.shape[1]), np.min_scalar_type(compared.max()))
    step = max(WORDS_AT_ONCE // max(tokens.size, 1), 1)
    for start in range(0, len(signs), step):
        rows = slice(start, start + step)
        bits = tokens ^ signs[rows]
        bits &= strong[rows]
        np.bitwise_count(bits).sum(axis=1, dtype=differing.dtype, out=differing[rows])

    counts = np.fromiter(map(len, stored), np.intp, len(stored)) // width
    fewest = np.minimum.reduceat(differing, counts.cumsum() - counts, axis=1)
    distance = fewest * (2 / compared)
    distance *= np.maximum(counts / USUAL_TOKENS, 1) ** CHANCE_GROWTH
    return np.asarray(1 - distance.clip(max=1) ** LENIENCE, np.float32)
