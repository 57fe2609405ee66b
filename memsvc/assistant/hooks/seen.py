"""Tracks which memories each session has been shown. It is saved, to outlast the process."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memsvc.assistant.paths import digest, save
from memsvc.mcp.fitting import Match
from memsvc.mcp.format import is_statement
from memsvc.text.wordings import sentences_of
from memsvc.v1.memory_pb2 import Memory

LIFETIME_SECONDS = 30 * 24 * 3600


@dataclass
class Seen:
    session_id: str
    cleared_ns: int = 0  # when its context was last cleared or compacted
    # Memory id -> the hashes of its text and its sentences.
    shown: dict[str, list[str]] = field(default_factory=dict)
    # The hashes of the sentences of shown statements.
    statements: list[str] = field(default_factory=list)

    def has(self, memory: Memory) -> bool:
        """True if the session has seen this memory, or for a statement all its sentences elsewhere.

        A memory whose text has changed or gained a wording counts as unseen.
        """
        if memory.id in self.shown:
            return memory.shortened or _hashes(memory) <= set(self.shown[memory.id])
        if not is_statement(memory):
            return False
        own = set(_sentences(memory))
        return any(own.issubset(hashes) for hashes in self.shown.values())

    def news(self, matches: Iterable[Match], beside: Iterable[Match] = ()) -> list[Match]:
        """Return the matches not yet shown, without any that repeat an earlier one or one in
        `beside`."""
        seen, new = deepcopy(self), []
        for each in beside:
            seen.add(each.memory)
        for each in matches:
            if not seen.has(each.memory):
                seen.add(each.memory)
                new.append(each)
        return new

    def beyond_statements(self, turn: Memory) -> str | None:
        """Return a turn's text without its already shown statements, or `None` if it has none."""
        own = _sentences(turn)
        if not turn.captured or turn.id in self.shown or own.keys().isdisjoint(self.statements):
            return None
        return " ".join(words for hashed, words in own.items() if hashed not in self.statements)

    def add(self, memory: Memory) -> None:
        known = set(self.shown.get(memory.id, ()))
        if _own_hash(memory) not in known:
            known.clear()
        self.shown[memory.id] = sorted(known | _hashes(memory))
        if is_statement(memory):
            self.statements = sorted({*self.statements, *_sentences(memory)})


def _hashes(memory: Memory) -> set[str]:
    return {_own_hash(memory), *_sentences(memory)}


def _own_hash(memory: Memory) -> str:
    """Hash a memory's text, without the bracketed extra wordings, which vary with the query."""
    return digest(memory.text.partition(" [")[0])


def _sentences(memory: Memory) -> dict[str, str]:
    """Map a hash of each sentence and its speaker to the sentence."""
    signature = f"{memory.source}: "
    unsigned = (each.removeprefix(signature) for each in sentences_of(memory.text))
    return {digest(signature + each): each for each in unsigned}


class Sessions:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsaved: dict[str, Seen] = {}  # states being saved, or that could not be saved
        for path in folder.glob("*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - LIFETIME_SECONDS:
                    path.unlink()

    def get(self, session_id: str) -> Seen:
        with suppress(OSError, ValueError, TypeError):
            unsaved = self._unsaved.get(session_id)
            return unsaved or Seen(**json.loads(self._file(session_id).read_bytes()))
        return Seen(session_id)

    def put(self, seen: Seen) -> None:
        self._unsaved[seen.session_id] = seen
        with suppress(OSError):
            save(self._file(seen.session_id), json.dumps(asdict(seen)))
            self._unsaved.pop(seen.session_id, None)

    def _file(self, session_id: str) -> Path:
        return self._folder / f"{digest(session_id)}.json"
