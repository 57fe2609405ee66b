"""An MCP client's configuration file, edited in place and written back atomically."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from memsvc.assistant.setup import jsonc, toml
from memsvc.assistant.setup.editable import Keys
from memsvc.atomic import replacing
from memsvc.errors import Aborted, FailedPrecondition
from memsvc.storage.files import copy_access


class ClientFile:
    """A JSON or a TOML file, by its suffix. One that does not exist reads as `{}`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = self._bytes()
        self._encoding = json.detect_encoding(self._saved)
        parse = toml.Document if path.suffix == ".toml" else jsonc.Document
        try:
            self._document = document = parse(self._saved.decode(self._encoding))
        except UnicodeDecodeError as error:
            line = self._saved.count(b"\n", 0, error.start) + 1
            raise FailedPrecondition(f"{path}, line {line}: not UTF-8; save it as UTF-8") from None
        except json.JSONDecodeError as error:
            raise FailedPrecondition(
                f"{path}, line {error.lineno}, column {error.colno}: broken JSON "
                f"({error.msg.removesuffix(' at')}); mend the file"
            ) from None
        except tomllib.TOMLDecodeError as error:
            raise FailedPrecondition(f"{path}: broken TOML: {error}; mend the file") from None
        if not isinstance(self.value, dict):
            raise FailedPrecondition(f"{path} holds no JSON object; mend the file")
        self._original = document.text
        self.get, self.set = document.get, document.set
        self.remove, self.is_empty = document.remove, document.is_empty

    @property
    def value(self) -> Any:
        return self._document.value

    @property
    def is_lenient_json(self) -> bool:
        """True for JSON that a strict parser rejects: comments, trailing commas or another
        encoding."""
        if not isinstance(self._document, jsonc.Document):
            return False
        return not self._document.is_plain_json or self._encoding != "utf-8"

    @property
    def changed(self) -> bool:
        return self._document.text != self._original

    def rendered(self, value: dict[str, Any]) -> str:
        """Return a value as text in this file's format."""
        document = type(self._document)("")
        document.set([], value)
        return document.text.rstrip()

    def object_at(self, *keys: str | int) -> dict[str, Any]:
        found: dict[str, Any] = self._checked(keys, dict, "an object")
        return found

    def array_at(self, *keys: str | int) -> list[Any]:
        found: list[Any] = self._checked(keys, list, "an array")
        return found

    def check_writable(self) -> None:
        target = self.path.resolve()
        folder = next(each for each in target.parents if each.exists())
        for each in (target, folder):
            if each.exists() and not os.access(each, os.W_OK):
                raise FailedPrecondition(
                    f"{each} is read-only; make it writable, or copy in what --dry-run prints"
                )

    def save(self) -> None:
        """Write the file atomically, keeping any symlink and its mode. A new file is private.

        Raises `Aborted` if another program has changed it since it was read.
        """
        target = self.path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)

        def finish(draft: Path) -> None:
            if target.exists():
                copy_access(target, draft)
            if self._bytes() != self._saved:  # Claude Code rewrites its file all the time
                raise Aborted(f"another program has just changed {self.path}; run this again")

        with replacing(target, before_rename=finish) as file:
            file.write(self._document.text.encode(self._encoding, "backslashreplace"))

    def _bytes(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise FailedPrecondition(
                f"cannot read {self.path}: {error.strerror}; make it a file that you may read"
            ) from None

    def _checked(self, keys: Keys, kind: type, called: str) -> Any:
        """Return the value at `keys`, checking that it is a `kind`. A missing or null one is
        empty."""
        if (value := self.get(keys)) is None:
            return kind()
        if not isinstance(value, kind):
            name = ".".join(map(str, keys))
            raise FailedPrecondition(f"{self.path}: {name} is not {called}; mend the file")
        return value
