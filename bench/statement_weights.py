"""Fits the weights of `capture/classifier.py` to `testkit/data/statements/`, and writes them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from threadpoolctl import threadpool_limits

from memsvc.capture import features
from memsvc.capture.classifier import (
    FITTED_EMBEDDERS,
    KINDS,
    WEIGHTS_FILE,
    Head,
    array_name,
    encode,
)
from memsvc.capture.features import Features
from memsvc.capture.own_words import own_spans
from memsvc.config import Settings
from memsvc.models.embedder import load_embedder
from memsvc.v1.record_pb2 import Kind
from testkit.labelled_talk import labelled_talk

LEAST_TEXTS = 2  # that have a feature, for it to get a weight
INVERSE_RIDGE = 10.0
VECTOR_SCALE = 0.7  # of the vector beside the words: the lower, the more its weights are shrunk
FOLDS = 5
STEP = 1 / 32  # the weights of words are rounded to this, so that the file compresses


class Example(NamedTuple):
    text: Features
    answer: int
    conversation: int


def examples() -> Iterator[tuple[Head, Example]]:
    for each in labelled_talk():
        turn, conversation = each.turn, each.conversation
        if each.is_note:
            spans, texts = [(0, len(turn.text))], [features.of_note(turn.text)]
        else:
            spans = own_spans(turn)
            sentences = [turn.text[start:end] for start, end in spans]
            texts = features.of_sentences(sentences, turn, each.before)
        for span, text in zip(spans, texts, strict=True):
            kind = each.kind_at(span)
            lasts = int(kind is not None)
            yield Head.NOTE, Example(features.of_note(text.text), lasts, conversation)
            if turn.is_assistant:
                yield Head.FIX, Example(text, lasts, conversation)
            elif not each.is_note:
                yield Head.LASTING, Example(text, lasts, conversation)
            if kind:
                answer = KINDS.index(Kind.Value(f"KIND_{kind.upper()}"))
                yield Head.KIND, Example(features.of_note(text.text), answer, conversation)
        if each.before and each.before.is_assistant and not turn.is_assistant:
            reply = features.of_reply(turn)
            yield Head.CORRECTION, Example(reply, int(each.is_correction), conversation)


def vocabulary_of(texts: Sequence[Features]) -> dict[str, int]:
    distinct = {(name, t.text) for t in texts for name in (*t.words, *t.context, *t.marks)}
    counts = Counter(name for name, _ in distinct)
    names = sorted(name for name, count in counts.items() if count >= LEAST_TEXTS)
    return {name: row for row, name in enumerate(names)}


def matrix(texts: Sequence[Features], vocabulary: Mapping[str, int]) -> Any:
    rows, values = zip(*(encode(text, vocabulary) for text in texts), strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    parts = np.concatenate(values).astype(float), np.concatenate(rows), starts
    return sparse.csr_matrix(parts, shape=(len(texts), len(vocabulary)))


def fit(inputs: Any, taught: Sequence[Example]) -> tuple[Any, Any, str]:
    """The weights, the bias, and how well they do on conversations that were left out.

    The probabilities of yes or no are calibrated on those, by Platt's method.
    """
    _, answers, conversations = zip(*taught, strict=True)
    model = LogisticRegression(C=INVERSE_RIDGE, max_iter=1000)
    folds = GroupKFold(FOLDS)
    logits = cross_val_predict(
        model, inputs, answers, groups=conversations, cv=folds, method="decision_function"
    )
    model.fit(inputs, answers)
    weights, bias = model.coef_.T, model.intercept_
    if logits.ndim > 1:
        return weights, bias, f"accuracy {np.mean(logits.argmax(axis=1) == answers):.3f}"
    platt = LogisticRegression(C=100).fit(logits[:, None], answers)
    slope = platt.coef_[0, 0]
    score = f"average precision {average_precision_score(answers, logits):.3f}"
    return slope * weights, slope * bias + platt.intercept_, score


def train(taught: Sequence[tuple[Head, Example]], vectors: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays of the weights file."""
    vocabulary = vocabulary_of([example.text for _, example in taught])
    arrays = {"vocabulary": np.frombuffer("\n".join(vocabulary).encode(), np.uint8)}
    for head in Head:
        own = [example for each, example in taught if each == head]
        words = matrix([example.text for example in own], vocabulary)
        embedded = VECTOR_SCALE * np.array([vectors[example.text.text] for example in own])
        for has_vectors, inputs in enumerate((words, sparse.hstack([words, embedded], "csr"))):
            weights, bias, score = fit(inputs, own)
            parts = {
                "words": np.round(weights[: len(vocabulary)] / STEP) * STEP,
                "vector": VECTOR_SCALE * weights[len(vocabulary) :],
                "bias": bias,
            }
            for part, array in parts.items():
                arrays[array_name(head, bool(has_vectors), part)] = array.astype(np.float16)
            reads = "words and vector" if has_vectors else "words alone"
            print(f"{head}, {len(own)} examples, {reads}: {score}", flush=True)
    return arrays


def main() -> None:
    taught = list(examples())
    texts = sorted({example.text.text for _, example in taught})
    with closing(load_embedder(Settings.model_fields["embedder"].default)) as embedder:
        if embedder.identity not in FITTED_EMBEDDERS:
            raise SystemExit(f"the default embedder {embedder.identity} is not in FITTED_EMBEDDERS")
        vectors = {t: e.vectors[0] for t, e in zip(texts, embedder.embed(texts), strict=True)}
    with threadpool_limits(1):  # so that sums add up in one order
        np.savez_compressed(WEIGHTS_FILE, **train(taught, vectors))


if __name__ == "__main__":
    main()
