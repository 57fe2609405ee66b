"""Accessors of a stored record: its id, its text and its times."""

import re
import zlib

from memsvc.v1.record_pb2 import Record, Witness, Wording

FORMAT = 2  # of a store and of an export

SECOND = 1_000_000  # stored times are microseconds
DAY = 86_400 * SECOND
END_OF_TIME = 253_402_300_800 * SECOND  # the year 10000, which a Timestamp cannot hold
NEVER = 2**63 - 1  # the time of what does not expire, or is not replaced
IMPORT_SESSION = "import:"  # starts a session that stands for a file or a folder

RAW_DEFLATE = -15  # zlib's name for DEFLATE without a header
_ID = re.compile(r"[0-7][0-9a-f]{15}")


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


def is_anonymous_edit(sighting: Witness) -> bool:
    return sighting.is_edit and not sighting.source


def is_captured(record: Record) -> bool:
    """Whether nobody has stored it on purpose."""
    return not record.pinned and {sighting.captured for sighting in sightings_of(record)} == {True}


def first_occurred(record: Record) -> int:
    return min(sighting.first_us for sighting in sightings_of(record))


def last_occurred(record: Record) -> int:
    return max(sighting.last_us for sighting in sightings_of(record))


def recency(record: Record) -> tuple[int, str]:
    """Of two that conflict, the one with the higher holds."""
    return last_occurred(record), record.id


def is_later(record: Record, other: Record) -> bool:
    return recency(record) > recency(other)


def linked_ids(record: Record) -> list[str]:
    return [*record.conflicts_with, *record.covered_by, *record.covers]


def is_expired(record: Record, now: int) -> bool:
    return record.HasField("expires_us") and record.expires_us <= now


def is_live(record: Record, now: int) -> bool:
    return not record.replaced_by and not is_expired(record, now)


def expiry(record: Record) -> int:
    return record.expires_us if record.HasField("expires_us") else NEVER
