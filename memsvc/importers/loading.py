"""Writes imported notes to the store, so that importing them again adds nothing.

Dedup absorbs most repeats. Three kinds of note must be left out here instead: an old value of a
key, a `keep_separate` note that is already stored, and an expired note. They are found by reading
the store, not a log of earlier runs, so a note that was forgotten since is imported again.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

from memsvc.api import limits
from memsvc.api.limits import HISTORY
from memsvc.api.messages import batches, build
from memsvc.api.records import IMPORT_SESSION, NEVER
from memsvc.client import Client
from memsvc.errors import InvalidArgument, NotFound
from memsvc.importers.chats import Conversation
from memsvc.importers.chats.conversation import ExportedMessage
from memsvc.importers.rows import Note
from memsvc.text.secrets.screen import Screen, as_stored
from memsvc.v1.memory_pb2 import ConversationMessage, Entry, Memory, Version

# Small enough that the progress moves and that a request is embedded well within its timeout.
BATCH_ENTRIES = 200
BATCH_BYTES = limits.TEXT_BYTES


@dataclass
class Tally:
    stored: int = 0
    merged: int = 0
    skipped: int = 0
    total_memories: int = 0
    statements: int = 0
    rewound: int = 0

    def add(self, later: "Tally") -> None:
        self.stored += later.stored
        self.merged += later.merged
        self.skipped += later.skipped
        self.statements += later.statements
        self.rewound += later.rewound
        self.total_memories = later.total_memories


def load(client: Client, notes: Sequence[Note], progress: Callable[[int, int], None]) -> Tally:
    """Write the notes that the store lacks, in the order of the file."""
    now = time.time_ns() // 1000
    live = [note for note in notes if time_of(note.entry, "expires_at") > now]
    held = {
        id(note) for note in (*_held_values(client, live, now), *_held_separately(client, live))
    }
    wanted = [note for note in live if id(note) not in held]
    drop_settled_supersedes(client, wanted)
    tally = write(client, wanted, progress)
    tally.skipped = len(notes) - len(wanted)
    tally.total_memories = client.stats().total_memories
    return tally


def write(client: Client, notes: Sequence[Note], progress: Callable[[int, int], None]) -> Tally:
    tally = Tally()
    for session_id, run in groupby(notes, lambda note: note.session_id):
        for batch in batches((note.entry for note in run), BATCH_ENTRIES, BATCH_BYTES):
            done = tally.stored + tally.merged
            with naming(notes[done : done + len(batch)]):
                reply = client.store(batch, session_id=session_id)
            tally.stored += reply.stored
            tally.merged += reply.merged
            progress(tally.stored + tally.merged, len(notes))
    return tally


@contextmanager
def naming(notes: Sequence[Note]) -> Iterator[None]:
    """Rewrite an error about `entries[N]` of a request to name that note's file and line
    instead."""
    try:
        yield
    except InvalidArgument as error:
        if found := re.match(r"entries\[(\d+)][.:] ?(.*)", str(error), re.DOTALL):
            raise InvalidArgument(f"{notes[int(found[1])].place}: {found[2]}") from None
        raise


def remember(client: Client, conversation: Conversation) -> Tally:
    """Rewind a conversation's abandoned messages, and send the others to `Remember`.

    The service skips abandoned messages that it never had, and live ones that it has already.
    """
    tally = Tally()
    for batch in _in_batches(conversation.abandoned):
        tally.rewound += client.rewind(batch, session_id=conversation.session_id).rewound
    for batch in _in_batches(conversation.messages):
        reply = client.remember(batch, session_id=conversation.session_id, tags=conversation.tags)
        tally.add(Tally(reply.stored, reply.merged, reply.skipped, reply.total_memories))
        tally.statements += len(reply.statement_ids)
    return tally


def _in_batches(messages: Sequence[ExportedMessage]) -> Iterator[list[ConversationMessage]]:
    built = (build(ConversationMessage, each) for each in messages)
    return batches(built, BATCH_ENTRIES, BATCH_BYTES)


def _held_values(client: Client, notes: Sequence[Note], now: int) -> Iterator[Note]:
    """Yield the keyed notes to skip, because writing them would only repeat their key's history."""
    by_key = defaultdict(list)
    for note in notes:
        if note.entry.key:
            by_key[note.entry.key].append(note)
    for key, values in by_key.items():
        try:
            memory = client.get(key=key)
        except NotFound:
            continue
        known = {memory.text, *(version.text for version in memory.versions)}
        # A note without a time occurs now, and of two at one time the later line wins.
        last = max(reversed(values), key=lambda note: time_of(note.entry, "occurred_at", now))
        for note in values:
            if note is last:
                outdated = time_of(note.entry, "occurred_at") < time_of(memory, "occurred_at")
                repeats = not known.isdisjoint(_texts(note)) and outdated
            else:
                up_to_date = memory.text in _texts(last)
                repeats = not known.isdisjoint(_texts(note)) or (
                    up_to_date and not _fits_history(note, memory)
                )
            if repeats:
                yield note


def _forms(note: Note) -> list[Entry]:
    """Return the note's entry and, if it has a secret, also the redacted form that may be
    stored."""
    return [note.entry, as_stored(note.entry)] if note.has_secret else [note.entry]


def _texts(note: Note) -> set[str]:
    return {entry.text for entry in _forms(note)}


def _fits_history(note: Note, memory: Memory) -> bool:
    """True if an older value would stay in the key's history.

    It needs a time, and if the history is full it must be newer than the oldest version.
    """
    if not note.entry.HasField("occurred_at"):
        return False
    times = [time_of(version, "occurred_at") for version in memory.versions]
    return len(times) < HISTORY or time_of(note.entry, "occurred_at") > min(times)


def _held_separately(client: Client, notes: Sequence[Note]) -> Iterator[Note]:
    """Yield the `keep_separate` notes that are already stored: one note for each matching
    memory."""
    separate = [note for note in notes if note.entry.keep_separate and not note.entry.key]
    held: Counter[object] = Counter()
    for source in {note.entry.source for note in separate}:
        for memory in client.list(source=source, page_size=limits.PAGE_SIZE):
            if memory.key:
                continue
            # Read the sightings, which keep the original text even if a merge has changed the
            # memory's.
            held.update(
                {
                    (seen.text, source, _named(seen.session_id), frozenset(memory.metadata.items()))
                    for seen in client.get(memory.id).sightings
                    if seen.source in (source, Screen("redact").name("source", source))
                }
            )
    for note in separate:
        source, session_id = note.entry.source, _named(note.session_id)
        for entry in _forms(note):
            identity = (entry.text, source, session_id, frozenset(entry.metadata.items()))
            if held[identity]:
                held[identity] -= 1
                yield note
                break


def _named(session_id: str) -> str:
    """Return the session id, or "" if the importer made it up from the file's path.

    So the notes of a copy of the file elsewhere compare as equal.
    """
    return "" if session_id.startswith(IMPORT_SESSION) else session_id


def drop_settled_supersedes(client: Client, notes: Sequence[Note]) -> None:
    for note in notes:
        try:
            live = [id for id in note.entry.supersedes if not client.get(id).replaced_by]
        except (NotFound, InvalidArgument) as error:
            raise type(error)(f"{note.place}: supersedes: {error}") from None
        note.entry.supersedes[:] = live


def time_of(message: Entry | Memory | Version, field: str, unset: int = NEVER) -> int:
    """Return a timestamp field in microseconds, or `unset` (by default, the far future) if not
    set."""
    return getattr(message, field).ToMicroseconds() if message.HasField(field) else unset
