"""Reads entries from JSON Lines, a JSON array, or an object that holds such an array."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from memsvc.importers.json_paths import not_read
from memsvc.importers.rows import Notice, Row, fault, field_names, plain_name

_SPACE = re.compile(r"(?:\s+|(?://|#).*)*+")  # whitespace, and comments between values
_LISTS = ("entries", "memories", "results", "items", "data", "notes", "records", "entities")


def read_json(text: str, name: str, text_key: str | None) -> Iterator[Row | Notice]:
    reader = _Reader(text, name)
    for start, value in reader.values():
        if isinstance(value, dict) and list(value) == ["stats"]:
            continue  # the last line of `memsvc recall --json`
        shared: dict[str, Any] = {}
        if isinstance(value, list):
            entries = reader.elements(start)
        elif keys := _lists(value, text_key):
            entries = chain(*(reader.elements(reader.member(start, key)) for key in keys))
            if others := [
                k for k in value if k not in keys and isinstance(value[k], list) and value[k]
            ]:
                yield not_read(reader.line_at(start), others)
            if isinstance(value.get("next"), str) and value["next"]:
                yield Notice(reader.line_at(start), "this is one page of several; import each")
            shared = {"session_id": value["session_id"]} if "session_id" in value else {}
        else:
            entries = iter([(start, value)])
        for position, entry in entries:
            line = reader.line_at(position)
            if isinstance(entry, str):
                entry = {"text": entry}
            if not isinstance(entry, dict):
                raise fault(name, line, 'an entry must be a string or such as {"text": "..."}')
            yield Row(line, shared | entry)


def _lists(value: object, text_key: str | None) -> list[str]:
    """Return the keys under which a wrapper object lists its entries, or [] if it is no wrapper.

    Examples are `entries` in a Store request, and `entities` and `relations` in a knowledge graph.
    """
    if not isinstance(value, dict):
        return []
    if text_key and plain_name(text_key.partition(".")[0]) in map(plain_name, value):
        return []
    arrays = [key for key in value if isinstance(value[key], list)]
    first = next((key for key in _LISTS if key in arrays), None)
    if not first or "text" in field_names(value.keys() - {first}):
        return []
    return [key for key in arrays if key in (first, "relations")]


class _Reader:
    """Decodes JSON one value at a time, to know each value's position, which `json.loads` hides."""

    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._name = name
        self._decoder = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=lambda _: None)
        self._counted, self._line = 0, 1

    def values(self) -> Iterator[tuple[int, Any]]:
        position = self._skip(0)
        while position < len(self._text):
            value, end = self._decode(position)
            yield position, value
            position = self._skip(end, ",")

    def elements(self, array: int) -> Iterator[tuple[int, Any]]:
        position = self._skip(array, "[")
        while self._text[position] != "]":
            value, end = self._decode(position)
            yield position, value
            position = self._skip(end, ",")

    def member(self, start: int, wanted: str) -> int:
        position = self._skip(start, "{")
        while True:
            key, end = self._decode(position)
            position = self._skip(end, ":")
            if key == wanted:
                return position
            position = self._skip(self._decode(position)[1], ",")

    def line_at(self, position: int) -> int:
        """Return the line number of a position. Positions must be asked for in rising order."""
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return self._line

    def _skip(self, position: int, mark: str = "") -> int:
        space = _SPACE.match(self._text, position)
        assert space
        if mark and self._text.startswith(mark, space.end()):
            return self._skip(space.end() + 1)
        return space.end()

    def _decode(self, position: int) -> tuple[Any, int]:
        try:
            return self._decoder.raw_decode(self._text, position)
        except json.JSONDecodeError as error:
            # What is missing at the end of a line is noticed only at the start of the next.
            unfinished = error.pos > position and (error.colno == 1 or error.pos >= len(self._text))
            at = len(self._text[: error.pos].rstrip()) if unfinished else error.pos
            where = "the end of the line" if unfinished else f"column {error.colno}"
            problem = f"not valid JSON: {error.msg.removesuffix(' at')} at {where}"
        except ValueError as error:
            at, problem = position, str(error)
        except RecursionError:
            at, problem = position, "the JSON is nested too deeply"
        raise fault(self._name, self._text.count("\n", 0, at) + 1, problem)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"the key {key!r} is there twice; keep one")
    return found
