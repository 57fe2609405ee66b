"""The default summarizer: it keeps, word for word, the sentences most likely to state a fact."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memsvc.patterns.conversation import SUMMARY_HEADING, Message, at_least
from memsvc.patterns.sentences import sentence_spans
from memsvc.patterns.words import words

SUMMARY_CHARS = 1200  # about 300 tokens, or fifteen sentences
SHORTEST_SUMMARY = 100
LONGEST_LINE = 300  # longer sentences are split, so that a log dump cannot fill the summary
ROLE_CHARS = 24

# Weighted signs that a sentence states a fact: a digit, a code, a name, the first person, a
# keyword. The last two weigh most, since what people say of themselves cannot be looked up again.
_SIGNS = (
    (1.5, re.compile(r"\d")),
    (1.0, re.compile(r"[A-Za-z]-?\d|\d-?[A-Za-z]{2}|\w[_@/]\w|\w\.[a-z]{2}|[A-Z]{3}")),
    (1.0, re.compile(r"[\w,] [A-Z][a-z]")),
    (2.0, re.compile(r"(?i)\b(?:my|our|(?:i|we)(?:['’](?:m|re|ve)| (?:am|are|have|live|work)))\b")),
    (
        2.5,
        re.compile(
            r"(?i)\b(?:remember|important|note that|for the record|never|always|must|cannot"
            r"|can['’]t|do not|don['’]t|prefer|allerg\w+|deadline|decided|agreed|actually"
            r"|correction|instead|no longer)\b"
        ),
    ),
)
QUESTION = 0.3  # the factor for a question, which seldom states a fact
NOT_THE_USER = 0.6  # the factor for other roles: a model or a tool can repeat itself
FEW_WORDS = 4  # a sentence of this many words has half its score: "Thanks, Maria" loses

_NUMBER = re.compile(r"\d+")
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|[DMS][rst]|Mrs)\.$")


class _Line(NamedTuple):
    role: str
    sentence: str

    def __str__(self) -> str:
        return f"{self.role}: {self.sentence}"


@dataclass(frozen=True)
class ExtractiveSummarizer:
    """A summarizer that picks sentences, up to `max_chars`, and returns them in their original
    order.

    Each is a line such as `user: My locker is 4471.` It invents nothing and calls no model. It
    cannot join facts that span sentences, nor see that one corrects another, and most of its signs
    of a fact are English.
    """

    max_chars: int = SUMMARY_CHARS

    def __post_init__(self) -> None:
        at_least(SHORTEST_SUMMARY, "max_chars", self.max_chars)

    def __call__(self, messages: list[Message]) -> str:
        width = min(LONGEST_LINE, self.max_chars)
        said = [line for message in messages for line in _lines(message, width)]
        lines = list(dict.fromkeys(reversed(said)))  # newest first, which settles ties
        # Treat all numbers as one word, or log lines that differ only in numbers would all seem
        # rare.
        vocabulary = {line: set(words(_NUMBER.sub("0", line.sentence))) for line in lines}
        frequency = Counter(word for line in said for word in vocabulary[line])

        def worth(line: _Line) -> float:
            own = vocabulary[line]
            rarity = math.fsum(1 / frequency[word] for word in own) / (len(own) + FEW_WORDS)
            return _likeness_to_fact(line) * rarity

        kept = set()
        room = self.max_chars + 1  # the last line needs no line break
        for line in sorted(lines, key=worth, reverse=True):
            if len(str(line)) < room:
                kept.add(line)
                room -= len(str(line)) + 1
        return "\n".join(str(line) for line in reversed(lines) if line in kept)


def _likeness_to_fact(line: _Line) -> float:
    score = 1 + sum(weight for weight, sign in _SIGNS if sign.search(line.sentence))
    if line.sentence.endswith(("?", "？")):
        score *= QUESTION
    return score if line.role == "user" else score * NOT_THE_USER


def _lines(message: Message, width: int) -> Iterator[_Line]:
    """Yield a message's sentences, each with its role, so that no text can pose as another
    speaker."""
    content = message.content.removeprefix(SUMMARY_HEADING) if message.summary else message.content
    for text in content.splitlines():
        role = message.role
        if message.summary and ": " in text[: ROLE_CHARS + 2]:
            role, text = text.split(": ", 1)
        role = " ".join(role.split())[:ROLE_CHARS]
        for sentence in _sentences(" ".join(text.split())):
            for piece in _pieces(sentence, width - len(role) - 2):
                yield _Line(role, piece)


def _sentences(line: str) -> Iterator[str]:
    """Split a line into sentences, but not after a title or an initial, as in "Dr. Okafor"."""
    start = 0
    for last, end in sentence_spans(line):
        if end == len(line) or not _ABBREVIATION.search(line, last, end):
            yield line[start:end].strip()
            start = end


def _pieces(sentence: str, width: int) -> Iterator[str]:
    """Yield a sentence in pieces of at most `width` characters, with an ellipsis at each cut."""
    start, lead = 0, ""
    while len(lead) + len(sentence) - start > width:
        end = start + width - 2
        space = sentence.rfind(" ", start + 1, end)
        yield f"{lead}{sentence[start : end if space < 0 else space]}…"
        start, lead = end if space < 0 else space + 1, "…"
    if sentence[start:]:
        yield lead + sentence[start:]
