"""TOML, edited in place: other settings and all comments stay."""

import difflib
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit

from memsvc.assistant.setup.editable import Editable, Keys, value_at


class Document(Editable):
    """Raises `tomllib.TOMLDecodeError` for a text that is broken."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._read(text)

    def remove(self, keys: Keys) -> None:
        document = tomlkit.parse(self.text)
        del value_at(document, keys[:-1])[keys[-1]]
        # To tomlkit, the comments above the next table belong to the removed one.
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
            with suppress(tomllib.TOMLDecodeError):  # an inline table cannot be added to this way
                self._append(keys, value)
                return
        document = tomlkit.parse(self.text)
        value_at(document, keys[:-1])[keys[-1]] = value
        self._read(document.as_string())

    def _append(self, keys: Keys, table: dict[Any, Any]) -> None:
        """At the end, where it parts no comment from its table and takes in no other setting."""
        for key in reversed(keys):
            table = {key: table}
        self._read("\n\n".join(filter(None, [self.text.rstrip(), tomlkit.dumps(table)])))

    def _read(self, text: str) -> None:
        self.value = tomllib.loads(text)
        self.text = text.replace("\r\n", "\n").replace("\n", self._newline)
