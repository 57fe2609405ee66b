"""Accessors of a stored record: its id, its text and its times."""

import math
import re
import zlib
from enum import IntEnum

from memsvc.v1.record_pb2 import KIND_NONE, KIND_UNSPECIFIED, Record, Witness, Wording

FORMAT = 3  # of a store and of an export

SECOND = 1_000_000  # stored times are microseconds
DAY = 86_400 * SECOND
END_OF_TIME = 253_402_300_800 * SECOND  # the year 10000, which a Timestamp cannot hold
NEVER = 2**63 - 1  # the time of what does not expire, or is not replaced
IMPORT_SESSION = "import:"  # starts a session that stands for a file or a folder

GIVEN = 100  # the confidence in a kind that a caller gave
FIRM = 60  # the firmness from which a memory is briefed ahead of all that have less

RAW_DEFLATE = -15  # zlib's name for DEFLATE without a header
_ID = re.compile(r"[0-7][0-9a-f]{15}")
ASSISTANTS = ("assistant", "summary")  # the sources of an assistant that has no name


class Authority(IntEnum):
    """Whose word counts, from the least to the most."""

    ASSISTANT = 0  # an assistant said it in a captured conversation
    PERSON = 1  # a person did
    STORED = 2  # a caller stored it on purpose


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def id_number(memory_id: str) -> int:
    """The id as search knows it."""
    return int(memory_id, 16)


def id_text(number: int) -> str:
    return f"{number:016x}"


def id_key(memory_id: str) -> bytes:
    """The id as storage knows it."""
    return bytes.fromhex(memory_id)


def number_key(number: int) -> bytes:
    """The storage key of an id that search gave."""
    return number.to_bytes(8)


def text_of(record: Record) -> str:
    return record.wordings[0].text


def words_of(wording: Wording) -> str:
    """A wording as it was written. Where decay has erased that, what is left, if anything."""
    return (
        zlib.decompress(wording.original, RAW_DEFLATE).decode()
        if wording.original
        else wording.text
    )


def has_words(wording: Wording) -> bool:
    return bool(wording.text or wording.original)


def probable_wordings(record: Record) -> list[Wording]:
    """The wordings that were only probably repeats of the shown one, without their own repeats."""
    shown, *others = record.wordings[:]
    by_meaning: dict[int, Wording] = {}
    for wording in others:
        if wording.probable and wording.meaning != shown.meaning and has_words(wording):
            by_meaning.setdefault(wording.meaning, wording)
    return list(by_meaning.values())


def embedded_texts(record: Record) -> list[str]:
    """The texts that have vectors: the shown wording, then each probable one."""
    return [words_of(each) for each in (record.wordings[0], *probable_wordings(record))]


def embedding_inputs(record: Record) -> tuple[list[str], int]:
    """What its embedding depends on. A write that changes this must embed the record again."""
    return embedded_texts(record), record.level


def compressed(text: str) -> bytes:
    """The text as `Wording.original` holds it."""
    return zlib.compress(text.encode(), 9, RAW_DEFLATE)


def sightings_of(record: Record) -> list[Witness]:
    # Slices, because walking a repeated field ends in an exception, which costs more than the walk.
    return [sighting for wording in record.wordings[:] for sighting in wording.witnesses[:]]


def last_sighting(record: Record) -> Witness:
    return max(sightings_of(record), key=lambda sighting: sighting.last_us)


def edit_sightings(record: Record) -> list[Witness]:
    """The writes of the words that Update has overwritten."""
    return [sighting for edit in record.edits[:] for sighting in edit.witnesses[:]]


def all_sightings(record: Record) -> list[Witness]:
    return sightings_of(record) + edit_sightings(record)


def is_anonymous_edit(sighting: Witness) -> bool:
    return sighting.is_edit and not sighting.source


def is_captured(record: Record) -> bool:
    """Whether nobody has stored it on purpose."""
    return not record.pinned and {sighting.captured for sighting in sightings_of(record)} == {True}


def is_synced(record: Record) -> bool:
    """Whether a synced file has its words, or those that an edit of it corrected."""
    return any(sighting.synced for sighting in all_sightings(record))


def has_kind(record: Record) -> bool:
    return record.kind not in (KIND_UNSPECIFIED, KIND_NONE)


def is_talk(record: Record) -> bool:
    """Whether it is a captured turn, and no statement."""
    return not has_kind(record) and is_captured(record)


def is_participants(record: Record) -> bool:
    """Whether it is talk, and only people other than the user have said it."""
    return is_talk(record) and all(each.by_participant for each in sightings_of(record))


def turn_ids(record: Record) -> list[str]:
    """Ids of the turns that a statement was taken from, those of its shown wording first."""
    ids = (each for sighting in all_sightings(record) for each in sighting.turn_ids[::-1])
    return list(dict.fromkeys(ids))


def rejected_by(record: Record) -> str:
    """The id of the turn that corrected it, unless someone has vouched for it since."""
    is_rejected = record.rejected_by and authority(record) is Authority.ASSISTANT
    return record.rejected_by if is_rejected else ""


def firmness(record: Record) -> float:
    """How surely and how often it was said. A memory that was stored once on purpose has 100."""
    said = sum(sighting.count for sighting in dating_sightings(record))
    said += record.restatements
    confidence = record.confidence if is_captured(record) else GIVEN
    return confidence * (1 + math.log2(said) / 2)


def sources_of(record: Record) -> set[str]:
    return {sighting.source for sighting in sightings_of(record)}


def credited_sources(record: Record) -> set[str]:
    """Those by which a filter finds it. After a correction by nobody, the earlier ones stay."""
    seen = sightings_of(record)
    credited = all_sightings(record) if any(map(is_anonymous_edit, seen)) else seen
    return {sighting.source for sighting in credited} - {""}


def credited_sessions(record: Record) -> set[str]:
    """Those by which a filter finds it."""
    return {sighting.session_id for sighting in all_sightings(record)} - {""}


def is_anothers(record: Record, sources: set[str]) -> bool:
    """Whether it is known that none of these sources said it."""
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
    """The sightings that give a record its times. An assistant's count only if alone."""
    every = sightings_of(record)
    if len(every) == 1:
        return every
    return [each for each in every if sighting_authority(each) > Authority.ASSISTANT] or every


def first_occurred(record: Record) -> int:
    return min(sighting.first_us for sighting in dating_sightings(record))


def last_occurred(record: Record) -> int:
    return max(sighting.last_us for sighting in dating_sightings(record))


def last_said(record: Record) -> tuple[int, str]:
    """When it was last sighted or edited, and its id to break a tie."""
    times = (max(each.last_us, each.edited_us or each.last_us) for each in dating_sightings(record))
    return max(times), record.id


def precedence(record: Record) -> tuple[bool, int, str]:
    """Sorts conflicting records so that the one which holds is last: an assistant's never does."""
    return authority(record) > Authority.ASSISTANT, *last_said(record)


def overrules(record: Record, other: Record) -> bool:
    """Whether `record` is the one that holds, should the two conflict."""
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
