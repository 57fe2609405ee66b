"""Index documents: what every index derives from a record.

A document has the record's search terms, its facets and a few values such as times. A facet is the
hash of an exact attribute, such as a tag or a source, by which an index can filter.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from hashlib import blake2b

from memsvc.api import records
from memsvc.api.metadata import Scale, measure
from memsvc.api.records import NEVER, expiry
from memsvc.text.analyzer import name_of, name_words, terms
from memsvc.text.content_hash import wording_hash
from memsvc.text.cues import Cue, cues_in, has_code
from memsvc.text.excerpts import sighted_texts, split_quote
from memsvc.text.periods import periods_spoken_of
from memsvc.text.token_estimate import estimate
from memsvc.v1.record_pb2 import KIND_NONE, KIND_RULE, Record


class Facet(StrEnum):
    """The kinds of exact attribute by which an index can filter or look up a memory."""

    TAG = "tag"
    SOURCE = "source"
    EDITED_SOURCE = "edited source"  # the source of a text that Update overwrote
    SESSION = "session"
    KEY = "key"
    KEY_WORD = "key word"
    KEY_PREFIX = "key prefix"  # every prefix of its key, including the empty one
    PINNED = "pinned"
    CAPTURED = "captured"
    ASSISTANTS = "assistant's"  # only an assistant said it, in a captured conversation
    KIND = "kind"
    FIRM = "firm"  # stored on purpose, or captured often or with high confidence
    FILED_RULE = "filed rule"  # a rule that comes only from imported files
    TURN = "turn"  # the id of a turn that this statement was taken from
    EXCERPT = "excerpt"  # it is a statement that was taken from a turn
    QUOTE = "quote"  # the speaker of a question that it quotes
    FADED_PROSE = "faded prose"  # faded prose, whose vector is still that of the longer original
    CONFLICT = "conflict"  # it conflicts with another memory
    METADATA = "metadata"
    WORDING = "wording"
    TAG_NAME = "tag name"  # a tag or a key as a query would name it
    SOURCE_NAME = "source name"
    CODE = "code"  # the text contains code
    CUE = "cue"  # a `Cue` of the text, such as that it asks a question
    PERIOD = "period"  # a day or a month that the text speaks of


@lru_cache(maxsize=1 << 13)
def term_hash(term: str) -> int:
    return _hash(term)


@lru_cache(maxsize=256)  # the memories of a batch share their tags, source and session
def facet(kind: Facet, *values: str) -> int:
    """Return the facet for an attribute: a hash of its kind and its values, such as a tag's name.

    Values are length-prefixed, so ("ab", "c") is not ("a", "bc").
    """
    return _hash("".join([f"\0{kind}", *(f"\0{len(value)}:{value}" for value in values)]))


def wording_facet(digest: bytes, metadata: Mapping[str, str]) -> int:
    """Return the facet by which a write finds its exact copy: same text hash, same metadata."""
    pairs = (part for pair in sorted(metadata.items()) for part in pair)
    return facet(Facet.WORDING, digest.hex(), *pairs)


def is_filed_rule(record: Record) -> bool:
    """Whether a record is a rule whose sightings all come from imported files."""
    sessions = (sighting.session_id for sighting in records.sightings_of(record))
    return record.kind == KIND_RULE and all(s.startswith(records.IMPORT_SESSION) for s in sessions)


def kind_facet(kind: int) -> int:
    return facet(Facet.KIND, str(kind or KIND_NONE))


def quote_facet(speaker: str) -> int:
    """Return the facet that marks the captured answers which quote a question by this speaker.

    The argument may also be the whole quote, "Speaker: question".
    """
    return facet(Facet.QUOTE, speaker.partition(": ")[0])


def number_name(name: str, scale: Scale) -> int:
    """Return the hash that a metadata field is indexed under for range filters.

    Numbers and dates get different hashes, so a range of numbers never matches a date.
    """
    return _hash(f"{scale}\0{name}")


def usage_of(record: Record) -> int:
    """Return the record's number of uses on a log scale: 0, 1, 2 for 2-3 uses, 3 for 4-7."""
    return record.uses.bit_length()


def key_words(key: str) -> set[str]:
    """Return the stemmed words of a key, which are equal for `currentTask` and `tasks.current`."""
    return set(name_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key)))


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1


@dataclass(frozen=True, slots=True)
class IndexDocument:
    """Everything that an index holds about one record."""

    id: int
    vectors: bytes  # as stored
    terms: dict[int, int]  # counts by term hash; a term only in the key or another wording counts 1
    length: int  # the number of terms in the shown text
    facets: set[int]
    sources: list[str]
    tags: list[str]
    session: int  # the facet of the session of the first write, or 0
    first: int
    last: int
    expires: int
    replaced: int
    level: int
    tokens: int
    size: int
    folded: int  # how many writes were merged into it
    usage: int = 0
    numbers: dict[int, float] = field(default_factory=dict)  # of its metadata, by `number_name`


def document_of(record: Record, vectors: bytes, token_bits_size: int) -> IndexDocument:
    text = records.text_of(record)
    shown = terms(text)
    counts = Counter(map(term_hash, shown))
    for other in (record.key, *(wording.text for wording in record.wordings[1:])):
        for term in terms(other):
            counts.setdefault(term_hash(term), 1)
    sources = sorted(records.credited_sources(record))
    return IndexDocument(
        id=records.id_number(record.id),
        vectors=vectors,
        terms=counts,
        length=len(shown),
        facets=_facets(record, sources, records.credited_sessions(record)),
        sources=sources,
        tags=list(record.tags),
        session=facet(Facet.SESSION, record.session_id) if record.session_id else 0,
        first=records.first_occurred(record),
        last=records.last_occurred(record),
        expires=expiry(record),
        replaced=record.replaced_us if record.replaced_by else NEVER,
        level=record.level,
        tokens=estimate(text),
        size=record.ByteSize() + len(vectors) + token_bits_size,
        folded=sum(sighting.count for sighting in records.sightings_of(record)) - 1,
        usage=usage_of(record),
        numbers={
            number_name(name, found[0]): found[1]
            for name, value in record.metadata.items()
            if (found := measure(value))
        },
    )


def _facets(record: Record, sources: list[str], sessions: set[str]) -> set[int]:
    found = {facet(Facet.SESSION, session) for session in sessions}
    found.update(facet(Facet.METADATA, *pair) for pair in record.metadata.items())
    for source in sources:
        found |= {facet(Facet.SOURCE, source), facet(Facet.SOURCE_NAME, name_of(source))}
        if source.istitle() and len(words := source.split()) in (2, 3):  # a person's full name
            found.update(facet(Facet.SOURCE_NAME, name_of(word)) for word in words)
    for edit in record.edits[:]:
        editors = {edit.source, *(sighting.source for sighting in edit.witnesses)}
        found.update(facet(Facet.EDITED_SOURCE, source) for source in editors)
    for tag in record.tags:
        found |= {facet(Facet.TAG, tag), facet(Facet.TAG_NAME, name_of(tag))}
    found.update(facet(Facet.CUE, cue) for cue in cues_in(records.text_of(record)))
    if has_code(records.text_of(record)):
        found.add(facet(Facet.CODE))
    said = record.wordings[0]
    periods = periods_spoken_of(said.text, max(each.last_us for each in said.witnesses[:]))
    found.update(facet(Facet.PERIOD, period) for period in periods)
    if said.original and Cue.PROSE in cues_in(records.words_of(said)):
        found.add(facet(Facet.FADED_PROSE))
    if record.pinned:
        found.add(facet(Facet.PINNED))
    if records.is_captured(record):
        found.add(facet(Facet.CAPTURED))
    if records.authority(record) is records.Authority.ASSISTANT:
        found.add(facet(Facet.ASSISTANTS))
    found.add(kind_facet(record.kind))
    if records.firmness(record) >= records.FIRM:
        found.add(facet(Facet.FIRM))
    if is_filed_rule(record):
        found.add(facet(Facet.FILED_RULE))
    for turn_id in records.turn_ids(record):
        found |= {facet(Facet.TURN, turn_id), facet(Facet.EXCERPT)}
    for text, sighting in sighted_texts(record):
        if sighting.captured and (quote := split_quote(text, sighting.source)[0]):
            found.add(quote_facet(quote))
    if record.conflicts_with:
        found.add(facet(Facet.CONFLICT))
    if record.key:
        found |= {facet(Facet.KEY, record.key), facet(Facet.TAG_NAME, name_of(record.key))}
        found.update(facet(Facet.KEY_WORD, word) for word in key_words(record.key))
        ends = range(len(record.key) + 1)
        found.update(facet(Facet.KEY_PREFIX, record.key[:end]) for end in ends)
    else:
        worded = filter(records.has_words, record.wordings)
        found.update(wording_facet(wording_hash(each), record.metadata) for each in worded)
    return found
