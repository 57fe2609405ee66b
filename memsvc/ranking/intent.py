"""What a question is after: many memories or one, and the assistant's words or the user's.

Each is a ridge regression over the embedder's vectors of a few examples. It is fitted when it is
first needed, so it serves any embedder.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memsvc.models.embedding import Embedding

Vector = NDArray[np.float32]

RIDGE = 1.0
NARROW, BROAD = -0.125, 0.375  # outputs of the regression, between which breadth rises from 0 to 1
QUOTING = 0.1  # the output from which a question asks for the assistant's words
TOPIC = 0.5  # so much of the question's vector is taken from a phrase's, to leave its grammar

# In each pair the first asks for many memories, and the second for one on the same topic.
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
    """Thread-safe."""

    def __init__(self, embed: Callable[[str], Embedding]) -> None:
        self._embed = embed

    def breadth(self, question: Embedding) -> float:
        """From 0 if it asks for one fact, to 1 for a list, a count, a summary or an order."""
        return float(np.interp(self._breadth(_whole(question)), (NARROW, BROAD), (0, 1)))

    def quotes_assistant(self, question: Embedding) -> bool:
        """Whether it asks what the assistant said. The phrase around "you" shows that."""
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
    """A vector for each word that stands for the assistant, with the token on either side."""
    tokens = question.token_vectors
    if tokens is None:
        return []
    places = [at for at, word in enumerate(question.token_words) if word.lower() in _ADDRESS]
    phrases = (_unit(tokens[max(at - 1, 0) : at + 2].sum(axis=0)) for at in places)
    return [_unit(each - TOPIC * _whole(question)) for each in phrases]


def _unit(vector: Vector) -> Vector:
    return np.asarray(vector / np.linalg.norm(vector))


def _fitted(examples: Sequence[Vector]) -> Callable[[Vector], float]:
    """A linear function that is near 1 for the examples at even places, and -1 for the others."""
    mean = np.mean(examples, axis=0)
    centred, targets = np.array(examples) - mean, np.resize([1.0, -1.0], len(examples))
    weights = (
        np.linalg.solve(centred @ centred.T + RIDGE * np.eye(len(examples)), targets) @ centred
    )
    return lambda vector: float((vector - mean) @ weights)
