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

LATELY = 0.3  # the value of `When.latest` for "recent"; for "latest" it is 1

# Words that name no subject, as in "what did Ines say?".
SAYING = frozenset(terms("happen say said tell told mention talk discuss done know anything"))
# Words that name no subject in a query about a time, as in "remind me what I saved yesterday".
_ASKING = SAYING.union(
    terms(
        """remind remember recall recap summarize summary rundown show list give quick please hey
        thanks go went going over up out off save store write wrote written record learn learnt note
        memory entry fact chat conversation session activity thing stuff everything us earlier"""
    )
)
# Examples of open questions, which have no subject. A query that is like one of them is open too.
_OPEN_QUESTIONS = (
    "what did we talk about?",
    "what happened?",
    "give me a summary of what we did",
    "what did I tell you?",
    "any news or updates?",
    "what were we working on?",
)
# The cosine that counts as "like" depends on the embedder. It lies OPENNESS of the way from this
# narrow question's cosine to 1.
_NARROW_QUESTION, OPENNESS = "what did the plumber say?", 0.34

_RESUMING = re.compile(
    r"\b(?:work(?:ed|ing) on|le(?:ave|ft) off|(?:catch|fill) me (?:up|in)|what(?:'s| is) new)\b",
    re.I,
)
_NEWEST = re.compile(r"\b(?:most recent(?:ly)?|newest|last time)\b", re.I)
# "Last" and "latest" may instead belong to the subject, as in "the last train" or "the latest tag".
_LAST = re.compile(
    r"\b(?:latest|last(?= \w)(?! (?:names?|for|long\w*|until|(?:\w+ )?of)\b))\b", re.I
)
_LATELY = re.compile(r"\b(?:recent(?:ly)?|lately)\b", re.I)
_SOME_WEEKDAY = re.compile(rf"(?<!last )(?<!this )\b(?:{'|'.join(WEEKDAYS)})\b", re.I)
_OF_US = re.compile(r"\b(?:I|me|my|we|our|happened)\b", re.I)


@dataclass(frozen=True)
class When:
    """The part of a query that is about time."""

    spans: list[tuple[int, int]]  # the periods that it names, as (start, end) in microseconds
    looks_back: bool  # it asks about those periods as the past
    is_recurring: bool  # it names a weekday, and means any or the next one, not the last
    latest: float  # how much it asks for the newest, from 0 to 1
    is_all: bool  # the query asks only about a time, as "what happened yesterday?" does
    matter: str  # the query without the words that only say when a memory occurred

    @classmethod
    def of(cls, text: str, embed: Embed, now: int, *, is_part: bool = False) -> "When":
        """Find what a query's text says about time.

        Set `is_part` for a part of a long prompt. There, "Anything recent?" refers to the sentences
        around it, so a part asks only about a time if it also has a word such as "I" or "we".
        """
        spans = [(micros_of(a), micros_of(b)) for a, b in named_spans(text, moment_of(now))]
        timeless = without_times(text) if spans else text
        if _NEWEST.search(timeless) or _LAST.search(timeless):
            latest = 1.0
        else:
            latest = LATELY if _LATELY.search(timeless) else 0.0
        is_past = bool(spans) and looks_back(text)
        # "What is on Monday?" asks for a text about Monday, and not for last Monday's notes.
        is_recurring = bool(spans and _SOME_WEEKDAY.search(text))
        if spans:
            is_timely = is_past or not is_recurring
        else:
            is_timely = latest > 0 or _RESUMING.search(text) is not None
        rest = _LATELY.sub("", _LAST.sub("", _NEWEST.sub("", timeless)))
        if is_timely and (not is_part or _OF_US.search(text)) and _is_open(rest, embed):
            return cls(spans, is_past, False, latest, True, text)
        matter = timeless if is_past and not is_recurring else text
        return cls(
            spans, is_past, is_recurring and not is_past, latest, False, _NEWEST.sub("", matter)
        )


def _is_open(question: str, embed: Embed) -> bool:
    """Whether a question, with its time words removed, has no subject: "what did we discuss?"."""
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
