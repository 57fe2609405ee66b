"""Finds the related memories that a Store returns with each result, for the caller to check."""

from collections.abc import Mapping
from difflib import SequenceMatcher

from memsvc.api import records
from memsvc.engine.core import Core
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.index.documents import Facet, facet, key_words
from memsvc.index.search import Scope
from memsvc.v1.memory_pb2 import Related, StoreResponse
from memsvc.v1.record_pb2 import Record

MOST = 3
CHARACTERS = 200
CLOSE = 0.5  # a memory is related from this cosine
KEYS_COMPARED = 100  # a new key is compared with this many recent keys that share a word with it
SHARED_WORDS = 1 / 3  # two keys are related if they share this fraction of their words
SIMILAR_SPELLING = 0.85
# SequenceMatcher is slow on strings with many equal letters, so keys with more pairs of equal
# letters than this are not compared. Keys of about 170 letters reach it.
MOST_EQUAL_PAIRS = 2000


def of(
    txn: WriteTxn, record: Record, cosines: Mapping[str, float], *, is_new_key: bool
) -> list[Related]:
    """The few memories most related to the record.

    Those with a similar key come first, then those that it contradicts, then the nearest by cosine.
    """
    closeness = {each: cosine for each, cosine in cosines.items() if cosine >= CLOSE}
    closeness |= {each: 1 + cosines.get(each, 0) for each in record.conflicts_with}
    similar = set()
    if is_new_key:
        words = key_words(record.key)
        scope = Scope(txn.now, [[facet(Facet.KEY_WORD, word) for word in words]])
        found = txn.view.search.select(scope, limit=KEYS_COMPARED, reverse=True) if words else []
        for other in txn.live([*map(records.id_text, found), *cosines, *txn.keyed_ids()]):
            if _look_alike(record.key, other.key):
                similar.add(other.id)
                closeness[other.id] = 2 + cosines.get(other.id, 0)
            elif _overlap(words, key_words(other.key)) >= SHARED_WORDS:
                closeness.setdefault(other.id, CLOSE)
    closeness.pop(record.id, None)
    best = txn.live(sorted(closeness, key=lambda each: -closeness[each]))[:MOST]
    later = {each.id for each in best if records.overrules(each, record)}
    return [
        _quoted(
            Related(id=each.id, similar_key=each.id in similar, is_later=each.id in later), each
        )
        for each in best
    ]


def quote_again(core: Core, namespace: str, reply: StoreResponse) -> None:
    """Fill in the texts of the related memories in a reply that was replayed for a retry.

    A cached reply holds only their ids, so that it never shows text that was forgotten since.
    """
    if all(each.text for result in reply.results for each in result.related):
        return
    live = core.view(namespace).live(each.id for result in reply.results for each in result.related)
    for result in reply.results:
        left = [_quoted(each, live[each.id]) for each in result.related if each.id in live]
        del result.related[:]
        result.related.extend(left)


def _quoted(related: Related, record: Record) -> Related:
    related.key, related.text = record.key, records.words_of(record.wordings[0])[:CHARACTERS]
    return related


def _look_alike(key: str, other: str) -> bool:
    """True if two different keys have the same words in any order, or differ as by a typo.

    Keys with different digits, such as `step1` and `step2`, never look alike.
    """
    if not other or other == key or [*filter(str.isdigit, key)] != [*filter(str.isdigit, other)]:
        return False
    if _overlap(key_words(key), key_words(other)) == 1:
        return True
    a, b = key.lower(), other.lower()
    is_cheap = sum(map(b.count, a)) <= MOST_EQUAL_PAIRS
    return is_cheap and SequenceMatcher(None, a, b).ratio() >= SIMILAR_SPELLING


def _overlap(a: set[str], b: set[str]) -> float:
    return len(a & b) / max(len(a | b), 1)
