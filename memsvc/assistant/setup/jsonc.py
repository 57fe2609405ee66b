"""JSON with comments and trailing commas, edited in place: the rest of the text stays as it is.

Comments and trailing commas are overwritten with spaces, so the standard parser reads the text and
its positions hold for the original.
"""

import json
import re
from typing import Any, NamedTuple

from memsvc.assistant.setup.editable import Editable, Keys

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_TOKEN = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """The offsets of an object's member or an array's element: its start, its value and its end."""

    key: str | int
    start: int
    value: int
    end: int


class Document(Editable):
    """An editable JSONC text. Empty text is `{}`; broken text raises `json.JSONDecodeError`."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if not _blanked(_COMMENT, text).strip():
            text = (text.rstrip() + self._newline + "{}").lstrip() + self._newline
        self._read(text)
        indented = re.search(r"^[ \t]+(?=\")", text, re.MULTILINE)
        self._step = indented[0] if indented else "  "

    @property
    def is_plain_json(self) -> bool:
        return self._plain == self.text

    def remove(self, keys: Keys) -> None:
        parent, item = self._locate(keys[:-1]), self._locate(keys)
        start = len(self.text[: item.start].rstrip(" \t"))
        end = item.end
        comma = self._comma_after(end)
        if comma == end:
            end, comma = end + 1, None
        elif comma is None:
            before = self._uncommented[: item.start].rstrip()
            comma = len(before) - 1 if before.endswith(",") else None
        rest_of_line = re.compile(r"[ \t]*\r?\n").match(self.text, end)
        if rest_of_line and self.text[start - 1] == "\n":
            end = rest_of_line.end()
        if not (self.text[parent.value + 1 : start] + self.text[end : parent.end - 1]).strip():
            start, end = parent.value + 1, parent.end - 1
        self._splice((start, end, ""), *([] if comma is None else [(comma, comma + 1, "")]))

    def is_empty(self, keys: Keys) -> bool:
        item = self._locate(keys)
        return not self.text[item.value + 1 : item.end - 1].strip()

    def _put(self, keys: Keys, value: Any) -> None:
        if item := self._find(keys):
            self._splice((item.value, item.end, self._render(value, self._indent(item.start))))
        else:
            self._add(self._locate(keys[:-1]), keys[-1], value)

    def _read(self, text: str) -> None:
        self.text = text
        self._uncommented = _blanked(_COMMENT, text)
        self._plain = _blanked(_TRAILING_COMMA, self._uncommented)
        self.value = json.loads(self._plain)

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(edits, key=lambda edit: edit[0])[::-1]:
            text = text[:start] + new + text[end:]
        self._read(text)

    def _add(self, parent: _Item, key: str | int, value: Any) -> None:
        """Append a member or element to `parent`, copying the layout of the item before it."""
        items, closer = self._items(parent), parent.end - 1
        place = len(self.text[:closer].rstrip())
        name = "" if isinstance(key, int) else f"{json.dumps(key, ensure_ascii=False)}: "
        if items and "\n" not in self.text[parent.value : closer]:
            new = f" {name}{self._render(value, None)}"
        else:
            outer = self._indent(parent.start) or ""
            inner = (self._indent(items[-1].start) if items else None) or outer + self._step
            new = f"{self._newline}{inner}{name}{self._render(value, inner)}"
            if not items and "\n" not in self.text[place:closer]:
                new += self._newline + outer
        if not items:
            self._splice((place, place, new))
        elif self._comma_after(items[-1].end) is None:
            self._splice((items[-1].end, items[-1].end, ","), (place, place, new))
        else:
            self._splice((place, place, f"{new},"))

    def _render(self, value: Any, indent: str | None) -> str:
        text = json.dumps(value, ensure_ascii=False, indent=None if indent is None else self._step)
        return text.replace("\n", f"{self._newline}{indent}")

    def _indent(self, position: int) -> str | None:
        """Return the indentation before a position, or `None` if other text precedes it on its
        line."""
        before = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return None if before.strip() else before

    def _comma_after(self, position: int) -> int | None:
        found = re.compile(r"\s*,").match(self._uncommented, position)
        return found.end() - 1 if found else None

    def _locate(self, keys: Keys) -> _Item:
        if item := self._find(keys):
            return item
        raise KeyError(keys)

    def _find(self, keys: Keys) -> _Item | None:
        if not keys:
            start = self._next(0)
            return _Item("", start, start, len(self._plain.rstrip()))
        # Of two members with one name the last counts, as for every parser.
        return {item.key: item for item in self._items(self._locate(keys[:-1]))}.get(keys[-1])

    def _items(self, parent: _Item) -> list[_Item]:
        items: list[_Item] = []
        end = parent.value + 1
        while (start := self._next(end)) < parent.end - 1:
            key, value = len(items), start
            if self._plain[parent.value] == "{":
                key, end = _DECODER.raw_decode(self._plain, start)
                value = self._next(end)
            _, end = _DECODER.raw_decode(self._plain, value)
            items.append(_Item(key, start, value, end))
        return items

    def _next(self, position: int) -> int:
        return next(_TOKEN.finditer(self._plain, position)).start()


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Replace what the pattern's group matches by spaces, keeping line breaks and so all
    offsets."""
    return pattern.sub(lambda found: re.sub(".", " ", found[1]) if found[1] else found[0], text)
