"""What a query asks for: a vector, terms, times, and perhaps a source, a tag or an id."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.api.records import DAY
from memsvc.index.documents import Facet, facet, term_hash
from memsvc.index.search import Probe
from memsvc.models.embedding import Embedding
from memsvc.ranking.when import SAYING, Embed, When
from memsvc.text.analyzer import SHORT_HASH, STOP_WORDS, long_hashes, name_words, terms
from memsvc.text.cues import Cue, cue_asked_for, is_first_person
from memsvc.text.periods import moment_of, periods_asked_about

# The row numbers of `CandidatePool.marked`, in the order of `marks` in `Query.probe`. From
# `SOURCES` on, there is a row for each of `Query.names`.
CAPTURED, EXCERPT, PROSE, FADED, QUESTION, FIRST_PERSON, ASKED_FOR = range(7)
ASSISTANTS, CODE, PERIOD, TAG, ONLY_TAG, SOURCES = range(7, 13)

MOST_TERMS = 128  # a pasted page costs no more to search than a paragraph
MOST_WORDS = 32  # names are sought among this many words at the start of the query
NAME_WORDS = 3  # the longest source or tag that a query can name
EXPAND = 24  # the best this many by vector, and by BM25, bring their session neighbours
REPORTING_DELAY = 7 * DAY  # things are often written down some days after they happen

_TAGGED = re.compile(r"^(?:\w+ )?tagged (?:as |with )?|^tags?: ?", re.I)
_ABOUT_ME = re.compile(r"\babout me\b", re.I)


@dataclass(frozen=True)
class Query:
    """A query, analyzed for search and ranking."""

    embedding: Embedding
    terms: list[str]  # distinct
    subject: list[int]  # indexes in `terms`, without words such as "say" that name no subject
    abbreviations: list[tuple[int, int]]  # indexes in `terms` of a long hash and of its short form
    when: When
    names: list[str]  # runs of its words that may name a source or a tag
    label: str  # its stemmed subject words, in case they are all the name of a source or a tag
    ids: list[int]
    asks_for: Cue | None
    is_personal: bool  # it says "I" or "my"
    now: int  # the time from which ages and relative dates count

    @classmethod
    def of(cls, text: str, embed: Embed, now: int, *, is_part: bool = False) -> "Query":
        """Analyze a query's text. Set `is_part` if the text is one part of a long prompt."""
        when = When.of(text, embed, now, is_part=is_part)
        matter = when.matter
        distinct = list(dict.fromkeys(terms(matter)))
        if len(distinct) > MOST_TERMS:  # long terms are the rare ones
            distinct = sorted(distinct, key=len, reverse=True)[:MOST_TERMS]
        places = {term: place for place, term in enumerate(distinct)}
        hashes = long_hashes(matter)
        pairs = ((each.casefold(), terms(each)[0]) for each in hashes)
        for each in hashes:  # a hash's digits are noise to the embedder
            matter = matter.replace(each, each[:SHORT_HASH])
        named = _ABOUT_ME.sub("about the user", _TAGGED.sub("", text))
        return cls(
            embed(matter),
            distinct,
            subject=[place for term, place in places.items() if term not in SAYING],
            abbreviations=[(places[a], places[b]) for a, b in pairs if {a, b} <= places.keys()],
            when=when,
            names=_names(named),
            label=_label(named),
            ids=[records.id_number(each) for each in hashes if records.is_id(each.lower())],
            asks_for=cue_asked_for(text),
            is_personal=is_first_person(text),
            now=now,
        )

    def names_id(self, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.isin(ids, self.ids) if self.ids else np.zeros(len(ids), np.bool_)

    def probe(self, depth: int) -> Probe:
        """Return the search request that finds this query's candidates in an index."""
        asked = periods_asked_about((moment_of(a), moment_of(b)) for a, b in self.when.spans)
        periods = [_facet(Facet.PERIOD, period) for period in asked]
        tag = [_facet(Facet.TAG_NAME, self.label)] if self.label else []
        return Probe(
            vector=self.embedding.vectors[0],
            terms=[term_hash(term) for term in self.terms],
            depth=depth,
            expand=EXPAND,
            spans=[(start, end + REPORTING_DELAY) for start, end in self.when.spans],
            marks=[
                [_facet(Facet.CAPTURED)],
                [_facet(Facet.EXCERPT)],
                [_facet(Facet.CUE, Cue.PROSE), _facet(Facet.FADED_PROSE)],
                [_facet(Facet.FADED_PROSE)],
                [_facet(Facet.CUE, Cue.QUESTION)],
                [_facet(Facet.CUE, Cue.FIRST_PERSON)],
                [_facet(Facet.CUE, self.asks_for)] if self.asks_for else [],
                [_facet(Facet.ASSISTANTS)],
                [_facet(Facet.CODE)],
                periods,
                [_facet(Facet.TAG_NAME, name) for name in self.names],
                tag,
                *([_facet(Facet.SOURCE_NAME, name)] for name in self.names),
            ],
            favoured=periods + tag,
            crowding=[_facet(Facet.ASSISTANTS)],
            ids=self.ids,
            newest=self.when.is_all and not self.when.spans,
        )


_facet = lru_cache(maxsize=1 << 12)(facet)


def _names(text: str) -> list[str]:
    """Return the runs of words that could be the name of a source or a tag, in order."""
    words = name_words(text)[:MOST_WORDS]
    names = []
    for start, word in enumerate(words):
        names.append(word)
        if word not in STOP_WORDS:
            for end in range(start + 1, min(start + NAME_WORDS, len(words))):
                if words[end] not in STOP_WORDS:
                    names.append(" ".join(words[start : end + 1]))
    return list(dict.fromkeys(names))


def _label(text: str) -> str:
    """Return the query's subject words as one name, or "" if they are too many for a name.

    A query without spaces, such as `how-to`, keeps its stop words.
    """
    if len(text.split()) == 1:
        return " ".join(name_words(text)[:MOST_WORDS])
    words = [word for word in name_words(text) if word not in _NOT_IN_LABEL]
    return " ".join(words) if len(words) <= NAME_WORDS else ""


_NOT_IN_LABEL = SAYING.union(name_words(" ".join(STOP_WORDS)))
