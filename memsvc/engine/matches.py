"""Finds the memories that fit a description, for a caller to confirm before forgetting them.

A recall returns the best memory for each fact. This returns every one, replaced ones too: those
that match the description, and those that share a name, a number or a rare word with the best
matches.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.records.masking import masked_text
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.documents import term_hash
from memsvc.index.search import Probe, Scope
from memsvc.patterns.sentences import sentences
from memsvc.ranking.query import Query
from memsvc.ranking.ranking import rank
from memsvc.ranking.relevance import FLOOR, USED
from memsvc.storage.base import Table
from memsvc.text.analyzer import terms
from memsvc.text.calendar_words import MONTHS, WEEKDAYS
from memsvc.text.common_words import EVERYDAY
from memsvc.text.excerpts import sighted_texts
from memsvc.v1.memory_pb2 import ForgetMatch
from memsvc.v1.record_pb2 import Record

MOST = 100
CHARACTERS = 300
MOST_FOLLOWED = 5  # this many of the best matches lead to others with the same names or numbers
# A description ("my address") seldom shares words with the memory it means, so the top MOST_WEAK
# matches need only the relevance WEAK.
MOST_WEAK, WEAK = 3, 0.15
# A memory has a value if it has this share of the value's terms, weighted by IDF. So "Halvard"
# counts for "Halvard Marine".
SHARED = 0.4
SHORTEST_VALUE = 4  # characters

# The embedder does not know that "I live at 14 Alder Row" is an address.
_ADDRESS = re.compile(r"(?<!mail )(?<!\bip )\baddress", re.I)
_NAMED = r"(?:[A-Z][\w-]+|\w*\d(?:[\w.,-]*\w)?)"
_NAME_OR_NUMBER = re.compile(rf"[\w.+-]+@[\w.-]+\w|(?:(?<=\s)|^(?=\d)){_NAMED}(?: {_NAMED})*")
_WORD = re.compile(r"[^\W\d]+")
_COMMON = frozenset(terms(" ".join([*EVERYDAY, *MONTHS, *WEEKDAYS, "user"])))
_DATES = frozenset(terms(" ".join([*MONTHS, *WEEKDAYS])))


class _Found(NamedTuple):
    record: Record
    terms: Collection[str]  # the terms by which it was found


def described(
    core: Core, view: ReadView, description: str, scope: Scope, call: CallContext
) -> list[ForgetMatch]:
    """The memories that the description may mean, best first. There may be more than `MOST`."""
    if view.is_empty(Table.RECORDS):
        return []
    relevance: dict[str, float] = {}
    asked = [description, "where I live"] if _ADDRESS.search(description) else [description]
    for text in asked:
        with call.stage("search"):
            for each, figure in _relevances(core, view, text, scope).items():
                relevance[each] = max(figure, relevance.get(each, 0))
    ranked = sorted(relevance, key=lambda each: -relevance[each])
    best = [each for each in ranked[:MOST_WEAK] if relevance[each] >= WEAK]
    matching = _read(view, best + [each for each in ranked[MOST_WEAK:] if relevance[each] >= FLOOR])
    own = set(terms(" ".join(asked)))
    found = {each.id: _Found(each, own) for each in matching if relevance[each.id] >= USED}
    for record in matching[:MOST_FOLLOWED]:
        found.setdefault(record.id, _Found(record, own))
        for value in _values(record, own):
            call.check()
            for holder in _read(view, _holders(core, view, value, scope)):
                found.setdefault(holder.id, _Found(holder, terms(value)))
    for record in matching:
        found.setdefault(record.id, _Found(record, own))
    return [match_of(*each) for each in found.values()]


def match_of(record: Record, wanted: Collection[str] = ()) -> ForgetMatch:
    """The record as a ForgetMatch, quoting the passage that has most of the `wanted` terms."""
    return ForgetMatch(id=record.id, text=_passage(record, wanted))


def _read(view: ReadView, ids: Iterable[str]) -> list[Record]:
    return [each for each in view.records(ids).values() if not records.is_expired(each, view.now)]


def _relevances(core: Core, view: ReadView, text: str, scope: Scope) -> dict[str, float]:
    query = Query.of(text, core.embedder.embed_query, view.now)
    pool = view.search.pool(query.probe(MOST + 1), scope)

    def token_bits(places: NDArray[np.intp]) -> dict[int, bytes]:
        rows = view.read(Table.TOKEN_BITS, list(map(records.number_key, pool.ids[places].tolist())))
        return {place: row for place, row in zip(places.tolist(), rows, strict=True) if row}

    ranking = rank(query, pool, MOST + 1, token_bits, core.intents, recency_weight=0)
    ids = map(records.id_text, ranking.ids.tolist())
    return dict(zip(ids, ranking.relevance.tolist(), strict=True))


def _values(record: Record, asked: set[str]) -> list[str]:
    """Return the values that a matching record gives, by which to find other records with them.

    For "my address" that may be a street name. They are the names and numbers in the record's best
    passage that are not among the description's terms, `asked`. If it has none, its rare words
    serve.
    """
    told = sentences(_passage(record, asked))
    named = [value for sentence in told for value in _NAME_OR_NUMBER.findall(sentence)]
    parts = [word for value in named if " " in value for word in _WORD.findall(value)]
    named += [word for word in parts if _COMMON.isdisjoint(terms(word))]
    for values, known in ((named, _DATES), (_WORD.findall(" ".join(told)), _COMMON)):
        long = (value for value in values if len(value) >= SHORTEST_VALUE)
        if new := [value for value in long if set(terms(value)) - asked - known]:
            return new
    return []


def _holders(core: Core, view: ReadView, value: str, scope: Scope) -> list[str]:
    hashes = list(dict.fromkeys(map(term_hash, terms(value))))
    vector = core.embedder.embed_query(value).vectors[0]
    pool = view.search.pool(Probe(vector, hashes, MOST + 1), scope)
    holds = pool.idf @ pool.matched >= SHARED * pool.idf.sum()
    return list(map(records.id_text, pool.ids[holds][np.argsort(-pool.bm25[holds])].tolist()))


def _passage(record: Record, wanted: Collection[str]) -> str:
    def count(text: str) -> int:
        return len(set(terms(text)).intersection(wanted))

    text = max((text for text, _ in sighted_texts(record) if text), key=count, default="")
    text = masked_text(text, record)
    if len(text) <= CHARACTERS:
        return text
    start = text.index(max(sentences(text), key=count))
    return text[start : start + CHARACTERS]
