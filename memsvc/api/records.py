"""Accessors of a record, which is a memory as it is stored: its id, texts, authors and times.

A record has one or more wordings, the different texts in which the memory was written. The first is
the shown wording, the one that readers see. Each wording has one or more sightings, which tell who
wrote it, in which session and when. A sighting is stored as a `Witness`, and one witness stands for
all the writes of that wording by one source in one session.

For example, Ana says "I live in Porto" twice in one session, and "My home is Porto" in another.
That is one record with two wordings. Each has one witness, and the first witness has a count of 2.

When `Update` overwrites a text, the old wording and its sightings are kept as one of the record's
edits. A caller is whoever writes a memory on purpose, as with `Store`.
"""

import math
import re
import zlib
from enum import IntEnum

from memsvc.v1.record_pb2 import KIND_NONE, KIND_UNSPECIFIED, Record, Witness, Wording

FORMAT = 3  # the format version of a store and of an export

SECOND = 1_000_000  # stored times are microseconds
DAY = 86_400 * SECOND
END_OF_TIME = 253_402_300_800 * SECOND  # the year 10000, which a Timestamp cannot hold
NEVER = 2**63 - 1  # the expiry or replacement time of a record that has none
IMPORT_SESSION = "import:"  # the prefix of the session id of an imported file or folder

GIVEN = 100  # the confidence in a kind that a caller gave
FIRM = 60  # memories with at least this `firmness` are briefed before the others

RAW_DEFLATE = -15  # zlib's name for DEFLATE without a header
_ID = re.compile(r"[0-7][0-9a-f]{15}")
ASSISTANTS = ("assistant", "summary")  # the sources of an assistant that has no name


class Authority(IntEnum):
    """Who stated a memory, ranked from the least trusted to the most."""

    ASSISTANT = 0  # an assistant said it in a captured conversation
    PERSON = 1  # a person said it in a captured conversation
    STORED = 2  # a caller stored it on purpose


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def id_number(memory_id: str) -> int:
    """Convert a memory id to the integer that the search index uses."""
    return int(memory_id, 16)


def id_text(number: int) -> str:
    return f"{number:016x}"


def id_key(memory_id: str) -> bytes:
    """Convert a memory id to its 8-byte storage key."""
    return bytes.fromhex(memory_id)


def number_key(number: int) -> bytes:
    """Convert the search index's integer id to the 8-byte storage key."""
    return number.to_bytes(8)


def text_of(record: Record) -> str:
    return record.wordings[0].text


def words_of(wording: Wording) -> str:
    """Return a wording's original text or, if decay has erased that, whatever text remains."""
    return (
        zlib.decompress(wording.original, RAW_DEFLATE).decode()
        if wording.original
        else wording.text
    )


def has_words(wording: Wording) -> bool:
    return bool(wording.text or wording.original)


def probable_wordings(record: Record) -> list[Wording]:
    """Return the record's other wordings that only probably repeat its shown wording.

    They may be different facts, so a recall shows them in brackets. Of several that certainly say
    the same as each other, only the first is returned.
    """
    shown, *others = record.wordings[:]
    by_meaning: dict[int, Wording] = {}
    for wording in others:
        if wording.probable and wording.meaning != shown.meaning and has_words(wording):
            by_meaning.setdefault(wording.meaning, wording)
    return list(by_meaning.values())


def embedded_texts(record: Record) -> list[str]:
    """Return the texts of a record that are embedded: the shown wording, then each probable one."""
    return [words_of(each) for each in (record.wordings[0], *probable_wordings(record))]


def embedding_inputs(record: Record) -> tuple[list[str], int]:
    """Return what a record's embedding depends on: its embedded texts and how far it has faded.

    A write that changes either must embed the record again.
    """
    return embedded_texts(record), record.level


def compressed(text: str) -> bytes:
    """Compress a text for `Wording.original`."""
    return zlib.compress(text.encode(), 9, RAW_DEFLATE)


def sightings_of(record: Record) -> list[Witness]:
    # Iterate over slices: iterating a repeated field ends in an exception, which is slower than the
    # copy.
    return [sighting for wording in record.wordings[:] for sighting in wording.witnesses[:]]


def last_sighting(record: Record) -> Witness:
    return max(sightings_of(record), key=lambda sighting: sighting.last_us)


def edit_sightings(record: Record) -> list[Witness]:
    """Return the sightings of the earlier texts that `Update` has overwritten."""
    return [sighting for edit in record.edits[:] for sighting in edit.witnesses[:]]


def all_sightings(record: Record) -> list[Witness]:
    return sightings_of(record) + edit_sightings(record)


def is_anonymous_edit(sighting: Witness) -> bool:
    return sighting.is_edit and not sighting.source


def is_captured(record: Record) -> bool:
    """True if the record only came from captured conversations: no caller stored or pinned it."""
    return not record.pinned and {sighting.captured for sighting in sightings_of(record)} == {True}


def is_synced(record: Record) -> bool:
    """True if an import with sync wrote the record's text, or a text that was since edited."""
    return any(sighting.synced for sighting in all_sightings(record))


def has_kind(record: Record) -> bool:
    return record.kind not in (KIND_UNSPECIFIED, KIND_NONE)


def is_dismissed(record: Record) -> bool:
    """True if a caller has kept the record out of briefings, by updating its kind to `none`.

    A pinned or keyed record is never dismissed, and nor is one that was stored with that kind.
    """
    if record.kind != KIND_NONE or record.pinned or record.key:
        return False
    return all(sighting.kind != KIND_NONE for sighting in all_sightings(record))


def is_talk(record: Record) -> bool:
    """True for a plain turn: a captured record that has no kind, and so is not a statement."""
    return not has_kind(record) and is_captured(record)


def is_participants(record: Record) -> bool:
    """True for a plain turn said only by participants: people other than the user."""
    return is_talk(record) and all(each.by_participant for each in sightings_of(record))


def turn_ids(record: Record) -> list[str]:
    """Return the ids of the turns that a statement came from, those of its shown wording first."""
    ids = (each for sighting in all_sightings(record) for each in sighting.turn_ids[::-1])
    return list(dict.fromkeys(ids))


def rejected_by(record: Record) -> str:
    """Return the id of the turn in which a person corrected this record, or "".

    Only an assistant's words can be corrected. The correction lapses once a person says the same,
    or a caller stores or pins the record.
    """
    is_rejected = record.rejected_by and authority(record) is Authority.ASSISTANT
    return record.rejected_by if is_rejected else ""


def firmness(record: Record) -> float:
    """Score how surely and how often a memory was said, to rank it for a briefing.

    The score is the confidence in its kind (100 if it was stored on purpose), plus half of that for
    each doubling of the times it was said.
    """
    said = sum(sighting.count for sighting in dating_sightings(record))
    said += record.restatements
    confidence = record.confidence if is_captured(record) else GIVEN
    return confidence * (1 + math.log2(said) / 2)


def sources_of(record: Record) -> set[str]:
    return {sighting.source for sighting in sightings_of(record)}


def credited_sources(record: Record) -> set[str]:
    """Return the sources by which a `source` filter finds this record.

    These are the sources of its sightings. If an Update that named no source wrote its text, the
    sources of the overwritten texts count too.
    """
    seen = sightings_of(record)
    credited = all_sightings(record) if any(map(is_anonymous_edit, seen)) else seen
    return {sighting.source for sighting in credited} - {""}


def credited_sessions(record: Record) -> set[str]:
    """Return the session ids that a `session_id` filter matches, those of edited texts included."""
    return {sighting.session_id for sighting in all_sightings(record)} - {""}


def is_anothers(record: Record, sources: set[str]) -> bool:
    """True if the record was said only by people or agents other than `sources`.

    An empty source is ignored. The result is False if either side then has no source.
    """
    own, named = sources_of(record) - {""}, sources - {""}
    return bool(own and named) and own.isdisjoint(named)


def sighting_authority(sighting: Witness) -> Authority:
    if not sighting.captured:
        return Authority.STORED
    if sighting.by_assistant or sighting.source in ASSISTANTS:
        return Authority.ASSISTANT
    return Authority.PERSON


def wording_authority(wording: Wording) -> Authority:
    return max(map(sighting_authority, wording.witnesses[:]))


def authority(record: Record) -> Authority:
    return Authority.STORED if record.pinned else max(map(sighting_authority, sightings_of(record)))


def dating_sightings(record: Record) -> list[Witness]:
    """Return the sightings from which the record's first and last times are computed.

    An assistant's sightings are left out, so that its repeating an old fact does not make the fact
    look new. If only an assistant said it, all the sightings are returned.
    """
    every = sightings_of(record)
    if len(every) == 1:
        return every
    return [each for each in every if sighting_authority(each) > Authority.ASSISTANT] or every


def first_occurred(record: Record) -> int:
    return min(sighting.first_us for sighting in dating_sightings(record))


def last_occurred(record: Record) -> int:
    return max(sighting.last_us for sighting in dating_sightings(record))


def last_said(record: Record) -> tuple[int, str]:
    """Return (the time when the record was last said or edited, its id), to sort records by."""
    times = (max(each.last_us, each.edited_us or each.last_us) for each in dating_sightings(record))
    return max(times), record.id


def precedence(record: Record) -> tuple[bool, int, str]:
    """Return a sort key that puts the winner of a conflict last.

    The later record wins, except that one said only by an assistant loses to any other.
    """
    return authority(record) > Authority.ASSISTANT, *last_said(record)


def overrules(record: Record, other: Record) -> bool:
    """True if `record` wins a conflict with `other`."""
    return precedence(record) > precedence(other)


def linked_ids(record: Record) -> list[str]:
    return [*record.conflicts_with, *record.covered_by, *record.covers]


def is_expired(record: Record, now: int) -> bool:
    return record.HasField("expires_us") and record.expires_us <= now


def etag_of(record: Record) -> str:
    return f"{record.id[-6:]}-{record.changes}"


def is_live(record: Record, now: int) -> bool:
    return not record.replaced_by and not is_expired(record, now)


def expiry(record: Record) -> int:
    return record.expires_us if record.HasField("expires_us") else NEVER
