"""Turns a stored record into the memory that readers see."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from memsvc.api import limits, records
from memsvc.decay import levels
from memsvc.decay.policy import Policy
from memsvc.engine import stored_policy
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import Aborted
from memsvc.v1.memory_pb2 import Memory, Sighting, Version
from memsvc.v1.record_pb2 import LEVEL_FULL, Record, Wording

# The most text in a memory's sightings, and again in its versions, so that two memories fit in a
# reply.
DETAIL_BYTES = limits.MESSAGE_BYTES // 8
# The same limit for Get, which returns one memory. It fits every wording that a record can hold, so
# that a caller can pass any of them to Split.
FULL_DETAIL_BYTES = limits.MESSAGE_BYTES // 3

Fetch = Callable[[Sequence[str]], Iterable[Record]]


def timestamp(micros: int) -> Timestamp:
    _set(stamp := Timestamp(), micros)
    return stamp


def _set(stamp: Timestamp, micros: int) -> None:
    stamp.seconds, stamp.nanos = micros // 1_000_000, micros % 1_000_000 * 1000


def check_etag(record: Record, etag: str) -> None:
    if etag and etag != records.etag_of(record):
        raise Aborted("etag: the memory has changed since it was read; read it again")


def fill_memory(memory: Memory, record: Record) -> None:
    """Copy into `memory` the fields of the record that Recall returns, except its links."""
    # A recall fills dozens of memories, and filling in place is twice as quick as copying.
    wording = record.wordings[0]
    sighting = wording.witnesses[0]
    memory.id, memory.text, memory.key = record.id, wording.text, record.key
    memory.source, memory.session_id = sighting.source, sighting.session_id
    memory.level, memory.pinned = record.level, record.pinned
    memory.etag, memory.replaced_by = records.etag_of(record), record.replaced_by
    memory.tags.extend(record.tags[:])
    _set(memory.occurred_at, records.last_occurred(record))
    _set(memory.recorded_at, record.recorded_us)
    _set(memory.last_referenced, record.referenced_us)
    if record.kind:
        memory.kind = record.kind
    if sighting.captured:
        memory.captured = records.is_captured(record)
        memory.rejected_by = records.rejected_by(record)
    if record.level != LEVEL_FULL:
        memory.original_erased = levels.is_erased(record)
    if record.metadata:
        memory.metadata.update(record.metadata)
    if record.HasField("expires_us"):
        _set(memory.expires_at, record.expires_us)


def add_conflicts(memory: Memory, record: Record, live: Mapping[str, Record]) -> None:
    others = [live[each] for each in record.conflicts_with if each in live]
    memory.conflicts_with.extend(other.id for other in others)
    later = [other for other in others if records.overrules(other, record)]
    memory.outdated_by.extend(other.id for other in sorted(later, key=records.precedence)[::-1])


def to_listed_memory(
    record: Record, live: Mapping[str, Record], policy: Policy, now: int
) -> Memory:
    """The record as List returns it, with its links and its fading and eviction times.

    `live` maps ids to the live records that this record is linked to.
    """
    fill_memory(memory := Memory(), record)
    add_conflicts(memory, record, live)
    memory.same_as.extend(each for each in (*record.covered_by, *record.covers) if each in live)
    memory.turn_ids.extend(records.turn_ids(record)[: limits.STATEMENT_LINKS])
    memory.probably_same_as.extend(
        each
        for each in memory.same_as
        if each in record.probably_covers or record.id in live[each].probably_covers
    )
    if (due := policy.due(record)) is not None:
        _set(memory.fades_at, due)
    if (end := policy.evicted_at(record, now)) is not None:
        _set(memory.evicts_at, end)
    is_merged = len(record.wordings) > 1 or any(each in live for each in record.covered_by)
    if record.merged_us and is_merged:
        _set(memory.merged_at, record.merged_us)
    return memory


def to_full_memory(
    record: Record, fetch: Fetch, policy: Policy, now: int, detail: int = DETAIL_BYTES
) -> Memory:
    """The record as Get returns it: the listed memory, plus its sightings and earlier versions.

    `detail` limits the bytes of text in the sightings, and again in the versions.
    """
    live = {r.id: r for r in fetch(records.linked_ids(record)) if records.is_live(r, now)}
    memory = to_listed_memory(record, live, policy, now)
    if levels.can_restore(record):
        memory.original_text = records.words_of(record.wordings[0])
    room = detail
    for sighting in _sightings(record):
        if (room := room - len(sighting.text.encode())) < 0:
            sighting.text = ""
        memory.sightings.append(sighting)

    replaced = [old for old in fetch(record.history) if not records.is_expired(old, now)]
    versions = [*_own_versions(record)]
    for old in replaced:
        versions += [_version(old, old.wordings[0], old.replaced_us), *_own_versions(old)]
    room = detail
    for version in versions:
        if (room := room - version.ByteSize()) < 0:
            break
        memory.versions.append(version)
    return memory


def to_changed_memory(txn: WriteTxn, record: Record) -> Memory:
    policy = stored_policy.of(txn.view.storage, txn.view.namespace)
    return to_full_memory(record, txn.fetch, policy, txn.now)


def _sightings(record: Record) -> Iterator[Sighting]:
    """Yield a `Sighting` message for each of the record's sightings, as Get returns them.

    The first sighting of every wording comes before all the others. `to_full_memory` blanks the
    texts after a size limit, so this order shows each text once before it shows any twice.
    """
    probable = {wording.meaning for wording in records.probable_wordings(record)}
    pairs = [(place, w, each) for w in record.wordings for place, each in enumerate(w.witnesses)]
    for _, wording, sighting in sorted(pairs, key=lambda pair: pair[0] > 0):
        yield Sighting(
            text=records.words_of(wording),
            source=sighting.source,
            session_id=sighting.session_id,
            occurred_at=timestamp(sighting.last_us),
            first_occurred_at=timestamp(sighting.first_us),
            count=sighting.count,
            probable=wording.meaning in probable,
        )


def _own_versions(record: Record) -> Iterator[Version]:
    for wording in record.wordings:
        if wording.HasField("enriched_us") and records.has_words(wording):
            yield _version(record, wording, wording.enriched_us)
    for edit in record.edits:
        yield Version(
            id=record.id,
            text=edit.text,
            source=edit.source,
            occurred_at=timestamp(edit.occurred_us),
            replaced_at=timestamp(edit.edited_us),
        )


def _version(record: Record, wording: Wording, until: int) -> Version:
    return Version(
        id=record.id,
        text=records.words_of(wording),
        source=wording.witnesses[0].source,
        occurred_at=timestamp(min(sighting.first_us for sighting in wording.witnesses)),
        replaced_at=timestamp(until),
    )
