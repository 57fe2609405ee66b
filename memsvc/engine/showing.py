"""Turns a stored record into the memory that readers see."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from memsvc import limits, records
from memsvc.decay.policy import Policy
from memsvc.v1.memory_pb2 import Memory, Sighting, Version
from memsvc.v1.record_pb2 import Record, Wording

# Two whole memories fit a reply, each with this much text in its sightings and as much in versions.
DETAIL_BYTES = limits.MESSAGE_BYTES // 8

Fetch = Callable[[Sequence[str]], Iterable[Record]]


def timestamp(micros: int) -> Timestamp:
    seconds, rest = divmod(micros, records.SECOND)
    return Timestamp(seconds=seconds, nanos=rest * 1000)


def etag_of(record: Record) -> str:
    return f"{record.id[-6:]}-{record.changes}"


def show(record: Record, live: Container[str] = ()) -> Memory:
    """What recall shows. Of its conflicts, only those among the `live` ids."""
    wording = record.wordings[0]
    witness = wording.witnesses[0]
    memory = Memory(
        id=record.id,
        text=wording.text,
        key=record.key,
        source=witness.source,
        session_id=witness.session_id,
        tags=record.tags,
        level=record.level,
        pinned=record.pinned,
        etag=etag_of(record),
        replaced_by=record.replaced_by,
        occurred_at=timestamp(records.last_occurred(record)),
        recorded_at=timestamp(record.recorded_us),
        last_referenced=timestamp(record.referenced_us),
    )
    if record.metadata:
        memory.metadata.update(record.metadata)
    if record.HasField("expires_us"):
        memory.expires_at.CopyFrom(timestamp(record.expires_us))
    if record.conflicts_with:
        memory.conflicts_with.extend(each for each in record.conflicts_with if each in live)
    return memory


def show_listed(record: Record, live: Container[str], policy: Policy) -> Memory:
    memory = show(record, live)
    if (due := policy.due(record)) is not None:
        memory.fades_at.CopyFrom(timestamp(due))
    return memory


def show_whole(record: Record, fetch: Fetch, policy: Policy, now: int) -> Memory:
    """With its sightings and versions."""
    live = {other.id for other in fetch(record.conflicts_with) if records.is_live(other, now)}
    memory = show_listed(record, live, policy)
    room = DETAIL_BYTES
    for sighting in _sightings(record):
        if (room := room - len(sighting.text.encode())) < 0:
            sighting.text = ""
        memory.sightings.append(sighting)

    replaced = [old for old in fetch(record.history) if not records.is_expired(old, now)]
    versions = [*_own_versions(record)]
    for old in replaced:
        versions += [_version(old, old.wordings[0], old.replaced_us), *_own_versions(old)]
    room = DETAIL_BYTES
    for version in versions:
        if (room := room - version.ByteSize()) < 0:
            break
        memory.versions.append(version)
    return memory


def _sightings(record: Record) -> Iterator[Sighting]:
    """Each wording's first sighting goes before the repeats, to be the last to lose its text."""
    pairs = [(place, w, each) for w in record.wordings for place, each in enumerate(w.witnesses)]
    for _, wording, witness in sorted(pairs, key=lambda pair: pair[0] > 0):
        yield Sighting(
            text=wording.text,
            source=witness.source,
            session_id=witness.session_id,
            occurred_at=timestamp(witness.last_us),
            first_occurred_at=timestamp(witness.first_us),
            count=witness.count,
        )


def _own_versions(record: Record) -> Iterator[Version]:
    for wording in record.wordings:
        if wording.HasField("enriched_us") and wording.text:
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
        text=wording.text,
        source=wording.witnesses[0].source,
        occurred_at=timestamp(min(witness.first_us for witness in wording.witnesses)),
        replaced_at=timestamp(until),
    )
