"""What the classifier reads of a text: its words, and marks of its shape and place."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from memsvc.capture.turns import Turn, question_answered
from memsvc.text.cues import is_question

LONGEST_READ = 400  # characters of a text whose words count; it bounds the cost
STEM = 5  # letters: a longer word also counts as its start

_TOKEN = re.compile(r"\w+|[?!:;,`\"@/(=%]")
_APOSTROPHE = re.compile(r"['’]")
_NUMBER = re.compile(r"\d+")


class Features(NamedTuple):
    """The input of a regression."""

    text: str  # what is embedded
    words: list[str]  # a long text has many, so together they have unit length
    context: list[str]  # the words around it, scaled in the same way
    marks: list[str]  # each counts as 1


def of_note(text: str) -> Features:
    """The features of a text that stands alone."""
    return Features(text, _words(text), [], _shape(text))


def of_sentences(sentences: Sequence[str], turn: Turn, before: Turn | None) -> list[Features]:
    """The features of each of these sentences, which are the turn's own."""
    if turn.is_assistant:
        context = _tagged("asked", before.text if before else "")
    else:
        context = _tagged("asked", question_answered(turn, before))
    features = []
    for at, sentence in enumerate(sentences):
        place = [f"at {min(at, 2)}", f"before {min(len(sentences) - at - 1, 2)}"]
        around = context if at == 0 or turn.is_assistant else []
        features.append(Features(sentence, _words(sentence), around, _shape(sentence) + place))
    return features


def of_reply(turn: Turn) -> Features:
    """The features of a person's turn as a whole. A correction shows in how it opens."""
    text = turn.text[:LONGEST_READ]
    opening = " ".join(_tokens(text)[:6])
    return Features(text, _words(text), _tagged("opens", opening), _shape(text))


def _tokens(text: str) -> list[str]:
    plain = _APOSTROPHE.sub("", text[:LONGEST_READ].lower())
    return _TOKEN.findall(_NUMBER.sub("0", plain))


def _words(text: str) -> list[str]:
    """Its words, their stems and the pairs of neighbours, each once."""
    tokens = _tokens(text)
    stems = [f"{token[:STEM]}-" for token in tokens if len(token) >= STEM]
    pairs = [f"{first} {second}" for first, second in pairwise(["^", *tokens, "$"])]
    return list(dict.fromkeys([*tokens, *stems, *pairs]))


def _tagged(tag: str, text: str) -> list[str]:
    return [f"<{tag}>{token}" for token in dict.fromkeys(_tokens(text))]


def _shape(text: str) -> list[str]:
    length = text.count(" ", 0, LONGEST_READ) + 1
    marks = [f"over {words} words" for words in (2, 4, 7, 12, 24) if length > words]
    if is_question(text):
        marks.append("is a question")
    return marks
