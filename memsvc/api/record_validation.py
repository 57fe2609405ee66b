"""Checks of an imported record, which must be one that memsvc could have written."""

import zlib
from collections.abc import Sequence

from memsvc.api import limits, records, validation
from memsvc.errors import InvalidArgument
from memsvc.v1.record_pb2 import LEVEL_FULL, LEVEL_KEYWORDS, Record, Witness

HASH_BYTES = 16
MOST_TO_COUNT_ON = 2**30  # a cap on counters, which leaves later writes room to add


def check_record(record: Record, at: str) -> None:
    """Validate an imported record. `at` is its path for errors, such as `items[3].memory`."""
    _known_fields(record, at)
    _id(f"{at}.id", record.id)
    validation.name(f"{at}.key", record.key)
    validation.name(f"{at}.session_id", record.session_id)
    validation.names(f"{at}.tags", record.tags, limits.TAGS)
    validation.metadata(f"{at}.metadata", record.metadata)
    validation.between(f"{at}.level", record.level, LEVEL_FULL, LEVEL_KEYWORDS)
    validation.between(f"{at}.uses", record.uses, 0, limits.INT32_MAX)
    validation.between(f"{at}.changes", record.changes, 0, MOST_TO_COUNT_ON)
    _times(record, at, "recorded_us", "expires_us", "referenced_us", "faded_us", "replaced_us")
    _times(record, at, "merged_us")
    _links(f"{at}.history", record.history, limits.HISTORY, record.id)
    _links(f"{at}.conflicts_with", record.conflicts_with, limits.CONFLICTS, record.id)
    for field in ("covered_by", "covers", "probably_covers", "distinct_from"):
        _links(f"{at}.{field}", getattr(record, field), limits.SAME_LINKS, record.id)
    _links(f"{at}.answer_ids", record.answer_ids, limits.ANSWERS, record.id)
    for field in ("replaced_by", "question_id", "rejected_by"):
        if other := getattr(record, field):
            _link(f"{at}.{field}", other, record.id)
    _links(f"{at}.statement_ids", record.statement_ids, limits.STATEMENT_LINKS, record.id)
    validation.kind(f"{at}.kind", record.kind)
    validation.between(f"{at}.confidence", record.confidence, 0, records.GIVEN)
    validation.between(f"{at}.format", record.format, 0, records.FORMAT)
    _wordings(record, f"{at}.wordings")
    validation.count(f"{at}.edits", record.edits, limits.EDITS)
    for place, edit in enumerate(record.edits):
        validation.text(f"{at}.edits[{place}].text", edit.text)
        validation.name(f"{at}.edits[{place}].source", edit.source)
        _times(edit, f"{at}.edits[{place}]", "occurred_us", "edited_us")
        validation.count(f"{at}.edits[{place}].witnesses", edit.witnesses, limits.SIGHTINGS)
        for number, sighting in enumerate(edit.witnesses):
            _sighting(sighting, f"{at}.edits[{place}].witnesses[{number}]")


def _known_fields(record: Record, at: str) -> None:
    known = Record()
    known.CopyFrom(record)
    known.DiscardUnknownFields()
    if known.ByteSize() != record.ByteSize():
        raise InvalidArgument(f"{at}: has fields that this memsvc does not know; upgrade it")


def _wordings(record: Record, field: str) -> None:
    if not record.wordings:
        raise InvalidArgument(f"{field}: is empty; a memory needs at least one wording")
    validation.count(field, record.wordings, limits.WORDINGS)
    for place, wording in enumerate(record.wordings):
        at = f"{field}[{place}]"
        if wording.text or place == 0:
            validation.text(f"{at}.text", wording.text)
        validation.between(f"{at}.meaning", wording.meaning, 0, MOST_TO_COUNT_ON)
        _times(wording, at, "enriched_us")
        is_shortened = place == 0 and record.level != LEVEL_FULL
        if wording.original_hash and not (
            is_shortened and len(wording.original_hash) == HASH_BYTES
        ):
            raise InvalidArgument(
                f"{at}.original_hash: must be empty, or {HASH_BYTES} bytes in the first wording "
                "of a faded memory"
            )
        if wording.original:
            _original(wording.original, f"{at}.original", record.level)
        if not wording.witnesses:
            raise InvalidArgument(f"{at}.witnesses: is empty; a wording needs at least one")
        for number, sighting in enumerate(wording.witnesses):
            _sighting(sighting, f"{at}.witnesses[{number}]")
    validation.count(f"{field}[].witnesses", list(records.sightings_of(record)), limits.SIGHTINGS)


def _original(data: bytes, at: str, level: int) -> None:
    if level == LEVEL_FULL:
        raise InvalidArgument(f"{at}: must be empty in a memory at the full level")
    inflater = zlib.decompressobj(records.RAW_DEFLATE)
    try:
        text = inflater.decompress(data, limits.TEXT_BYTES + 1).decode()
    except (zlib.error, UnicodeError):
        text = ""
    if not (text and inflater.eof):
        raise InvalidArgument(f"{at}: is no compressed text of at most 256 KiB; export it again")
    validation.text(at, text)


def _sighting(sighting: Witness, at: str) -> None:
    validation.name(f"{at}.source", sighting.source)
    validation.name(f"{at}.session_id", sighting.session_id)
    validation.names(f"{at}.tags", sighting.tags, limits.TAGS)
    validation.between(f"{at}.count", sighting.count, 1, limits.INT32_MAX)
    _links(f"{at}.turn_ids", sighting.turn_ids, limits.STATEMENT_LINKS, "")
    _times(sighting, at, "first_us", "last_us", "edited_us")
    if sighting.last_us < sighting.first_us:
        raise InvalidArgument(f"{at}.last_us: is before first_us; give the latest time")


def _times(message: object, at: str, *fields: str) -> None:
    for field in fields:
        if not validation.EARLIEST <= getattr(message, field) <= validation.LATEST:
            raise InvalidArgument(
                f"{at}.{field}: is no time in the years 1 to 9999; "
                "count it in microseconds since 1970"
            )


def _links(field: str, ids: Sequence[str], limit: int, own_id: str) -> None:
    validation.count(field, ids, limit)
    for place, each in enumerate(ids):
        _link(f"{field}[{place}]", each, own_id)


def _link(field: str, value: str, own_id: str) -> None:
    _id(field, value)
    if value == own_id:
        raise InvalidArgument(f"{field}: names the memory itself; leave it out")


def _id(field: str, value: str) -> None:
    if not records.is_id(value):
        raise InvalidArgument(
            f"{field}: is no memory id; give 16 lower-case hexadecimal digits, the first below 8"
        )
