"""What a query asks for: a vector, terms, times, and perhaps a source or a tag by name."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from memsvc.api.records import DAY
from memsvc.index.documents import Facet, facet, term_hash
from memsvc.index.search import Probe
from memsvc.models.embedding import Embedding
from memsvc.recall.query_dates import named_spans, without_times
from memsvc.text.analyzer import STOP_WORDS, name_words, terms
from memsvc.text.cues import Cue, cue_asked_for

# The rows of `CandidatePool.marked`. From `SOURCES` on there is one for each name in the query.
QUESTION, ASKED_FOR, TAG, SOURCES = range(4)

MOST_TERMS = 128  # a pasted page costs no more to search than a paragraph
MOST_WORDS = 32  # of the query, in which names are sought
NAME_WORDS = 3  # the longest source or tag that a query can name
EXPAND = 24  # seeds of each kind that bring their neighbours
REPORTING_DELAY = 7 * DAY  # things are often written down some days after they happen

# In "what happened yesterday?" or "what did Ines say?" these words name no subject.
_ASKING = frozenset(terms("happen say said tell told mention talk discuss done work anything"))
# "What is on Monday?" asks for a text about Monday, not for what was written last Monday.
_LOOKS_BACK = re.compile(r"\b(?:did|was|were|said|told|\w{3,}ed|last|past|ago|yesterday)\b", re.I)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Query:
    embedding: Embedding
    terms: list[str]  # distinct
    subject: list[int]  # the places of the terms that do more than ask
    spans: list[tuple[int, int]]
    about_time: float  # the share of the subject that only names a past time
    names: list[str]
    asks_for: Cue | None
    now: int  # from when ages and relative dates count

    @classmethod
    def of(cls, text: str, embedding: Embedding, now: int) -> "Query":
        spans = [
            ((start - _EPOCH) // _MICROSECOND, (end - _EPOCH) // _MICROSECOND)
            for start, end in named_spans(text, _EPOCH + now * _MICROSECOND)
        ]
        distinct = list(dict.fromkeys(terms(text)))
        if len(distinct) > MOST_TERMS:  # long terms are the rare ones
            distinct = sorted(distinct, key=len, reverse=True)[:MOST_TERMS]
        subject = [place for place, term in enumerate(distinct) if term not in _ASKING]
        about_time = 0.0
        if spans and _LOOKS_BACK.search(text):
            others = set(terms(without_times(text))) - _ASKING
            about_time = max(1 - len(others) / max(len(subject), 1), 0)
        names, cue = _names(text), cue_asked_for(text)
        return cls(embedding, distinct, subject, spans, about_time, names, cue, now)

    def probe(self, depth: int) -> Probe:
        return Probe(
            vector=self.embedding.vectors[0],
            terms=[term_hash(term) for term in self.terms],
            depth=depth,
            expand=EXPAND,
            spans=[(start, end + REPORTING_DELAY) for start, end in self.spans],
            marks=[
                [_facet(Facet.CUE, Cue.QUESTION)],
                [_facet(Facet.CUE, self.asks_for)] if self.asks_for else [],
                [_facet(Facet.TAG_NAME, name) for name in self.names],
                *([_facet(Facet.SOURCE_NAME, name)] for name in self.names),
            ],
        )


_facet = lru_cache(maxsize=1 << 12)(facet)


def _names(text: str) -> list[str]:
    """The runs of words that could be the name of a source or a tag, in order."""
    words = name_words(text)[:MOST_WORDS]
    names = []
    for start, word in enumerate(words):
        names.append(word)
        if word not in STOP_WORDS:
            for end in range(start + 1, min(start + NAME_WORDS, len(words))):
                if words[end] not in STOP_WORDS:
                    names.append(" ".join(words[start : end + 1]))
    return list(dict.fromkeys(names))
