"""Parses dates as files spell them.

An ambiguous date such as 03/04/2025 follows the order of the file's other dates, or is rejected.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from dateutil import parser

from memsvc.api.times import in_utc
from memsvc.errors import InvalidArgument

DateOrder = Literal["dmy", "mdy"]

# A numeric date that ends with its year, such as 03/04/2025 or 3.4.25.
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
_UNIX = re.compile(r"\d{9,10}(\.\d+)?|(?P<milliseconds>\d{12,13})")
_CJK = re.compile(r"(\d{4}) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일]")
# An offset such as GMT+2. dateutil reads it the POSIX way, as two hours west; people mean east.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?", re.IGNORECASE)
# dateutil fills missing parts from a default. Parsing with two defaults exposes an incomplete date.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


def infer_order(texts: Iterable[str]) -> DateOrder | None:
    """Return "dmy" or "mdy" if the dates in the texts show just one order, otherwise `None`."""
    orders = {_evident_order(found) for text in texts if (found := _YEAR_LAST.search(text))} - {
        None
    }
    return orders.pop() if len(orders) == 1 else None


def read_date(text: str, field: str, order: DateOrder | None) -> datetime:
    text = " ".join(text.split()).lstrip("'")
    try:
        return in_utc(_parse(text, order), field)
    except _Doubt as doubt:
        remedy = str(doubt)
    except (ValueError, ArithmeticError):
        remedy = "is not a whole, valid date; write it as 2025-03-09 or 2025-03-09T23:30:00Z"
    raise InvalidArgument(f"{field}: {text[:60]!r} {remedy}")


class _Doubt(Exception):
    pass


def _parse(text: str, order: DateOrder | None) -> datetime:
    if unix := _UNIX.fullmatch(text):
        seconds = float(text) / (1000 if unix["milliseconds"] else 1)
        return datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    if re.fullmatch(r"\d{1,7}([.,]\d+)?", text):
        raise _Doubt("is a number; in a spreadsheet, format the column as dates and save it again")
    text = _NAMED_OFFSET.sub(r"\1", _CJK.sub(r"\1-\2-\3 ", text))
    text = _YEAR_LAST.sub(lambda found: _year_first(found, order), text, count=1)
    first, second = (parser.parse(text, default=day, tzinfos=_offset) for day in _DEFAULTS)
    # dateutil would take 2025-13-01 for the 13th of January.
    numeric = re.search(r"(?<!\d)\d{4}[/.-](\d{1,2})[/.-]\d", text)
    if first != second or (numeric and int(numeric[1]) != first.month):
        raise ValueError(text)
    return first


def _evident_order(found: re.Match[str]) -> DateOrder | None:
    first, second = int(found[1]), int(found[3])
    if first > 12 >= second:
        return "dmy"
    return "mdy" if second > 12 >= first else None


def _year_first(found: re.Match[str], order: DateOrder | None) -> str:
    first, separator, second, year = found.groups()
    if len(year) == 2 and separator == "-" and not order:
        raise _Doubt("may start with its year or end with it; write the year in full")
    # No country that writes dots puts the month first.
    order = order or _evident_order(found) or ("dmy" if separator == "." else None)
    if not order and int(first) != int(second) and int(first) <= 12:
        raise _Doubt("may have the day or the month first; say --date-order dmy or mdy")
    day, month = (second, first) if order == "mdy" else (first, second)
    full_year = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
    return datetime(full_year, int(month), int(day)).date().isoformat()


def _offset(name: str | None, seconds: int | None) -> int:
    if name and seconds is None:
        raise _Doubt(f"has the zone {name}, which has no one meaning; write an offset, as +02:00")
    return seconds or 0
