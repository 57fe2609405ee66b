"""What each session has been shown. It is saved, since a session may outlast the process."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memsvc.assistant.paths import digest, save
from memsvc.v1.memory_pb2 import Memory

LIFETIME_SECONDS = 30 * 24 * 3600


@dataclass
class Seen:
    session_id: str
    cleared_ns: int = 0  # when its context was last cleared or compacted
    shown: dict[str, str] = field(default_factory=dict)  # a memory's id -> a hash of its text

    def has(self, memory: Memory) -> bool:
        """A memory whose text was changed is new."""
        shown = self.shown.get(memory.id)
        return shown is not None and (memory.shortened or shown == digest(memory.text))

    def add(self, memory: Memory) -> None:
        self.shown[memory.id] = digest(memory.text)


class Sessions:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsaved: dict[str, Seen] = {}  # while it is written, or on a full disk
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
