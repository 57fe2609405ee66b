"""Classifies a question: does it need many memories, and does it ask what the assistant said?

Each classifier is a ridge regression on the embeddings of a few example questions. It is fitted at
first use, so it works with any embedder.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memsvc.models.embedding import Embedding

Vector = NDArray[np.float32]

RIDGE = 1.0
NARROW, BROAD = -0.125, 0.375  # breadth rises from 0 to 1 between these outputs of the regression
QUOTING = 0.1  # above this output, a question asks for the assistant's words
# This share of the question's vector is subtracted from a phrase's, to remove the topic and leave
# the grammar.
TOPIC = 0.5

# In each pair, the first question needs many memories and the second needs only one.
_BROAD_AND_NARROW = (
    ("Which museums have I been to?", "Which museum did I go to on Friday?"),
    ("What instruments does Ana play?", "What instrument does Ana play?"),
    ("How many times have we moved the launch?", "When did we move the launch?"),
    ("List all the bugs that I reported.", "Show the bug that I reported."),
    ("Summarize how the garden has developed over time.", "Tell me how big the garden is."),
    ("In what order did I bring up the repairs?", "Why did I bring up the repair?"),
    ("How much have I spent on gifts in total?", "How much did the gift cost?"),
    ("What are Omar's pastimes?", "What is Omar's job?"),
    ("Give me an overview of the loan so far.", "Can you help me apply for the loan?"),
    ("How many different doctors has she seen?", "How many days is it until she sees the doctor?"),
    ("What kinds of tea has he tried?", "Where did he buy the tea?"),
    ("Walk me through the history of our database.", "How should I change our database?"),
)
# In each pair the first asks what the assistant said before, and the second only addresses it.
_QUOTING_AND_ADDRESSING = (
    ("What did you suggest for the leak?", "What would you do about the leak?"),
    ("Which book did you recommend?", "Which book do you recommend?"),
    ("Remind me of the recipe you gave me.", "Can you give me a recipe?"),
    ("What was your advice on my contract?", "What is your view of my contract?"),
    ("How did you fix the build?", "What did I tell you about the build?"),
    ("You mentioned a hotel, what was it called?", "I mentioned a hotel, do you remember it?"),
    ("What steps have you told me to take?", "Could you tell me what steps I took?"),
    ("What did the assistant explain about taxes?", "What do you know about my taxes?"),
    ("Can I see the options that you listed?", "Can you list the options that I mentioned?"),
    ("How did you describe the route?", "Can you summarize how the trip went?"),
    ("Last time you wrote a toast for me.", "Will you remind me how my toast began?"),
    ("Why did you say that it was risky?", "Can you recall in what order we discussed the risks?"),
)
_ADDRESS = ("you", "your", "u", "ur", "assistant")


class Intents:
    """The two classifiers of questions, for one embedder. Thread-safe."""

    def __init__(self, embed: Callable[[str], Embedding]) -> None:
        self._embed = embed

    def breadth(self, question: Embedding) -> float:
        """Return how broad a question is: 0 for one fact, 1 for a list, count, summary or order."""
        return float(np.interp(self._breadth(_whole(question)), (NARROW, BROAD), (0, 1)))

    def quotes_assistant(self, question: Embedding) -> bool:
        """Whether a question asks what the assistant said, judged by the words around "you"."""
        return any(self._quoting(each) > QUOTING for each in _addresses(question))

    @cached_property
    def _breadth(self) -> Callable[[Vector], float]:
        return _fitted([_whole(self._embed(text)) for pair in _BROAD_AND_NARROW for text in pair])

    @cached_property
    def _quoting(self) -> Callable[[Vector], float]:
        examples = (self._embed(text) for pair in _QUOTING_AND_ADDRESSING for text in pair)
        return _fitted([_addresses(each)[0] for each in examples])


def _whole(question: Embedding) -> Vector:
    return np.asarray(question.vectors[0])


def _addresses(question: Embedding) -> list[Vector]:
    """Return a phrase vector for each "you" or "assistant" in the question.

    The phrase is that token and the one on either side, such as "did you suggest".
    """
    tokens = question.token_vectors
    if tokens is None:
        return []
    places = [at for at, word in enumerate(question.token_words) if word.lower() in _ADDRESS]
    phrases = (_unit(tokens[max(at - 1, 0) : at + 2].sum(axis=0)) for at in places)
    return [_unit(each - TOPIC * _whole(question)) for each in phrases]


def _unit(vector: Vector) -> Vector:
    return np.asarray(vector / np.linalg.norm(vector))


def _fitted(examples: Sequence[Vector]) -> Callable[[Vector], float]:
    """Fit a ridge regression to examples whose targets alternate: 1, -1, 1, -1 and so on."""
    mean = np.mean(examples, axis=0)
    centred, targets = np.array(examples) - mean, np.resize([1.0, -1.0], len(examples))
    weights = (
        np.linalg.solve(centred @ centred.T + RIDGE * np.eye(len(examples)), targets) @ centred
    )
    return lambda vector: float((vector - mean) @ weights)
