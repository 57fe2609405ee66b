"""Redacts secrets in hook messages, taking each session's earlier messages into account."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from memsvc.assistant.paths import digest, save, state_folder
from memsvc.text import secrets
from memsvc.text.secrets.conversation import Conversation


class Redactor:
    """Redacts messages, saving each session's detector state on disk so that it outlasts the
    process."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsaved: dict[Path, bytes] = {}  # states that could not be saved, as on a full disk

    @classmethod
    def continuing(cls, session_id: str, otherwise: Path) -> Self:
        """Return a redactor on the folder of any store that has this session's state."""
        saved = state_folder().glob(f"*/*/{_file_name(session_id)}")
        return cls(next((path.parent for path in saved), otherwise))

    def redact(self, session_id: str, text: str) -> str:
        path = self._folder / _file_name(session_id)
        conversation = Conversation(earlier := self._state(path))
        redacted = secrets.marked(text, conversation.find_in_turn(text))
        if conversation.state or earlier:
            self._unsaved[path] = conversation.state
            with suppress(OSError):
                save(path, conversation.state.hex())
                del self._unsaved[path]
        return redacted

    def _state(self, path: Path) -> bytes:
        with suppress(OSError, ValueError):
            return self._unsaved.get(path) or bytes.fromhex(path.read_text())
        return b""


def _file_name(session_id: str) -> str:
    return f"{digest(session_id)}.secrets"
