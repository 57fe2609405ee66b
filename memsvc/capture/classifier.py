"""Logistic regressions that classify a text: will it still matter later, and what kind is it?

A text that will still matter in a month is called lasting. `bench/statement_weights.py` fits the
weights.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsvc.capture import features
from memsvc.capture.features import Features
from memsvc.v1.record_pb2 import KIND_FACT, KIND_FIX, KIND_RULE, KIND_USER, Kind

Vector = NDArray[np.float32]

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
KINDS = (KIND_RULE, KIND_FACT, KIND_USER, KIND_FIX)  # the outputs of Head.KIND, in order
LEAST_FOR_NOTE = 0.5  # the probability at which a stored text gets a kind

# The identities of the embedders whose vectors the weights fit. All are all-MiniLM-L6-v2.
FITTED_EMBEDDERS = (
    "09df3877a456ad741db3263df014547b-mean",  # the default: Xenova's, quantized
    "0e15a93f6dce2e17ad5659af408029d9-mean",  # Xenova's, as floats
    "bd8a7d6eb34dbe4a123378ab8d107b75-mean",  # sentence-transformers' own
)


class Head(StrEnum):
    """The classifier's heads. Each is one regression, and answers one question about a text."""

    LASTING = "lasting"  # will a person's sentence matter in a month?
    NOTE = "note"  # will a text given to Store matter in a month?
    PROBLEM = "problem"  # does a person's turn describe a problem, so that a fix may follow?
    FIX = "fix"  # does an assistant's sentence give a cause or a remedy?
    FORGET = "forget"  # does a person's sentence ask to forget, or not to remember?
    CORRECTION = "correction"  # does a person's turn reject the assistant's?
    KIND = "kind"  # of what kind is a lasting text?
    INTENT = "intent"  # what does a prompt need from memory?


class Label(NamedTuple):
    """The kind of a lasting text, and how sure the classifier is that the text lasts."""

    kind: Kind
    confidence: int  # in percent: from 1 to 99, or 100 if a caller gave the kind


class _Regression(NamedTuple):
    """The weights of one regression. Each array has a column for each output."""

    words: Vector  # a row for each entry of the vocabulary
    vector: Vector  # a row for each dimension of the embedder; none if it reads words alone
    bias: Vector


class Classifier:
    """Classifies texts by their words and their embeddings.

    The weights for embeddings fit only all-MiniLM-L6-v2. With any other embedder, it uses the words
    alone.
    """

    def __init__(
        self, embedder_identity: str, embed: Callable[[Sequence[str]], Sequence[Vector]]
    ) -> None:
        self._embed = embed
        self._has_vectors = embedder_identity in FITTED_EMBEDDERS

    def label_of_note(self, text: str) -> Label | None:
        """Return the label of a text given to Store, or `None` if the text is not lasting."""
        return self.labels(Head.NOTE, [features.of_note(text)], LEAST_FOR_NOTE)[0]

    def labels(self, head: Head, texts: Sequence[Features], least: float) -> list[Label | None]:
        """Return each text's label, or `None` where the head's probability is under `least`."""
        labels: list[Label | None] = []
        for text in self._inputs(texts):
            probability = _probability(head, text)
            if probability < least:
                labels.append(None)
                continue
            kind = KIND_FIX if head == Head.FIX else KINDS[_logits(Head.KIND, text).argmax()]
            labels.append(Label(kind, min(max(round(100 * probability), 1), 99)))
        return labels

    def probabilities(self, head: Head, texts: Sequence[Features]) -> list[float]:
        """For each text, the probability that the answer to the head's question is yes."""
        return [_probability(head, text) for text in self._inputs(texts)]

    def _inputs(self, texts: Sequence[Features]) -> Iterator["_Input"]:
        if not (self._has_vectors and texts):
            return map(_input, texts)
        return map(_input, texts, self._embed([text.text for text in texts]))


def estimates(head: Head, texts: Sequence[Features]) -> list[float]:
    """Return each text's probability of a yes, from its words alone, without an embedder."""
    return [_probability(head, _input(text)) for text in texts]


def likeliest(head: Head, text: Features) -> int:
    """Return the index of the head's most probable output for a text, from its words alone."""
    return int(_logits(head, _input(text)).argmax())


def chance_of_rule(text: str) -> float:
    """Return the probability that a text's kind is `rule`, from its words alone."""
    logits = _logits(Head.KIND, _input(features.of_note(text)))
    odds = np.exp(logits - logits.max())
    return float(odds[KINDS.index(KIND_RULE)] / odds.sum())


class _Input(NamedTuple):
    rows: NDArray[np.intp]
    values: Vector
    vector: Vector | None
    prior: float


def _input(text: Features, vector: Vector | None = None) -> _Input:
    return _Input(*encode(text, _vocabulary()), vector, text.prior)


def encode(text: Features, vocabulary: Mapping[str, int]) -> tuple[NDArray[np.intp], Vector]:
    """Return the features as a sparse vector: their indexes in the vocabulary, and their values."""
    rows: list[int] = []
    values: list[float] = []
    for names, length in (
        (text.words, len(text.words)),
        (text.context, 4 * len(text.context)),  # half the weight of the text's own words
        (text.marks, 16),
    ):
        known = [vocabulary[name] for name in names if name in vocabulary]
        if known:
            rows += known
            values += [length**-0.5] * len(known)
    return np.array(rows, np.intp), np.array(values, np.float32)


def _probability(head: Head, text: _Input) -> float:
    log_odds = float(_logits(head, text)[0]) + text.prior
    return (1 + math.tanh(log_odds / 2)) / 2  # the logistic function, which cannot overflow


def _logits(head: Head, text: _Input) -> Vector:
    regression = _regression(head, has_vectors=text.vector is not None)
    logits: Vector = text.values @ regression.words[text.rows] + regression.bias
    if text.vector is None:
        return logits
    return logits + text.vector @ regression.vector


def array_name(head: Head, has_vectors: bool, part: str) -> str:
    """The name in the weights file of one part of a regression."""
    return f"{head}.{'minilm' if has_vectors else 'plain'}.{part}"


@cache
def _vocabulary() -> dict[str, int]:
    with np.load(WEIGHTS_FILE) as arrays:
        names = arrays["vocabulary"].tobytes().decode().split("\n")
    return {name: row for row, name in enumerate(names)}


@cache
def _regression(head: Head, *, has_vectors: bool) -> _Regression:
    with np.load(WEIGHTS_FILE) as arrays:
        parts = (arrays[array_name(head, has_vectors, part)] for part in _Regression._fields)
        return _Regression(*(part.astype(np.float32) for part in parts))
