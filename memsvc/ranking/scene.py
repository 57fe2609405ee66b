"""The scene of a recall: what kind of memories its candidates are, and what it wants of them."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from memsvc.index import products
from memsvc.index.search import CandidatePool
from memsvc.ranking.intent import Intents
from memsvc.ranking.query import ASSISTANTS, CODE, EXCERPT, Query

# Neighbours in a conversation are about 0.2 more alike than other candidates; in a batch of
# unrelated facts, no more at all.
COHERENT = 0.07
DOUBT = 10  # with fewer pairs of neighbours than this, a session is mostly judged by the others
LEAST_VARIANCE = 0.01  # among copies of one text, the rest is rounding

FOLLOWS = 0.5  # the coherence of a conversation, at least
ASSISTED = 0.2  # with this share of an assistant's turns, a conversation is wholly one with it


class Genre(StrEnum):
    """A kind of memories that is ranked by weights of its own."""

    ANY = "any"
    NOTES = "notes"  # texts that stand alone
    CODE = "code"  # those notes that are code
    TALK = "talk"  # the turns of a conversation
    PEOPLE = "people"  # that talk which is between people
    ASSISTANT = "assistant"  # that talk which is with an assistant
    SURVEY = "survey"  # that talk of which the query wants a list, a count, a summary or an order


@dataclass(frozen=True)
class Scene:
    coherence: NDArray[np.floating]  # of each candidate's session
    genres: dict[Genre, float]  # how far the candidates are of each, from 0 to 1
    mean: NDArray[np.float32]  # of their vectors
    contrasts: NDArray[np.float32]  # the direction in which each vector differs from `mean`
    quotes_assistant: bool

    @classmethod
    def of(cls, query: Query, pool: CandidatePool, intents: Intents) -> "Scene":
        mean = np.full(len(pool.ids), 1 / len(pool.ids), np.float32) @ pool.vectors
        coherence = _coherence(pool, mean)
        is_counted = ~pool.marked[EXCERPT]  # statements only repeat their turns
        columns = coherence, pool.marked[CODE], pool.marked[ASSISTANTS]
        talk, code, assistants = (
            np.array(columns) @ is_counted / max(is_counted.sum(), 1)
        ).tolist()
        assisted = min(assistants / ASSISTED, 1)
        genres = {
            Genre.ANY: 1.0,
            Genre.NOTES: 1 - talk,
            Genre.CODE: (1 - talk) * code,
            Genre.TALK: talk,
            Genre.PEOPLE: talk * (1 - assisted),
            Genre.ASSISTANT: talk * assisted,
            Genre.SURVEY: talk * intents.breadth(query.embedding) if talk >= FOLLOWS else 0.0,
        }
        return cls(
            coherence,
            genres,
            mean,
            _directions(pool.vectors - mean),
            assistants > 0 and intents.quotes_assistant(query.embedding),
        )

    def contrast_of(self, query: Query) -> NDArray[np.float32]:
        return np.asarray(_directions(query.embedding.vectors[:1] - self.mean)[0])


def _directions(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scale the rows in place to unit length, or less for differences that are mere rounding."""
    squares = np.maximum(np.einsum("ij,ij->i", rows, rows), LEAST_VARIANCE)
    rows *= 1 / np.sqrt(squares)[:, None]
    return rows


def _coherence(pool: CandidatePool, mean: NDArray[np.float32]) -> NDArray[np.floating]:
    """From 0 in a session of unrelated facts to 1 in one whose writes follow from each other."""
    places, sides = (pool.around[:, 2:] >= 0).nonzero()
    if not len(places):
        return np.zeros(len(pool.ids), np.float32)
    # The products of the vectors once their mean is taken away, as a share of their variance.
    following = pool.around[:, 2:]
    along, common = pool.vectors @ mean, float(mean @ mean)
    centred = products.of_partners(pool.vectors, following) - along[:, None] - along[following]
    likeness = (centred[places, sides] + common) / max(1 - common, LEAST_VARIANCE)
    overall = likeness.sum() / (len(likeness) + DOUBT)

    session = np.sort(pool.sessions).searchsorted(pool.sessions)
    sums = np.bincount(session[places], likeness, len(session))
    pairs = np.bincount(session[places], minlength=len(session))
    coherence = ((sums + DOUBT * overall) / (pairs + DOUBT) / COHERENT).clip(0, 1)
    return np.asarray(coherence[session] * (pool.sessions != 0))
