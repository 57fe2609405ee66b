"""Reads the status of a decision record (ADR), such as "accepted" or "superseded"."""

import re
from collections.abc import Iterator
from itertools import takewhile

from memsvc.importers.rows import plain_name

# Text to ignore: struck-out words, HTML tags, and emoji codes such as `:tada:`.
_UNSAID = re.compile(r"(?i)~~[^~\n]*~~|<(del|s)>[^<]*</\1>|</?\w[^<>\n]*>|(?<!\w):\w+:")
# The label "Status" at the start of a line or a table cell. The group is what follows it.
_STATUS = re.compile(r"(?i)(?:^[\W_]*+|[|·•][ *_]*+)status(?![^\W_])(.*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|:> ]+")  # under the header of a table
_NOT_IN_FORCE = re.compile(
    r"(?i)^[\W_]*+(super[sc]eded|deprecated|obsolete|rejected|withdrawn|proposed)(?![^\W_])"
    r"|(?<![^\W_])(super[sc]eded)[*_]* by\b"
)


def not_in_force(text: str) -> str:
    """Return a decision record's status, such as "rejected", if it is not in force; otherwise
    ""."""
    for status in _statuses(_UNSAID.sub("", text).split("\n")):
        if found := _NOT_IN_FORCE.search(re.split("→|->", status)[-1]):
            return (found[1] or found[2]).lower()
    return ""


def count_statuses(text: str) -> int:
    """Count the lines of the form `Status: Accepted`."""
    labels = map(_STATUS.search, _UNSAID.sub("", text).split("\n"))
    return sum(1 for label in labels if label and label[1].lstrip("*_ ").startswith(":"))


def _statuses(lines: list[str]) -> Iterator[str]:
    table_end = 0
    for number, line in enumerate(lines):
        if not (label := _STATUS.search(line)):
            continue
        below = (lines[each] for each in range(number + 1, len(lines)))
        if table_end <= number < len(lines) - 1 and _TABLE_RULE.fullmatch(lines[number + 1]):
            names = list(map(plain_name, _cells(line)))
            _, *rows = takewhile(lambda row: "|" in row, below)
            table_end = number + 2 + len(rows)
            # A table of several rows lists other things' statuses, unless it is a history of status
            # and date. Then the last row is current.
            if rows and (len(rows) == 1 or set(names) == {"status", "date"}):
                yield dict(zip(names, _cells(rows[-1]), strict=False)).get("status", "")
            yield label[1]
        elif plain_name(label[1]) or "|" in line:
            yield label[1]
        else:
            yield next(filter(plain_name, below), "")


def _cells(row: str) -> list[str]:
    return row.strip("> ").removeprefix("|").removesuffix("|").split("|")
