"""Resolves a name in a query to the `source` that the person's turns are stored under.

If the assistant says "Hi Kate" to `user`, then a question about Kate is about `user`.
"""

import re
from collections import Counter
from collections.abc import Iterator

from memsvc.api import records
from memsvc.capture.noise import is_greeting
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.search import CandidatePool
from memsvc.ranking.ordering import PROPER
from memsvc.ranking.query import SOURCES, Query
from memsvc.ranking.turns import own_words, speaker_of
from memsvc.text.analyzer import name_of

LEAST_GREETINGS = 2
MOST_NAMES = 2  # names in a query that are looked up
MOST_READ = 24  # turns that are read for each name


def with_sources(text: str, query: Query, pool: CandidatePool, view: ReadView) -> str:
    """The query text with each speaker's nickname replaced by that speaker's source.

    A name counts as a nickname if at least two greetings by that name, and most of them, were
    addressed to the same source.
    """
    if not pool.sessions.any():
        return text
    said = dict(zip(query.names, pool.marked[SOURCES:], strict=True))
    for name in PROPER.findall(text)[:MOST_NAMES]:
        term = name_of(name)
        if term in query.terms and term in said and not said[term].any():
            holders = pool.matched[query.terms.index(term)].nonzero()[0][:MOST_READ].tolist()
            greeted = Counter(_greeted(name, holders, pool, view))
            for source, count in greeted.most_common(1):
                if count >= LEAST_GREETINGS and 2 * count > greeted.total():
                    text = source.join(re.split(rf"\b{name}\b", text))
    return text


def _greeted(name: str, places: list[int], pool: CandidatePool, view: ReadView) -> Iterator[str]:
    """Yield who was addressed in each turn at `places` that opens with a greeting to `name`.

    That is taken to be the nearest other speaker in the session.
    """
    place_of = {records.id_text(pool.ids[place]): place for place in places}
    for turn in view.records(place_of).values():
        before, _, after = own_words(turn).partition(name)
        if after.startswith((",", ".", "!", "?")) and is_greeting(before):
            around = pool.around[place_of[turn.id], [2, 1, 3, 0]]
            beside = view.records(map(records.id_text, pool.ids[around[around >= 0]].tolist()))
            others = map(speaker_of, beside.values())
            yield from [each for each in others if each not in ("", speaker_of(turn))][:1]
