"""Masks the secrets in stored memories as they are returned, as in a briefing or a watch."""

from collections.abc import Callable, Iterable, Sequence

from memsvc.api import records
from memsvc.text import secrets
from memsvc.text.secrets.conversation import Conversation
from memsvc.text.secrets.masks import masked
from memsvc.text.secrets.screen import KEPT
from memsvc.v1.memory_pb2 import Memory
from memsvc.v1.record_pb2 import Record


def masked_text(text: str, record: Record, talk: Conversation | None = None) -> str:
    """Mask the secrets in `text`, which is the record's text or a passage or summary of it.

    A record that was stored with `keep_secrets` is not masked. `talk` has the secrets found
    elsewhere in the record's session.
    """
    if KEPT in record.tags:
        return text
    return masked(text, records.words_of(record.wordings[0]), talk=talk)


def talks_of(shown: Iterable[Record]) -> dict[str, Conversation]:
    """Find the secrets in these records, and return a `Conversation` of them for each session id.

    A secret that is recognized in one turn ("the password is x") can then be masked where another
    turn of the session repeats it without that context.
    """
    talks: dict[str, Conversation] = {}
    for record in shown:
        wording = record.wordings[0]
        text, session_id = records.words_of(wording), wording.witnesses[0].session_id
        if session_id and KEPT not in record.tags and (found := secrets.find(text)):
            talks.setdefault(session_id, Conversation()).learn(text, found)
    return talks


def mask(
    memory: Memory, record: Record, talks: dict[str, Conversation], count: Callable[[str], int]
) -> None:
    """Mask the secrets in a memory's text, names and metadata, in place.

    If masking makes the text longer than `memory.tokens`, its end is cut off. Nothing is masked if
    the record was stored with `keep_secrets`.
    """
    if KEPT in record.tags:
        return
    if (text := masked_text(memory.text, record, talks.get(memory.session_id))) != memory.text:
        while count(text) > memory.tokens:
            text, memory.shortened = text[:-1], True
        memory.text = text
    _mask_names(memory)


def mask_all(memory: Memory, held: Sequence[Record]) -> None:
    """Mask the secrets in a memory in place, with its sightings, versions and timeline.

    Unlike `mask`, this also masks secrets that were stored with `keep_secrets`. `held` has the
    memory's record and the records in its history.
    """
    originals = {record.id: records.words_of(record.wordings[0]) for record in held}
    memory.text = masked(memory.text, originals[memory.id])
    memory.original_text = masked(memory.original_text)
    for sighting in memory.sightings:
        sighting.text, sighting.source = masked(sighting.text), masked(sighting.source)
        sighting.session_id = masked(sighting.session_id)
    for version in memory.versions:
        version.text, version.source = masked(version.text), masked(version.source)
    for event in memory.timeline:  # whose text may be a summary, or cut within a secret
        event.text, event.source = masked(event.text, originals[event.id]), masked(event.source)
        event.session_id = masked(event.session_id)
    _mask_names(memory)


def _mask_names(memory: Memory) -> None:
    for field in ("key", "source", "session_id"):
        if name := getattr(memory, field):
            setattr(memory, field, masked(name))
    memory.tags[:] = map(masked, memory.tags[:])
    if pairs := {masked(n): masked(value, label=n) for n, value in memory.metadata.items()}:
        memory.metadata.clear()
        memory.metadata.update(pairs)
