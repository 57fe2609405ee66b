"""Fits the weights of `capture/classifier.py` to `testkit/data/statements/`, and writes them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GroupKFold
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
from memsvc.capture.forgetting import features_of
from memsvc.capture.intents import Intent
from memsvc.capture.own_words import own_spans
from memsvc.config import Settings
from memsvc.models.embedder import load_embedder
from memsvc.patterns.sentences import sentences
from memsvc.text.cues import is_question
from memsvc.v1.record_pb2 import KIND_RULE, KIND_USER, Kind
from testkit.labelled_talk import forgetting, labelled_prompts, labelled_talk

LEAST_TEXTS = 2  # that have a feature, for it to get a weight
INVERSE_RIDGE = 5.0
# Of the vector beside the words: the lower, the more its weights are shrunk. It tells mostly the
# topic, which says much of a text's kind and little of whether it lasts.
VECTOR_SCALE = 0.3
VECTOR_SCALE_FOR_KIND = 0.7
# A briefing gives rules and the user before facts, so to miss one of those kinds costs more.
KIND_WEIGHTS = {KINDS.index(KIND_RULE): 3, KINDS.index(KIND_USER): 2}
CLASS_WEIGHTS = {Head.KIND: KIND_WEIGHTS, Head.INTENT: "balanced"}
LEAST_SCALE = 0.5  # of a word that tells nothing by itself
FOLDS = 5
STEP = 1 / 32  # the weights of words are rounded to this, so that the file compresses

_ASKS = re.compile(r"(?:wh\w+|how|did|does|is|was|remind)\b", re.I)
_REQUEST = re.compile(r"\b(?:can|could|would|will) you\b", re.I)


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
            own = [turn.text[start:end] for start, end in spans]
            texts = features.of_sentences(own, turn, each.before)
        for span, text in zip(spans, texts, strict=True):
            kind = each.kind_at(span)
            lasts = int(kind is not None)
            if lasts or features.TO_PERSON not in text.marks:  # in a note, "never…" is no platitude
                yield Head.NOTE, Example(features.of_note(text.text), lasts, conversation)
            if turn.is_assistant:
                yield Head.FIX, Example(text, lasts, conversation)
            else:
                yield Head.LASTING, Example(text, lasts, conversation)
            if kind:
                answer = KINDS.index(Kind.Value(f"KIND_{kind.upper()}"))
                yield Head.KIND, Example(text._replace(context=[]), answer, conversation)
        if not (each.is_note or turn.is_assistant or turn.is_named or _may_ask(turn.text)):
            task = list(Intent).index(Intent.TASK)
            yield Head.INTENT, Example(features.of_prompt(turn.text), task, conversation)
        if each.before and turn.is_assistant:
            asked = features.of_note(each.before.text)
            yield Head.PROBLEM, Example(asked, int(bool(each.kinds)), conversation)
        if each.before and each.before.is_assistant and not turn.is_assistant:
            reply = features.of_reply(turn, each.before)
            yield Head.CORRECTION, Example(reply, int(each.is_correction), conversation)
    for at, (intent, prompt) in enumerate(labelled_prompts()):
        answer = list(Intent).index(Intent(intent))
        yield Head.INTENT, Example(features.of_prompt(prompt), answer, at)


def _may_ask(prompt: str) -> bool:
    """Whether a turn's intent is unknown. The others are tasks, longer than most labelled ones."""
    said = sentences(prompt)
    asked = (each for each in said if is_question(each) or _ASKS.match(each))
    return len(said) == 1 or not all(map(_REQUEST.search, asked))


def forgetting_examples() -> Iterator[tuple[Head, Example]]:
    """The talk's own requests are left out, since it does not mark which sentence asks."""
    talk = (each.turn for each in labelled_talk() if not (each.is_note or each.asks_to_forget))
    said = [t.text[start:end] for t in talk if not t.is_assistant for start, end in own_spans(t)]
    answers = dict.fromkeys([*said, *forgetting("others")], 0)
    answers |= dict.fromkeys(forgetting("requests"), 1)
    for at, (sentence, answer) in enumerate(answers.items()):
        if text := features_of(sentence):
            yield Head.FORGET, Example(text, answer, at)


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


def telling(words: Any, answers: Any) -> Any:
    """A scale for each feature: the more it tells by itself, the less its weight is shrunk.

    It is the log-count ratio of Wang and Manning's NBSVM, for the answer that it tells most of.
    """
    ratios = []
    for answer in np.unique(answers):
        inside, outside = (
            1 + words[rows].getnnz(axis=0) for rows in (answers == answer, answers != answer)
        )
        ratios.append(np.abs(np.log(inside / inside.sum() * outside.sum() / outside)))
    return LEAST_SCALE + np.max(ratios, axis=0)


def regression(head: Head, words: Any, vectors: Any, answers: Any) -> tuple[Any, Any]:
    """The weights, with the words' rows before the vector's, and the bias."""
    scale = VECTOR_SCALE_FOR_KIND if head == Head.KIND else VECTOR_SCALE
    scales = np.concatenate([telling(words, answers), np.full(vectors.shape[1], scale)])
    inputs = sparse.hstack([words, vectors], "csr") @ sparse.diags(scales)
    model = LogisticRegression(C=INVERSE_RIDGE, class_weight=CLASS_WEIGHTS.get(head), max_iter=1000)
    model.fit(inputs, answers)
    return scales[:, None] * model.coef_.T, model.intercept_


def fit(head: Head, words: Any, vectors: Any, taught: Sequence[Example]) -> tuple[Any, Any, str]:
    """The weights, the bias, and how well they do on conversations that were left out.

    The probabilities of yes or no are calibrated on those, by Platt's method.
    """
    answers = np.array([example.answer for example in taught])
    conversations = [example.conversation for example in taught]
    weights, bias = regression(head, words, vectors, answers)
    inputs = sparse.hstack([words, vectors], "csr")
    logits = np.zeros((len(answers), len(bias)))
    for kept, left_out in GroupKFold(FOLDS).split(answers, groups=conversations):
        their_weights, their_bias = regression(head, words[kept], vectors[kept], answers[kept])
        logits[left_out] = inputs[left_out] @ their_weights + their_bias
    if len(bias) > 1:
        return weights, bias, f"accuracy {np.mean(logits.argmax(axis=1) == answers):.3f}"
    platt = LogisticRegression(C=100).fit(logits, answers)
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
        embedded = sparse.csr_matrix([vectors[example.text.text] for example in own])
        for has_vectors in (False, True):
            weights, bias, score = fit(
                head, words, embedded if has_vectors else embedded[:, :0], own
            )
            parts = {
                "words": np.round(weights[: len(vocabulary)] / STEP) * STEP,
                "vector": weights[len(vocabulary) :],
                "bias": bias,
            }
            for part, array in parts.items():
                arrays[array_name(head, has_vectors, part)] = array.astype(np.float16)
            reads = "words and vector" if has_vectors else "words alone"
            print(f"{head}, {len(own)} examples, {reads}: {score}", flush=True)
    return arrays


def main() -> None:
    taught = [*examples(), *forgetting_examples()]
    texts = sorted({example.text.text for _, example in taught})
    with closing(load_embedder(Settings.model_fields["embedder"].default)) as embedder:
        if embedder.identity not in FITTED_EMBEDDERS:
            raise SystemExit(f"the default embedder {embedder.identity} is not in FITTED_EMBEDDERS")
        vectors = {t: e.vectors[0] for t, e in zip(texts, embedder.embed(texts), strict=True)}
    with threadpool_limits(1):  # so that sums add up in one order
        np.savez_compressed(WEIGHTS_FILE, **train(taught, vectors))


if __name__ == "__main__":
    main()
