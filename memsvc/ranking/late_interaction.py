"""Late interaction: how well each part of the query is matched by some token of each memory.

A part is a token of the model or, where the model is no judge, a term to be found as written:
a whole identifier, a number, a weekday or a month, or characters that the model does not know.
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

MOST_TOKENS = 16  # of the query, the rarest
ENOUGH_TOKENS = 7  # beyond so many, stop words change nothing
STOP_WEIGHT = 1.0  # added to each token's idf: even "when" says what kind of thing is asked
LENIENCE = 1.5  # distances are raised to this power: a synonym is nearly as good as the word
MISSING = 0.4  # what a term scores where it is absent: as much as a token does in unrelated text
USER = "user"
_CALENDAR = frozenset(terms(" ".join([*WEEKDAYS, *UNAMBIGUOUS_MONTHS])))

COMPARED_A_SEED = 1.6  # among unrelated notes, comparing more changed no result
MOST_COMPARED = 30_000  # stored tokens a recall, which bounds its cost among long texts
WORDS_AT_ONCE = 32_768  # of 64 bits: so many are compared in one step, and stay in the cache

# The more tokens a text has, the better its best one matches by chance.
USUAL_TOKENS = 64
CHANCE_GROWTH = 0.06
# And the less its vector shows of one sentence: the cosine is made up from the late match.
DILUTION = 1.3
SHORTENING = 2.5  # about how many times as long a faded text was, when its vector was made

# Without token bits, a match is a line in the cosine: one if the word is there, one if it is not.
# Fitted to memories that have bits, so that decay neither helps nor harms a memory's rank.
PRESENT = (0.68, 0.22)
ABSENT = (0.2, 0.55)


@dataclass(frozen=True)
class Matches:
    weights: NDArray[np.float32]  # [part], adding up to 1
    best: NDArray[np.float32]  # [part, candidate], at most 1
    tokens: int  # the first so many parts are tokens, and the others terms

    @cached_property
    def overall(self) -> NDArray[np.float32]:
        return self.weights @ self.best

    @cached_property
    def understood(self) -> float:
        """The weight of the parts that are tokens: how far to trust the vectors."""
        return 1 - min(float(self.weights[self.tokens :].sum()), 1)

    @property
    def as_written(self) -> NDArray[np.float32]:
        """The part of `overall` that comes from terms."""
        return self.weights[self.tokens :] @ self.best[self.tokens :]


def surplus(pool: CandidatePool, usual: int) -> NDArray[np.floating]:
    """The share of each text, as it was embedded, that lies beyond so many tokens."""
    written = pool.tokens * np.where(pool.marked[FADED], SHORTENING, 1)
    return np.asarray(1 - usual / np.maximum(written, usual))


def undiluted_cosine(pool: CandidatePool, matches: Matches) -> NDArray[np.floating]:
    """About what the cosine would be of just the sentence that matches."""
    return np.asarray(
        pool.cosine
        + DILUTION * surplus(pool, USUAL_TOKENS) * np.maximum(matches.overall - MISSING, 0)
    )


def worth_comparing(
    pool: CandidatePool, coherence: NDArray[np.floating], depth: int
) -> NDArray[np.intp]:
    """The places of the candidates whose token bits to load, the most promising first.

    In a conversation that is all of them, since a poor match may answer its neighbour.
    """
    order = np.argsort(-pool.cosine - pool.bm25 / max(float(pool.idf.sum()), 1.0))
    wanted = coherence[order] >= FOLLOWS
    wanted[: int(depth * COMPARED_A_SEED)] = True
    order = order[wanted & (pool.tokens[order] <= MOST_COMPARED // 2)]
    return np.asarray(order[pool.tokens[order].cumsum() <= MOST_COMPARED])


class Tokens(NamedTuple):
    """The tokens of a query that are compared, the rarest first."""

    signs: NDArray[np.uint8]  # a row of bits for each
    strong: NDArray[np.uint8]  # a mask for each, of the dimensions that are compared
    weights: list[float]
    terms: list[int]  # the place of each one's term, or -1 for a stop word
    known: set[int]  # the places of the terms that the model has any token for

    @classmethod
    def of(cls, query: Query, idf: Sequence[float]) -> "Tokens":
        words = query.embedding.token_words or [""] * len(query.embedding.token_bits)
        places = {term: place for place, term in enumerate(query.terms)}
        rarity = [*idf, 0.0]  # place -1 is for a word that is no term
        word_terms = {word: [places.get(term, -1) for term in terms(word)] for word in set(words)}
        term_of = [max(word_terms[word], key=rarity.__getitem__, default=-1) for word in words]
        # The pieces of a word share its weight, but not fully: a word in pieces is a rare one.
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
    """For each of these tokens, a mask of the half of the dimensions in which it is largest.

    Comparing signs only there ranks as well as a product with the query's floats.
    """
    if query.token_vectors is None:
        return np.full_like(query.token_bits[rows], 255)
    sizes = np.abs(query.token_vectors[rows])
    middle = sizes.shape[1] // 2
    return np.packbits(sizes >= np.partition(sizes, middle)[:, middle, None], axis=1)


def match(query: Query, tokens: Tokens, pool: CandidatePool, bits: Mapping[int, bytes]) -> Matches:
    """`bits` has the stored token bits of candidates, by their place. Any may be missing."""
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
    """The late match of stretches of one text, each from one share of its length to another.

    Tokens are taken to lie evenly in the text, so neither the tokenizer nor the model has to run.
    """
    if not tokens.weights or not bits:
        return [MISSING] * len(stretches)
    width = tokens.signs.shape[1]
    count = len(bits) // width
    pieces = [bits[int(a * count) * width : math.ceil(b * count) * width] for a, b in stretches]
    best = _compare(tokens, pieces)
    return list((tokens.weights @ best / sum(tokens.weights)).tolist())


def _is_value(term: str) -> bool:
    """Whether the model confuses it with others of its kind: 3 with 4, Monday with Friday."""
    return not term.isalpha() or term in _CALENDAR


def said_by(query: Query, pool: CandidatePool) -> NDArray[np.bool_]:
    """[name, candidate]. Unless a source is called so, "the user" is whoever says "I"."""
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
    """People say "I" and not their name. So in what they said, it matches as well as the rest."""
    said = said_by(query, pool)
    for at in np.flatnonzero(said.any(axis=1)):
        words = query.names[at].split()
        is_name = np.array([term >= 0 and query.terms[term] in words for term in term_of])
        if is_name.any() and not is_name.all():
            rest = shares[~is_name] @ best[~is_name] / shares[~is_name].sum()
            best[is_name] = np.maximum(best[is_name], rest * said[at])


def _predict(cosine: NDArray[np.float32], present: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.where(present, PRESENT[0] + PRESENT[1] * cosine, ABSENT[0] + ABSENT[1] * cosine)


def _compare(query: Tokens, stored: list[bytes]) -> NDArray[np.float32]:
    """[token, text]: the match with that text's nearest token, by a masked Hamming distance."""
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
