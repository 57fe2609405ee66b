"""Describes a recall's candidates as a whole: are they notes, code or conversation?

That description, the `Scene`, chooses the weights of the signals. Callers do not declare what is a
conversation. It is measured as coherence: how alike the consecutive writes of a session are.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from memsvc.index import products
from memsvc.index.search import CandidatePool
from memsvc.ranking.intent import Intents
from memsvc.ranking.query import ASSISTANTS, CODE, EXCERPT, Query

# A session is fully coherent if its neighbouring writes are this much more alike than other
# candidates. In a conversation the figure is about 0.2, and in a batch of unrelated facts 0.
COHERENT = 0.07
DOUBT = 10  # a session's coherence is smoothed with this many pairs of average likeness
LEAST_VARIANCE = 0.01  # a smaller variance is rounding error, as among copies of one text

FOLLOWS = 0.5  # from this coherence on, a session counts as a conversation
ASSISTED = 0.2  # from this share of assistant turns, a conversation counts fully as `ASSISTANT`


class Genre(StrEnum):
    """A kind of content that has its own weights for the ranking signals."""

    ANY = "any"
    NOTES = "notes"  # texts that stand alone
    CODE = "code"  # notes that contain code
    TALK = "talk"  # the turns of a conversation
    PEOPLE = "people"  # a conversation between people
    ASSISTANT = "assistant"  # a conversation with an assistant
    SURVEY = "survey"  # a conversation, if the query wants a list, count, summary or order


@dataclass(frozen=True)
class Scene:
    """What the candidates of one recall are like, and whose words the query asks for."""

    coherence: NDArray[np.floating]  # of each candidate's session
    genres: dict[Genre, float]  # how much each genre applies, from 0 to 1
    mean: NDArray[np.float32]  # of the candidates' vectors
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
        """Return the direction in which the query's vector differs from the candidates' mean."""
        return np.asarray(_directions(query.embedding.vectors[:1] - self.mean)[0])


def _directions(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scale the rows to unit length, in place. A row that is nearly zero stays short."""
    squares = np.maximum(np.einsum("ij,ij->i", rows, rows), LEAST_VARIANCE)
    rows *= 1 / np.sqrt(squares)[:, None]
    return rows


def _coherence(pool: CandidatePool, mean: NDArray[np.float32]) -> NDArray[np.floating]:
    """Return the coherence of each candidate's session: 0 for unrelated facts, 1 for a dialogue."""
    places, sides = (pool.around[:, 2:] >= 0).nonzero()
    if not len(places):
        return np.zeros(len(pool.ids), np.float32)
    # Correlate each write with the next two: the dot product of their mean-centred vectors, divided
    # by the variance.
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
