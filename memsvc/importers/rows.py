"""The rows that every reader yields, and their conversion into `Entry` messages."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from memsvc.api.messages import build
from memsvc.errors import InvalidArgument
from memsvc.importers.dates import DateOrder, read_date
from memsvc.v1.memory_pb2 import Entry, Memory
from memsvc.v1.record_pb2 import Kind

# Entry fields that a column does not set just by its name, which often means something else.
_NO_COLUMNS = ("kind", "synced", "mask_secrets")
FIELDS = (*(f.name for f in Entry.DESCRIPTOR.fields if f.name not in _NO_COLUMNS), "session_id")
TIME_FIELDS = ("occurred_at", "expires_at")

# Other column names for each field, the likeliest first. They count only if the field's own name is
# absent.
ALIASES = {
    "text": ("memory", "content", "note", "notes", "fact"),
    "tags": ("tag", "labels"),
    "session_id": ("session",),
    "occurred_at": ("occurred", "timestamp", "datetime", "date", "when", "created_at", "created"),
    "expires_at": ("expires", "expiry", "expiration_date"),
    "pinned": ("pin",),
}
_YES = {"true", "t", "yes", "y", "1", "1.0", "x", "on", "wahr", "ja", "vrai", "oui", "verdadero"}
_NO = {"false", "f", "no", "n", "0", "0.0", "off", "falsch", "nein", "faux", "non", "falso"}
# How databases and spreadsheets write null. Applied only to flags, dates and the metadata column.
_NOTHING = {"null", "none", "nan", "nat", "na", "n/a", "#n/a", "-", "\\n"}
_BOOKKEEPING = set(Memory.DESCRIPTOR.fields_by_name) - {"kind"}
_KINDS = {name.removeprefix("KIND_"): number for name, number in Kind.items()}


@dataclass(frozen=True)
class Row:
    """One entry as read from a file: its line number and its raw values."""

    line: int
    values: dict[str, Any]


@dataclass(frozen=True)
class Notice:
    """A warning about one line of a file. The file is still imported."""

    line: int
    message: str


class NoEntries(InvalidArgument):
    """Raised for a valid file that holds nothing to import."""


@dataclass(frozen=True)
class Note:
    """A validated entry, ready to write. `place` is its file and line, for errors."""

    place: str
    entry: Entry
    session_id: str
    has_secret: bool = False


def fault(name: str, line: int, message: str) -> InvalidArgument:
    return InvalidArgument(f"{name}, line {line}: {message}")


@contextmanager
def at_line(name: str, line: int) -> Iterator[None]:
    try:
        yield
    except InvalidArgument as error:
        raise fault(name, line, str(error)) from None


def plain_name(name: str) -> str:
    """Normalise a column name: `Occurred At`, `occurredAt` and `OCCURRED_AT` give `occurredat`."""
    return re.sub(r"[\W_]+", "", name).casefold()


def field_names(names: Iterable[str]) -> dict[str, str]:
    """Map each entry field to the column or key among `names` that supplies it."""
    by_plain: dict[str, list[str]] = {}
    for name in names:
        by_plain.setdefault(plain_name(name), []).append(name)
    found = {}
    for field in FIELDS:
        spellings = map(plain_name, (field, *ALIASES.get(field, ())))
        match next((by_plain[s] for s in spellings if s in by_plain), []):
            case [name]:
                found[field] = name
            case [first, second, *_]:
                raise InvalidArgument(f"{first!r} and {second!r} both give {field}; rename one")
    return found


def with_text_from(values: Mapping[str, Any], column: str) -> dict[str, Any]:
    """Rename `column` to `text` in a row's values. An existing `text` becomes metadata."""
    names = {"text": "metadata.text", plain_name(column): "text"}
    return {names.get(plain_name(name), name): value for name, value in values.items()}


def sort_values(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split a row's non-blank values into entry fields, under the fields' names, and the rest."""
    names = field_names(values)
    others = {name: value for name, value in values.items() if name not in names.values()}
    if "etag" in others:  # memsvc's own output: drop its ids, counts and the like
        others = {n: v for n, v in others.items() if n not in _BOOKKEEPING}
    return _filled({field: values[name] for field, name in names.items()}), _filled(others)


def take_kinds(rows: Iterable[tuple[dict[str, Any], dict[str, Any]]]) -> None:
    """Move the `kind` column from each row's other values to its fields, if every value is a
    kind."""
    found = [
        (fields, others, name, str(value).strip().upper().removeprefix("KIND_"))
        for fields, others in rows
        for name, value in others.items()
        if plain_name(name) == "kind"
    ]
    if all(word in _KINDS for *_, word in found):
        for fields, others, name, word in found:
            fields["kind"] = _KINDS[word]
            del others[name]


def to_entry(
    fields: Mapping[str, Any], others: Mapping[str, Any], order: DateOrder | None
) -> Entry:
    """Build an `Entry` from a row's `fields`. The `others` become its metadata."""
    entry = {"text": _stripped(fields["text"]), "metadata": _metadata(fields, others)}
    for name, value in fields.items():
        if name in ("source", "key"):
            entry[name] = scalar_text(value)
        elif name in ("tags", "supersedes"):
            entry[name] = _list(value)
        elif name == "kind":
            entry[name] = value
        elif _is_nothing(value):
            continue
        elif name in ("pinned", "keep_separate", "keep_secrets"):
            entry[name] = _flag(name, value)
        elif name in TIME_FIELDS:
            entry[name] = read_date(str(value), name, order)
    return build(Entry, entry)


def scalar_text(value: object) -> object:
    """Turn a number into a string and strip a string. Other values stay, for `build` to check."""
    return json.dumps(value) if isinstance(value, int | float) else _stripped(value)


def _stripped(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _filled(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if _stripped(value) not in (None, "")}


def _is_nothing(value: object) -> bool:
    return str(value).strip().casefold() in _NOTHING


def _list(value: object) -> list[object]:
    if isinstance(value, str):
        try:
            parsed = json.loads(value)
        except (ValueError, RecursionError):
            parsed = None
        value = parsed if isinstance(parsed, list) else _split_list(value.strip())
    items = map(scalar_text, value if isinstance(value, list) else [value])
    return [item for item in items if item not in (None, "")]


def _split_list(text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]"):  # as Python prints a list
        return [part.strip().strip("'\"") for part in text[1:-1].split(",")]
    return re.split(r"[,;|\n]", text)


def _flag(name: str, value: object) -> bool:
    word = str(value).strip().casefold()
    if word not in _YES | _NO:
        raise InvalidArgument(f"{name}: {word[:40]!r} is neither true nor false")
    return word in _YES


def _metadata(fields: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, str]:
    given = fields.get("metadata", {})
    if isinstance(given, str):
        try:
            given = {} if _is_nothing(given) else json.loads(given)
        except (ValueError, RecursionError):
            given = None
    if not isinstance(given, dict):
        raise InvalidArgument('metadata: must be a JSON object, such as {"project": "kiln"}')
    pairs = {name.removeprefix("metadata."): _stripped(v) for name, v in others.items()} | given
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in pairs.items()
        if value is not None
    }
