"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from memsvc.importers.rows import ALIASES, Row, at_line, fault, field_names, plain_name

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # no delimiter: a comma in a file of one column belongs to the text
_TITLE_LINES = 50  # how far down the header may be
_CELL_CHARACTERS = (1 << 31) - 1


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


def find_header(text: str) -> Header | None:
    """The first line that names a text column. What is above it is a title."""
    candidates = []
    for line, content in enumerate(islice(io.StringIO(text), _TITLE_LINES), 1):
        splits = [Header(line, d, _cells(content, d)) for d in (_ONE_COLUMN, *_DELIMITERS)]
        if named := [split for split in splits if _names_text(split)]:
            candidates.append(max(named, key=lambda split: len(split.names)))
    # A title may be the one word "Notes".
    sure = (h for h in candidates if "text" in map(plain_name, h.names) or _known(h) > 1)
    return next(sure, candidates[0] if candidates else None)


def read_table(text: str, name: str) -> Iterator[Row]:
    header = find_header(text)
    if not header:
        raise fault(name, 1, "no `text` column; add a header line that names one")
    with at_line(name, header.line):
        field_names(header.names)
    if twice := [n for n in header.names if n and header.names.count(n) > 1]:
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


def _names_text(header: Header) -> bool:
    if header.delimiter == _ONE_COLUMN and re.search(f"[{_DELIMITERS}]", "".join(header.names)):
        return False
    return any(plain_name(name) in ("text", *ALIASES["text"]) for name in header.names)


def _known(header: Header) -> int:
    return len(field_names(set(map(plain_name, header.names))))
