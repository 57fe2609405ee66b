"""What a query says of time: a period, "the latest", and whether it asks for anything else."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from memsvc.models.embedding import Embedding
from memsvc.text.analyzer import terms
from memsvc.text.calendar_words import WEEKDAYS
from memsvc.text.dates import looks_back, named_spans, without_times
from memsvc.text.periods import micros_of, moment_of

Embed = Callable[[str], Embedding]

LATELY = 0.3  # "recent" asks for the newest so much less than "latest" does

# In "what did Ines say?" these words name no subject,
SAYING = frozenset(terms("happen say said tell told mention talk discuss done know anything"))
# and beside a time, as in "remind me what I saved yesterday", nor do these.
_ASKING = SAYING.union(
    terms(
        """remind remember recall recap summarize summary rundown show list give quick please hey
        thanks go went going over up out off save store write wrote written record learn learnt note
        memory entry fact chat conversation session activity thing stuff everything us earlier"""
    )
)
# Other such questions are those that the model finds much like one of these,
_OPEN_QUESTIONS = (
    "what did we talk about?",
    "what happened?",
    "give me a summary of what we did",
    "what did I tell you?",
    "any news or updates?",
    "what were we working on?",
)
# which is this much of the way to 1 from the cosine of a question that has a subject.
_NARROW_QUESTION, OPENNESS = "what did the plumber say?", 0.34

_RESUMING = re.compile(
    r"\b(?:work(?:ed|ing) on|le(?:ave|ft) off|(?:catch|fill) me (?:up|in)|what(?:'s| is) new)\b",
    re.I,
)
_NEWEST = re.compile(r"\b(?:most recent(?:ly)?|newest|last time)\b", re.I)
# These may also be meant as they stand, as in "the last train" and "the latest tag".
_LAST = re.compile(
    r"\b(?:latest|last(?= \w)(?! (?:names?|for|long\w*|until|(?:\w+ )?of)\b))\b", re.I
)
_LATELY = re.compile(r"\b(?:recent(?:ly)?|lately)\b", re.I)
_SOME_WEEKDAY = re.compile(rf"(?<!last )(?<!this )\b(?:{'|'.join(WEEKDAYS)})\b", re.I)
_OF_US = re.compile(r"\b(?:I|me|my|we|our|happened)\b", re.I)


@dataclass(frozen=True)
class When:
    spans: list[tuple[int, int]]
    looks_back: bool  # at `spans`
    is_recurring: bool  # it names a weekday, and means any or the next rather than the last
    latest: float  # how much it asks for the newest, from 0 to 1
    is_all: bool  # the query has no subject but this
    matter: str  # the query without the words that only say when a memory occurred

    @classmethod
    def of(cls, text: str, embed: Embed, now: int, *, is_part: bool = False) -> "When":
        """In a longer prompt, "Anything recent?" is about the sentences around it."""
        spans = [(micros_of(a), micros_of(b)) for a, b in named_spans(text, moment_of(now))]
        timeless = without_times(text) if spans else text
        is_latest = _NEWEST.search(timeless) or _LAST.search(timeless)
        latest = 1.0 if is_latest else LATELY if _LATELY.search(timeless) else 0.0
        is_past = bool(spans) and looks_back(text)
        # "What is on Monday?" asks for a text about Monday, and not for last Monday's notes.
        is_recurring = bool(spans and _SOME_WEEKDAY.search(text))
        is_timely = is_past or not is_recurring if spans else latest or _RESUMING.search(text)
        rest = _LATELY.sub("", _LAST.sub("", _NEWEST.sub("", timeless)))
        if is_timely and (not is_part or _OF_US.search(text)) and _is_open(rest, embed):
            return cls(spans, is_past, False, latest, True, text)
        matter = timeless if is_past and not is_recurring else text
        return cls(
            spans, is_past, is_recurring and not is_past, latest, False, _NEWEST.sub("", matter)
        )


def _is_open(question: str, embed: Embed) -> bool:
    subject = {term for term in terms(_RESUMING.sub(" ", question)) if term not in _ASKING}
    if all(term.isdigit() and len(term) < 3 for term in subject):  # as in "my last 5 notes"
        return True
    if len(subject) > 2 or not all(map(str.isalpha, subject)):
        return False
    known = np.vstack([embed(each).vectors[0] for each in _OPEN_QUESTIONS])
    likeness, usual = (
        float((known @ embed(each).vectors[0]).max()) for each in (question, _NARROW_QUESTION)
    )
    return likeness >= usual + OPENNESS * (1 - usual)
