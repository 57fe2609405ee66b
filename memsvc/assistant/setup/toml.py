"""TOML, edited in place: other settings and all comments stay."""

import difflib
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit

from memsvc.assistant.setup.editable import Editable, Keys, value_at


class Document(Editable):
    """An editable TOML text. Broken text raises `tomllib.TOMLDecodeError`."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._read(text)

    def remove(self, keys: Keys) -> None:
        document = tomlkit.parse(self.text)
        del value_at(document, keys[:-1])[keys[-1]]
        # Keep the comments that tomlkit drops: it counts those above the next table as part of the
        # removed one.
        lines = difflib.ndiff(self.text.splitlines(), document.as_string().splitlines())
        kept = (
            line[2:]
            for line in lines
            if line[0] in " +" or (line[0] == "-" and line[2:].lstrip().startswith("#"))
        )
        text = "\n".join(kept).rstrip()
        self._read(f"{text}\n" if text else "")

    def is_empty(self, keys: Keys) -> bool:
        return bool(self.get(keys) == {})

    def _put(self, keys: Keys, value: Any) -> None:
        if self.get(keys) is None and isinstance(value, dict):
            with suppress(tomllib.TOMLDecodeError):  # fails if the parent is an inline table
                self._append(keys, value)
                return
        document = tomlkit.parse(self.text)
        value_at(document, keys[:-1])[keys[-1]] = value
        self._read(document.as_string())

    def _append(self, keys: Keys, table: dict[Any, Any]) -> None:
        """Add a new table at the end of the file.

        Anywhere else, it could separate a comment from its table, or capture the settings below it.
        """
        for key in reversed(keys):
            table = {key: table}
        self._read("\n\n".join(filter(None, [self.text.rstrip(), tomlkit.dumps(table)])))

    def _read(self, text: str) -> None:
        self.value = tomllib.loads(text)
        self.text = text.replace("\r\n", "\n").replace("\n", self._newline)
