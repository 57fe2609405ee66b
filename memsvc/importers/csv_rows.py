"""Reads CSV and TSV files, as spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from memsvc.importers.rows import ALIASES, NoEntries, Row, at_line, fault, field_names, plain_name

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # a delimiter that never occurs, so commas stay in the text
_TITLE_LINES = 50  # the header must be within this many lines of the top
_NAME = re.compile(r"[^\W\d][\w.-]*(?: \w+)?")
_CELL_CHARACTERS = (1 << 31) - 1


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


def find_header(text: str, text_column: str | None = None) -> Header | None:
    """Find the header: the first line that names a text column. Lines above it are a title."""
    wanted = (plain_name(text_column),) if text_column else ("text", *ALIASES["text"])
    lines = list(_splits(text))
    candidates = []
    for splits in lines:
        if named := [split for split in splits if _names_one_of(split, wanted)]:
            candidates.append(max(named, key=lambda split: len(split.names)))
    if text_column:
        return max(candidates, key=lambda header: len(header.names) > 1, default=None)
    candidates = [h for h in candidates if not _is_in_another_table(h, lines)]
    # Prefer a line with "text" or with two known columns: a title may be the one word "Notes".
    sure = (h for h in candidates if "text" in map(plain_name, h.names) or _known(h) > 1)
    return next(sure, candidates[0] if candidates else None)


def read_table(text: str, name: str, text_column: str | None) -> Iterator[Row]:
    header = find_header(text, text_column)
    if not header:
        widest = max(chain(*_splits(text)), key=lambda split: (_is_names(split), len(split.names)))
        raise NoEntries(
            f"{name}, line {widest.line}: no `{text_column or 'text'}` column among "
            f"{', '.join(widest.names)[:200]}; which column is the text? Name it with "
            "--text-column, or add a header line"
        )
    with at_line(name, header.line):
        field_names(header.names)
    if twice := [n for n, count in Counter(header.names).items() if n and count > 1]:
        raise fault(name, header.line, f"two columns are named {twice[0]!r}; rename one")
    for line, cells in _records(text, name, header):
        if not any(cell.strip() for cell in cells) or [c.strip() for c in cells] == header.names:
            continue
        if any(cell.strip() for cell in cells[len(header.names) :]):
            remedy = f"put a value that holds {header.delimiter!r} in double quotes"
            raise fault(name, line, f"more values than the header has columns; {remedy}")
        yield Row(line, dict(_named(header.names, cells, name, line)))


def _named(names: list[str], cells: list[str], name: str, line: int) -> Iterator[tuple[str, str]]:
    for number, (column, cell) in enumerate(zip(names, cells, strict=False), 1):
        if column:
            yield column, cell
        elif cell.strip() and not (number == 1 and cell.strip().isdigit()):  # pandas' row numbers
            raise fault(name, line, f"column {number} has a value and no name; name or remove it")


def _records(text: str, name: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(_CELL_CHARACTERS)
    body = islice(io.StringIO(_without_padding(text, header.delimiter)), header.line, None)
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error:
        remedy = 'close it right before the delimiter, and write a quote inside it as ""'
        raise fault(name, line, f"a quoted value is broken; {remedy}") from None


def _without_padding(text: str, delimiter: str) -> str:
    """Drop the spaces after a quoted value, which the strict reader would refuse."""
    edge = re.escape(delimiter) + "\n"
    return re.sub(rf'(?<![^{edge}]) *+("(?:[^"]++|"")*+") *+(?![^{edge}])', r"\1", text)


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        return [cell.strip() for cell in cells]
    return []


def _splits(text: str) -> Iterator[list[Header]]:
    """Yield, for each of the first lines, a candidate header for each delimiter."""
    for line, content in enumerate(islice(io.StringIO(text), _TITLE_LINES), 1):
        yield [Header(line, d, _cells(content, d)) for d in (_ONE_COLUMN, *_DELIMITERS)]


def _is_in_another_table(header: Header, lines: list[list[Header]]) -> bool:
    """True if a candidate header is really a data row or a title of a table with another header.

    A data row can have "fact" or "note" in a cell, and a table's title can be "Notes".
    """
    if len(header.names) > 1:
        above = chain(*lines[: header.line - 1])
        shape = header.delimiter, len(header.names)
        is_under_names = any((h.delimiter, len(h.names)) == shape and _is_names(h) for h in above)
        has_prose = any(name and not _NAME.fullmatch(name) for name in header.names)
        has_value = any(name.isdigit() for name in header.names)
        is_doubtful = _known(header) == 1 and "text" not in map(plain_name, header.names)
        return (is_under_names and (_known(header) == 1 or has_prose or has_value)) or (
            is_doubtful and has_prose and has_value
        )
    if plain_name(header.names[0]) == "text":
        return False
    below = [splits for splits in lines[header.line :] if any(splits[0].names)]
    return any(map(_is_names, chain(*lines[: header.line - 1]))) or any(
        len(column) > 1 and _is_names(column[0]) and len({len(h.names) for h in column}) == 1
        for column in zip(*below, strict=True)
    )


def _is_names(header: Header) -> bool:
    names = header.names[1:] if header.names[:1] == [""] else header.names  # pandas' row numbers
    return len(names) > 1 and all(map(_NAME.fullmatch, names))


def _names_one_of(header: Header, wanted: tuple[str, ...]) -> bool:
    if header.delimiter == _ONE_COLUMN and re.search(f"[{_DELIMITERS}]", "".join(header.names)):
        return False
    return any(plain_name(name) in wanted for name in header.names)


def _known(header: Header) -> int:
    return len(field_names(set(map(plain_name, header.names))))
