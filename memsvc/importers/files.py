"""Parses one file into validated notes, chats or export items. Nothing is written to the store."""

import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath, PurePosixPath
from typing import Any

from memsvc.api import limits, validation
from memsvc.api.messages import build
from memsvc.errors import InvalidArgument
from memsvc.importers.block_references import Lookup
from memsvc.importers.chats import Chat, chat_of
from memsvc.importers.csv_rows import find_header, read_table
from memsvc.importers.dates import DateOrder, infer_order
from memsvc.importers.decoding import decode
from memsvc.importers.exports import is_export, read_export
from memsvc.importers.json_entries import read_json
from memsvc.importers.json_paths import is_nested, text_paths, with_texts_apart
from memsvc.importers.limits import OverLimit, check_expansion, check_item
from memsvc.importers.notes import read_note
from memsvc.importers.other_memories import from_other_memories, is_mem0_export, read_mem0_export
from memsvc.importers.rows import (
    TIME_FIELDS,
    NoEntries,
    Note,
    Notice,
    Row,
    at_line,
    field_names,
    plain_name,
    scalar_text,
    sort_values,
    take_kinds,
    to_entry,
    with_text_from,
)
from memsvc.patterns.normal_forms import normalize
from memsvc.text import secrets
from memsvc.text.secrets.screen import Screen
from memsvc.v1.memory_pb2 import Entry, StoreRequest
from memsvc.v1.record_pb2 import Item

STDIN = "stdin"
SUFFIXES = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".md", ".markdown", ".mdc", ".mdx"), "notes"),
}
READ_IN_A_FOLDER = {*SUFFIXES, ".txt", ".text", ".rst"}
_REDACTED = "redacted, unless the setting secrets says warn or refuse"
_ENTRY_LINES = 1000  # how many lines of an entry are searched to locate a secret
_NO_SPACE = re.compile(rb"\S")
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Office file; unpack it, or save it as CSV or text",
    b"\xd0\xcf\x11\xe0": "an Office file; save it as CSV or text",
    b"\x1f\x8b": "compressed; pipe it in, as in `gunzip -c FILE | memsvc import -`",
    b"%PDF-": "a PDF; save it as text",
    b"{\\rtf": "rich text; save it as plain text",
}


@dataclass(frozen=True)
class Options:
    """The user's options for an import, as given on the command line."""

    format: str | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    text_column: str | None = None
    source: str | None = None
    session_id: str | None = None
    tags: Sequence[str] | None = None
    pinned: bool = False
    exclude: Sequence[str] | None = None
    no_ignore: bool = False
    me: Sequence[str] | None = None

    @property
    def labels_entries(self) -> bool:
        """True if an option is set that applies only to entries: tags, pin, source or session."""
        return bool(self.tags or self.pinned or self.source or self.session_id)


@dataclass
class Contents:
    notes: list[Note] = field(default_factory=list)
    chats: list[Chat] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    has_export: bool = False
    kept_as_metadata: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)  # skipped files and records, by kind
    unread: set[str] = field(default_factory=set)  # files and folders that exist but were not read
    faulty: list[str] = field(default_factory=list)  # the unread ones whose error fails the import
    read: set[str] = field(default_factory=set)  # the files of a folder that were read successfully
    lacks_rows: bool = False  # a faulty file or folder may hold CSV or JSON rows, with any source
    # By name; an error in one does not stop the others.
    chats_in_folders: set[str] = field(default_factory=set)

    def add(self, other: "Contents") -> None:
        self.notes += other.notes
        self.chats += other.chats
        self.items += other.items
        self.has_export |= other.has_export
        self.kept_as_metadata |= other.kept_as_metadata
        self.warnings += other.warnings
        self.passed_over += other.passed_over
        self.unread |= other.unread
        self.chats_in_folders |= other.chats_in_folders
        self.faulty += other.faulty
        self.read |= other.read
        self.lacks_rows |= other.lacks_rows

    def leave_unread(self, place: PurePosixPath, problem: str) -> None:
        self.warnings.append(f"{problem}; it is passed over")
        self.unread.add(source_name(place))

    def leave_faulty(self, place: PurePosixPath, path: PurePath, error: Exception) -> None:
        self.leave_unread(
            place,
            f"cannot read {path}: {error.strerror}" if isinstance(error, OSError) else str(error),
        )
        self.faulty.append(str(path))
        self.lacks_rows |= SUFFIXES.get(place.suffix.lower()) != "notes"

    def may_be_unread(self, source: str) -> bool:
        """True if entries with this source may be in a file that was not read."""
        path = PurePosixPath(source)
        if self.lacks_rows and source not in self.read:
            return True
        return any(str(each) in self.unread for each in (path, *path.parents))


class NotText(InvalidArgument):
    """Raised for a binary file."""


def read_file(
    data: bytes,
    name: str,
    options: Options,
    place: PurePosixPath | None = None,
    lookup: Lookup | None = None,
) -> Contents:
    """Parse a whole file. Raises `InvalidArgument` with the line of the first error.

    When a folder is imported, `place` is the file's path in it, and `lookup` resolves Logseq block
    references across the folder.
    """
    text = _text(data, name, options.encoding)
    if not text.strip():
        raise NoEntries(f"{name} is empty")
    if is_export(text):
        if place:
            raise NoEntries(f"{name} is an export, which is restored only if you name it")
        if options.labels_entries:
            raise InvalidArgument(
                f"{name} is an export, which is restored as it is; "
                "leave out --tag, --pin, --source and --session-id"
            )
        return Contents(items=read_export(text, name), has_export=True)
    kind = options.format or _format(text, name)
    path = source_name(place or ("" if name == STDIN else PurePath(name).name))
    found: Iterable[Row | Notice]
    if kind == "csv":
        check_whole(name, len(data), text.count("\n"))
        found = read_table(_unfenced(text), name, options.text_column)
    elif kind == "json":
        check_whole(name, len(data), _most_json_entries(text))
        found = list(read_json(_unfenced(text), name, options.text_column))
        records = [row.values for row in found if isinstance(row, Row)]
        chat = chat_of(name, records, options.labels_entries)
        if chat and not (options.format or options.text_column):
            return Contents(chats=[chat])
        found = with_texts_apart(from_other_memories(found), options.text_column)
    elif is_mem0_export(text, name):
        found = read_mem0_export(text, name)
    else:
        found = read_note(text, name, path, options.date_order, lookup)
    source = options.source or (path if place or kind == "notes" else "")
    found = _within_limit(found, name, len(data))
    return _checked(found, name, source, replace(options, format=kind), text.split("\n"))


def source_name(path: PurePath | str) -> str:
    """Turn a path into an entry's `source`: valid NFC Unicode, cut from the left to the size
    limit."""
    whole = normalize("NFC", str(path)).encode(errors="replace")
    return whole[-limits.NAME_BYTES :].decode(errors="ignore")


def check_whole(name: str, size: int, values: int = 0) -> None:
    """Raise `OverLimit` if a file is too large to be read into memory whole."""
    try:
        check_item(name, size, values)
    except OverLimit as error:
        raise OverLimit(f"{error}; split the file") from None


def _most_json_entries(text: str) -> int:
    """Estimate, without parsing, how many objects, lists and strings in lists a JSON text has."""
    return text.count("{") + text.count("[") + max(text.count('"') // 2 - 2 * text.count('":'), 0)


def _within_limit(found: Iterable[Row | Notice], name: str, size: int) -> Iterator[Row | Notice]:
    """Pass the rows on, raising `OverLimit` if their total size is out of proportion to the file's.

    That can happen because a heading, column name or tag is written once but copied to each entry.
    """
    expanded = 0
    for row in found:
        if isinstance(row, Row):
            expanded += sum(len(key) + len(str(value)) for key, value in row.values.items())
            check_expansion(f"{name}, line {row.line}", size, expanded)
        yield row


def _checked(
    found: Iterable[Row | Notice], name: str, source: str, options: Options, lines: list[str]
) -> Contents:
    contents = Contents()
    rows, keys = [], dict[str, None]()
    for row in found:
        if isinstance(row, Notice):
            contents.warnings.append(f"{name}, line {row.line}: {row.message}")
            continue
        column = options.format != "notes" and options.text_column
        with at_line(name, row.line):
            fields, others = sort_values(
                with_text_from(row.values, column) if column else row.values
            )
        if "text" in fields and not is_nested(fields["text"]):
            rows.append((row.line, fields, others))
        else:
            contents.warnings.append(f"{name}, line {row.line}: no text, so it is skipped")
            keys |= dict.fromkeys(_text_keys(row.values))
    if not rows:
        problem = contents.warnings[0] if contents.warnings else f"{name} has no text"
        question = f"; which of {', '.join(keys)[:200]} is the text? Name it with --text-column"
        raise NoEntries(f"{problem}; it gives no entries{question if keys else ''}")
    take_kinds((fields, others) for _, fields, others in rows)
    dates = (str(fields[time]) for _, fields, _ in rows for time in TIME_FIELDS if time in fields)
    order = options.date_order or infer_order(dates)
    for line, fields, others in rows:
        with at_line(name, line):
            entry = to_entry({"source": source} | fields, others, order)
            entry.tags[:] = dict.fromkeys([*entry.tags, *build(Entry, {"tags": options.tags}).tags])
            entry.pinned |= options.pinned
            session = {"session_id": scalar_text(fields.get("session_id", options.session_id))}
            session_id = build(StoreRequest, session).session_id
            # Validate now: the service would do so only after earlier batches are written.
            validation.name("session_id", session_id)
            for piece in _pieces(entry):
                validation.entry(piece)
                screen, shown = Screen("redact"), copy.copy(piece)
                screen.entry(shown)
                screen.name("session", session_id)
                if screen.keeps:
                    piece.tags[:] = shown.tags
                is_redacted = bool(screen.found) and not screen.keeps
                contents.notes.append(Note(f"{name}, line {line}", piece, session_id, is_redacted))
                contents.warnings += (
                    f"{name}, line {_line_of(piece.text, kind, lines, line)}: holds a secret "
                    f"({kind}), which is {'kept on purpose' if screen.keeps else _REDACTED}"
                    for kind in screen.found
                )
        contents.kept_as_metadata.update(n for n in others if not n.startswith("metadata."))
    return contents


def _text_keys(values: dict[str, Any]) -> Iterable[str]:
    """Return the keys of a row to suggest for `--text-column`; none if it has a blank text
    field."""
    names = {plain_name(n) for n, value in values.items() if not is_nested(value)}
    if "text" in field_names(names):
        return []
    return text_paths(values) if any(map(is_nested, values.values())) else values


def _line_of(text: str, kind: str, lines: list[str], start: int) -> int:
    """Return the file line of the first secret of this kind, in an entry starting at line
    `start`."""
    found = (text[each.start : each.end] for each in secrets.find(text) if each.kind == kind)
    head = next(found, "").partition("\n")[0]
    near = enumerate(lines[start - 1 : start + _ENTRY_LINES], start)
    return next((number for number, line in near if head in line[: limits.TEXT_BYTES]), start)


def _text(data: bytes, name: str, encoding: str | None) -> str:
    for start, what in _NOT_TEXT.items():
        if data.startswith(start):
            raise NotText(f"{name} is {what}")
    try:
        text = decode(data, name, encoding).rstrip("\0")
    except InvalidArgument as error:
        raise (NotText(str(error)) if b"\0" in data and not encoding else error) from None
    if (at := text.find("\0")) >= 0:
        problem = "a NUL byte, so this is not text; if it is UTF-16, say --encoding utf-16-le"
        line = text.count("\n", 0, at) + 1
        raise NotText(f"{name}, line {line}: {problem}")
    return text


def _unfenced(text: str) -> str:
    """Remove a Markdown code fence around the whole text, as on data copied from a chat."""
    fenced = re.fullmatch(r"(\s*)```\w*[ \t]*(\n.*\n)```\s*", text, re.DOTALL)
    return fenced[1] + fenced[2] if fenced else text


def _format(text: str, name: str) -> str:
    by_suffix = SUFFIXES.get(PurePath(name).suffix.lower())
    if by_suffix != "notes" and re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*("|\]\s*$)', text):
        return "json"
    if by_suffix:
        return by_suffix
    header = find_header(text)
    # Prose can have "text" between commas too, so require every cell to be a short name.
    names = header.names if header else []
    is_table = len(names) > 1 and all(re.fullmatch(r"(\w[\w.-]*( \w+)?)?", n) for n in names)
    return "csv" if is_table and header and header.delimiter != "|" else "notes"


def _pieces(entry: Entry) -> Iterator[Entry]:
    """Yield the entry, split if its text is too long: at paragraphs, lines, sentences or spaces."""
    whole = entry.text.encode()
    # Pieces under one key would replace each other, so leave such an entry for validation to
    # reject.
    if len(whole) <= limits.TEXT_BYTES or entry.key or entry.supersedes:
        yield entry
        return
    entry.ClearField("text")
    start = 0
    while word := _NO_SPACE.search(whole, start):
        start = word.start()
        head = whole[start : start + limits.TEXT_BYTES].decode(errors="ignore")
        if len(whole) - start > limits.TEXT_BYTES:
            cuts = (head.rfind(mark, len(head) // 2) for mark in ("\n\n", "\n", ". ", "。", " "))
            head = head[: next((cut + 1 for cut in cuts if cut > 0), None)]
        start += len(head.encode())
        piece = Entry()
        piece.CopyFrom(entry)
        piece.text = head.rstrip()
        yield piece
