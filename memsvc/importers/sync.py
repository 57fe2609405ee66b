"""Syncs the store with a file or folder: writes what is new, and forgets what was removed.

Each import writes under its own session id, so the sightings in that session show what earlier runs
wrote. Only those sightings are ever forgotten, so a memory that another source also stated stays. A
memory that was edited, replaced or pinned in the store is never removed, since restoring the file
would not bring that change back.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from memsvc.api import records
from memsvc.client import Client
from memsvc.errors import Aborted
from memsvc.importers.loading import Tally, drop_settled_supersedes, load, time_of, write
from memsvc.importers.rows import Note
from memsvc.text.content_hash import text_hash, wording_hash
from memsvc.text.secrets.screen import as_stored
from memsvc.v1.memory_pb2 import Entry
from memsvc.v1.record_pb2 import KIND_UNSPECIFIED, Edit, Record, Witness, Wording


class _Fact(NamedTuple):
    """The identity of a write: its text's hash, its key and its metadata."""

    digest: bytes
    key: str
    metadata: frozenset[tuple[str, str]]


class _Slot(NamedTuple):
    """A fact together with the source (the file) that states it."""

    fact: _Fact
    source: str


@dataclass(frozen=True)
class Held:
    """A sighting that an earlier import of the same path wrote, with its record."""

    fact: _Fact
    text: str
    record: Record
    sighting: Witness

    @property
    def unit(self) -> tuple[str, str]:
        """The (memory id, source) pair, which is the smallest unit that `Forget` can remove."""
        return self.record.id, self.sighting.source

    @property
    def is_alone(self) -> bool:
        return len(records.sightings_of(self.record)) == 1 and not self.record.edits

    @property
    def is_edited(self) -> bool:
        """True if the memory was edited or relabelled in the store. A sync's own edits do not
        count."""
        editors = (w.source for w in records.all_sightings(self.record) if w.is_edit or w.edited_us)
        is_reworded = any(not each.startswith(records.IMPORT_SESSION) for each in editors)
        return is_reworded or self.record.relabelled

    @property
    def is_pinned_in_store(self) -> bool:
        return self.record.pinned and not any(w.pinned for w in records.all_sightings(self.record))


@dataclass
class Changes:
    session_id: str
    unread: set[str]  # sources that could not be read; their memories stay
    unchanged: int = 0
    to_write: list[Note] = field(default_factory=list)
    # To be removed, since no file has their text now.
    retired: list[Held] = field(default_factory=list)
    # Ids of memories that the files no longer have, but that were changed in the store.
    kept: set[str] = field(default_factory=set)
    # Old sightings to be replaced by a note, as for a new tag or file name, while the memory keeps
    # its id.
    carried: list[tuple[Held, Note]] = field(default_factory=list)
    to_forget: set[tuple[str, str]] = field(default_factory=set)
    # Unchanged sightings from an import without sync. Writing them again marks them as synced.
    to_mark: list[tuple[Held, Note]] = field(default_factory=list)


def compare(
    client: Client, notes: Sequence[Note], session_id: str, is_unread: Callable[[str], bool]
) -> Changes:
    """Compare the notes with the store, and return the changes that `apply` would make.

    Memories from a source that could not be read are left alone.
    """
    now = time.time_ns() // 1000
    held = list(_sightings(client, session_id))
    own_ids = {old.record.id for old in held}
    unread = set(filter(is_unread, {old.sighting.source for old in held} - {session_id}))
    held = [old for old in held if old.sighting.source not in unread]
    facts = {(old.fact, old.sighting.source) for old in held}
    notes = [_as_held(note, facts) for note in notes]
    wanted: dict[_Slot, list[Note]] = defaultdict(list)
    for note in notes:
        if note.session_id == session_id and _expiry(note.entry) > now:
            note.entry.synced = True
            wanted[_Slot(_fact(note.entry), note.entry.source)].append(note)
    current, stale = _matched(held, wanted)
    changes = Changes(session_id, unread, to_forget={old.unit for old in stale})

    settled = _settled(current, wanted, changes.to_forget)
    new = [note for same in wanted.values() for note in same if id(note) not in settled]
    by_fact = {slot.fact: same[0] for slot, same in wanted.items()}
    renamed = _Renamed(held, new, {note.entry.source for note in notes})
    for old in (each for each in held if each.unit in changes.to_forget):
        successor = by_fact.get(old.fact) or renamed.successor(old)
        is_old_value = old.record.key and old.record.replaced_by in own_ids
        is_replaced_in_store = old.record.replaced_by and not is_old_value
        if successor and is_replaced_in_store and not old.record.key:
            _dated(successor, old)  # or it would overrule the memory that replaced it
        if successor and _can_carry(old, successor, now):
            changes.carried.append((old, successor))
        elif old.is_edited or old.is_pinned_in_store or (is_replaced_in_store and not successor):
            changes.kept.add(old.record.id)
        elif successor is None and old.sighting.source != session_id:  # not a leftover stand-in
            changes.retired.append(old)
    changes.to_forget = {unit for unit in changes.to_forget if unit[0] not in changes.kept}
    changes.carried = [pair for pair in changes.carried if pair[0].unit in changes.to_forget]

    settled = _settled(current, wanted, changes.to_forget)
    corrected = {
        id(note)
        for slot, sightings in current.items()
        if any(old.is_edited and not old.record.replaced_by for old in sightings)
        for note in wanted[slot]
    }
    # Which value of a key is live depends on all its values, so write all of them or none.
    followed = [old for old in held if not old.is_edited]
    open_keys = set(_open_keys(notes, settled, corrected, followed))
    changes.to_write = [
        note
        for note in notes
        if (note.entry.key in open_keys if note.entry.key else id(note) not in settled)
    ]
    changes.unchanged = len(notes) - len(changes.to_write)
    changes.to_mark = [
        (old, wanted[slot][0])
        for slot, sightings in current.items()
        for old in sightings
        if not (old.sighting.synced or old.record.key or old.unit in changes.to_forget)
        and _can_carry(old, wanted[slot][0], now)
    ]
    return changes


def _matched(
    held: list[Held], wanted: dict[_Slot, list[Note]]
) -> tuple[dict[_Slot, list[Held]], list[Held]]:
    """Match earlier sightings to the notes. Returns the matches by slot, and the stale
    sightings."""
    facts, by_words = {old.fact for old in held}, defaultdict(list)
    for slot in wanted:
        by_words[slot.fact.digest].append(slot)
    current: dict[_Slot, list[Held]] = defaultdict(list)
    stale = []
    for old in held:
        slot = _Slot(old.fact, old.sighting.source)
        # An edit or replacement in the store wins for as long as the files have the same text, even
        # in another file or with other metadata.
        is_overruled = old.is_edited or (old.record.replaced_by and not old.record.key)
        if is_overruled and slot not in wanted:
            alike = [each for each in by_words[old.fact.digest] if each not in current]
            moved = [each for each in alike if each.fact == old.fact]
            relabelled = [e for e in alike if old.record.relabelled and e.fact not in facts]
            slot = [*moved, *relabelled, slot][0]
        same = wanted.get(slot)
        is_spare = same and old.record.keep_separate and len(current[slot]) >= len(same)
        if same and (is_overruled or _agrees(old, same)) and not is_spare:
            current[slot].append(old)
        else:
            stale.append(old)
    return current, stale


def _settled(
    current: dict[_Slot, list[Held]], wanted: dict[_Slot, list[Note]], going: set[tuple[str, str]]
) -> set[int]:
    """Return the `id()` of each note that is still stored after the units in `going` are
    forgotten."""
    settled: set[int] = set()
    for slot, sightings in current.items():
        staying = sum(1 for each in sightings if each.unit not in going)
        separate = sum(1 for note in wanted[slot] if note.entry.keep_separate)
        if staying >= max(separate, 1):
            settled.update(map(id, wanted[slot]))
    return settled


def apply(client: Client, changes: Changes, progress: Callable[[int, int], None]) -> Tally:
    """Apply the changes: forget the stale sightings, then write the new notes.

    Forgetting comes first, or an edited line would merge into the line that it replaces. So that a
    failure in between loses nothing, temporary copies of the new notes (stand-ins) are written
    before both steps and removed last. Their source is the session id, so the next run can remove
    any leftovers.
    """
    session_id = changes.session_id
    units = {unit for unit in changes.to_forget if unit[1] != session_id}
    drop_settled_supersedes(client, [*changes.to_write, *(note for _, note in changes.to_mark)])
    if units:
        _stage(client, changes, progress)
    _carry(client, changes)
    write(client, [_dated(note, old) for old, note in changes.to_mark], lambda done, total: None)
    if units:
        _forget(client, changes, lambda old: old.unit in units)

    tally = load(client, changes.to_write, progress)
    if changes.to_forget:
        _forget(client, changes, lambda old: old.sighting.source == session_id)
        tally.total_memories = client.stats().total_memories
    tally.skipped += changes.unchanged
    return tally


def _forget(client: Client, changes: Changes, is_due: Callable[[Held], bool]) -> None:
    """Forget the sightings that `is_due` selects, except in memories edited or pinned since
    `compare`."""
    session_id = changes.session_id
    keeps_its_pin = {old.record.id for old, _ in changes.carried if old.record.pinned}
    is_outdated = True
    while is_outdated:
        is_outdated = False
        due = {old.unit: old for old in _sightings(client, session_id) if is_due(old)}
        for (memory_id, source), old in due.items():
            if old.is_edited or (old.is_pinned_in_store and memory_id not in keeps_its_pin):
                changes.kept.add(memory_id)
                continue
            etag = records.etag_of(old.record)
            session = None if source == session_id else session_id  # an edit has no session id
            try:
                client.forget(memory_id, source=source or None, session_id=session, etag=etag)
            except Aborted:
                is_outdated = True
    changes.retired = [old for old in changes.retired if old.record.id not in changes.kept]


def _stage(client: Client, changes: Changes, progress: Callable[[int, int], None]) -> None:
    """Write a stand-in for each new note, marked so that it merges with no other memory."""
    now = time.time_ns() // 1000
    carried = {id(note) for _, note in changes.carried if not note.has_secret}
    new = [n for n in changes.to_write if id(n) not in carried and _expiry(n.entry) > now]
    # Secrets go first: if the service refuses them, nothing at all has changed.
    new.sort(key=lambda note: not note.has_secret)
    stand_ins = [_stand_in(note, changes.session_id) for note in new]
    for stand_in in stand_ins:
        stand_in.entry.key, stand_in.entry.keep_separate = "", True
        stand_in.entry.metadata["sync"] = "unfinished"
    write(client, stand_ins, progress)


def _carry(client: Client, changes: Changes) -> None:
    """Add a stand-in sighting to each carried memory, so that it survives losing its old sighting.

    If the note's text has changed, as with its file's name, the memory's text is updated first.
    """
    stand_ins = [_stand_in(_dated(note, old), changes.session_id) for old, note in changes.carried]
    for old, note in list(changes.carried):
        if old.fact == _fact(note.entry):
            continue
        etag = records.etag_of(old.record)
        try:
            client.update(old.record.id, text=note.entry.text, source=changes.session_id, etag=etag)
        except Aborted:  # the memory was changed meanwhile, and that change must stay
            changes.carried.remove((old, note))
    write(client, stand_ins, lambda done, total: None)


def _dated(note: Note, old: Held) -> Note:
    """Give an undated note the time of its old sighting, so that rewriting it makes it no newer."""
    if not note.entry.HasField("occurred_at"):
        note.entry.occurred_at.FromMicroseconds(old.sighting.last_us)
    return note


def _stand_in(note: Note, session_id: str) -> Note:
    entry = Entry()
    entry.CopyFrom(note.entry)
    entry.source = session_id
    for label in ("tags", "pinned", "kind", "synced", "supersedes"):
        entry.ClearField(label)
    return Note(note.place, entry, session_id)


def _as_held(note: Note, facts: set[tuple[_Fact, str]]) -> Note:
    """Return the note in redacted form if the store has it so from this source, otherwise
    unchanged."""
    if note.has_secret and (_fact(entry := as_stored(note.entry)), entry.source) in facts:
        return replace(note, entry=entry)
    return note


class _Renamed:
    """Detects renamed files, by pairing a vanished file's pieces with equal pieces of a new
    file."""

    def __init__(self, held: list[Held], new: list[Note], sources: set[str]) -> None:
        known = {old.sighting.source for old in held}
        facts = {old.fact for old in held}
        self._sources = sources
        # New notes by their text without the path label, then by file name, which a move keeps.
        self._notes: dict[str, dict[str, Note]] = defaultdict(dict)
        for note in new:
            entry = as_stored(note.entry) if note.has_secret else note.entry
            is_plain = not (entry.key or entry.metadata or _fact(note.entry) in facts)
            if entry.source not in known and is_plain:
                path = PurePosixPath(entry.source)
                for text in {note.entry.text, entry.text}:
                    self._notes[_unnamed(text, path)][path.name] = note

    def successor(self, old: Held) -> Note | None:
        source, fact = old.sighting.source, old.fact
        if source in self._sources or fact.key or fact.metadata or not old.is_alone:
            return None
        path = PurePosixPath(source)
        if not (alike := self._notes[_unnamed(old.text, path)]):
            return None
        return alike.pop(path.name, None) or alike.popitem()[1]


def _unnamed(text: str, path: PurePosixPath) -> str:
    for name in "/".join(path.parent.parts), path.stem:
        text = text.removeprefix(name).lstrip("/ >:")
    return text


def _sightings(client: Client, session_id: str) -> Iterator[Held]:
    """Yield every sighting that imports wrote under this session id.

    That includes those of memories edited or replaced since, so that a sync does not restore them.
    """
    for item in client.export():
        record = item.memory
        metadata = frozenset(record.metadata.items())
        wordings: list[Wording | Edit] = [*record.wordings, *record.edits]
        for wording in wordings:
            for sighting in wording.witnesses:
                if session_id in (sighting.session_id, sighting.source):
                    if isinstance(wording, Edit):
                        text, digest = wording.text, text_hash(wording.text)
                    else:
                        text, digest = records.words_of(wording), wording_hash(wording)
                    yield Held(_Fact(digest, record.key, metadata), text, record, sighting)


def _open_keys(
    notes: Sequence[Note], settled: set[int], corrected: set[int], held: list[Held]
) -> Iterator[str]:
    """Yield the keys that must be written again, because the store's values differ from the files'.

    A key is left alone while its last value in the files is one that was `corrected` in the store.
    """
    values, sightings = defaultdict(list), defaultdict(list)
    for note in notes:
        values[note.entry.key].append(note)
    for each in held:
        sightings[each.fact.key].append(each)
    for key in values.keys() - {""}:
        last = max(reversed(values[key]), key=_time)
        if id(last) in corrected:
            continue
        is_dated = _time(last) != records.NEVER
        # An older value needs a time to find a place in the history.
        placed = [note for note in values[key] if note is last or _time(note) != records.NEVER]
        if any(id(note) not in settled for note in placed) or any(
            each.fact != _fact(last.entry)
            or (is_dated and records.last_occurred(each.record) < _time(last))
            for each in sightings[key]
            if not each.record.replaced_by
        ):
            yield key


def _agrees(old: Held, notes: list[Note]) -> bool:
    """True if a stored sighting has the same tags, pin, kind and times as its notes in the file."""
    sighting, entries = old.sighting, [note.entry for note in notes]
    pinned = any(entry.pinned for entry in entries)
    times = [e.occurred_at.ToMicroseconds() for e in entries if e.HasField("occurred_at")]
    kinds = [KIND_UNSPECIFIED, *(entry.kind for entry in entries if entry.kind)]
    is_dated = len(times) == len(entries)
    expires, held_until = max(map(_expiry, entries)), records.expiry(old.record)
    return (
        set(sighting.tags) == {tag for entry in entries for tag in entry.tags}
        and sighting.kind == kinds[-1]
        # A rewrite would not merge, so could not mark it.
        and (sighting.synced or not old.record.keep_separate)
        and (old.record.pinned if pinned else not sighting.pinned)
        # The times of a key's value may be spread over its history.
        and (not is_dated or {sighting.first_us, sighting.last_us} <= set(times))
        and (not is_dated or bool(old.record.key) or sighting.last_us == max(times))
        and (held_until == expires if old.is_alone else held_until >= expires)
    )


def _can_carry(old: Held, note: Note, now: int) -> bool:
    """True if writing the note would update the old memory, so that it need not be recreated.

    The memory must be live, unedited and able to merge. A merge also cannot bring its expiry
    forward or change the time of a key's value.
    """
    record = old.record
    merges = not (record.keep_separate or note.entry.keep_separate or old.is_edited)
    is_redated = note.entry.HasField("occurred_at") and _time(note) != old.sighting.last_us
    outlives = records.expiry(record) > _expiry(note.entry)
    return records.is_live(record, now) and merges and not (outlives or (record.key and is_redated))


def _fact(entry: Entry) -> _Fact:
    return _Fact(text_hash(entry.text), entry.key, frozenset(entry.metadata.items()))


def _time(note: Note) -> int:
    """Return when a note occurred, in microseconds. An undated note sorts after all dated ones."""
    return time_of(note.entry, "occurred_at")


def _expiry(entry: Entry) -> int:
    return time_of(entry, "expires_at")
