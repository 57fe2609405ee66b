"""The times that an English query names: "on 3 May 2023", "in March", "last week"."""

import calendar
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from memsvc.text.calendar_words import MONTHS, UNAMBIGUOUS_MONTHS, WEEKDAYS

Span = tuple[datetime, datetime]  # from, and up to

MOST_SPANS = 8
_YEARS_BACK = 4  # a date without a year may be in this year or one of the last few

_SHORT_MONTHS = [month[:3] for month in MONTHS]
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # northern
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}

_SURE_MONTH = "|".join(f"{month}|{month[:3]}" for month in UNAMBIGUOUS_MONTHS)
_MONTH = (
    rf"(?P<month>{_SURE_MONTH}|sept"
    r"|may(?! (?:be|not|have|need|take|fail|break|cause|help)\b))\b\.?"
)
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})\b"
_POINT = re.sub(  # a date without its groups, so that a form may have two
    r"\?P<\w+>",
    "?:",
    rf"(?:{_YEAR}(?:-[01][0-9](?:-[0-3][0-9])?)?"
    rf"|(?:{_DAY} (?:of )?{_MONTH}|{_MONTH}(?: {_DAY})?)(?:,? {_YEAR})?)",
)
_MEASURE = r"(?:ms|px|[kmg]b|bits|bytes|tokens|rows|lines|seconds|users)\b"
_NO_QUANTITY = rf"(?!(?: (?:and|to) [0-9]+)? {_MEASURE})"
_UNIT = r"(?P<unit>day|week|month|year)s?"
_COUNT = rf"(?P<count>[0-9]{{1,3}}|an?|(?:a )?few|(?:a )?couple(?: of)?|{'|'.join(_NUMBERS)})"
# Alone, "may", "march" and "2048" are seldom dates.
_LEAD = r"(?:in|during|of|since|from|between|and|early|mid|late|last|this|around)[ -]"


def named_spans(query: str, now: datetime) -> list[Span]:
    """Days begin at midnight UTC. What is no real date, such as 31 February, names nothing."""
    text = " ".join(query.lower().split())
    if not _HINT.search(text):
        return []
    today = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return _read(text, today)[:MOST_SPANS]


def without_times(query: str) -> str:
    """The rest of the query, in lower case."""
    text = " ".join(query.lower().split())
    for pattern, _ in _FORMS:
        text = pattern.sub("|", text)
    return text


def _read(text: str, today: datetime) -> list[Span]:
    spans: list[Span] = []
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            try:
                spans += read(match.groupdict(""), today)
            except (ValueError, OverflowError):
                continue
        text = pattern.sub("|", text)
    return list(dict.fromkeys(spans))


def _range(found: dict[str, str], today: datetime) -> Iterator[Span]:
    """The start takes its year from the end, and its month too if it has none."""
    for last, end in _read(f"in {found['end']}", today):
        if found["day"]:
            starts = [(last.replace(day=int(found["day"])), end)]
        else:
            starts = _read(f"in {found['start']}", last)[:1]
        yield from ((start, end) for start, _ in starts if start < end)


def _since(found: dict[str, str], today: datetime) -> Iterator[Span]:
    for start, end in _read(f"in {found['start']}", today)[:1]:
        yield start, max(end, today + timedelta(days=1))


def _calendar_date(found: dict[str, str], today: datetime) -> Iterator[Span]:
    month, day, length = 1, 1, _UNITS["year"]
    if name := found.get("month"):
        month = int(name) if name.isdigit() else _SHORT_MONTHS.index(name[:3]) + 1
        length = _UNITS["month"]
    if name := found.get("season"):
        month, length = _SEASONS[name], _UNITS["month"] * 3
    if number := found.get("quarter"):
        month, length = 3 * int(number) - 2, _UNITS["month"] * 3
    if found.get("day"):
        day, length = int(found["day"]), _UNITS["day"]
    if found.get("year"):
        years = [int(found["year"])]
    else:
        latest = today.year - ((month, day) > (today.month, today.day))
        if found.get("last") == "last" and today < datetime(latest, month, 1, tzinfo=UTC) + length:
            latest -= 1  # it is not over yet
        years = [latest - back for back in range(1 if found.get("last") else _YEARS_BACK)]
    for year in years:
        if day <= calendar.monthrange(year, month)[1]:
            start = datetime(year, month, day, tzinfo=UTC)
            yield start, start + length


def _near_day(found: dict[str, str], today: datetime) -> Iterator[Span]:
    start = today - timedelta(days=2 if found["before"] else 1 if found["yesterday"] else 0)
    yield start, start + timedelta(days=1)


def _weekday(found: dict[str, str], today: datetime) -> Iterator[Span]:
    is_weekend = found["weekday"] == "weekend"
    weekday = WEEKDAYS.index("saturday" if is_weekend else found["weekday"])
    least = int(found["which"] == "last")
    start = today - timedelta(days=(today.weekday() - weekday - least) % 7 + least)
    yield start, start + timedelta(days=2 if is_weekend else 1)


def _calendar_unit(found: dict[str, str], today: datetime) -> Iterator[Span]:
    starts = {
        "week": today - timedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }
    unit = _UNITS[found["unit"]]
    start = starts[found["unit"]] - unit * (found["which"] != "this")
    yield start, start + unit


def _ago(found: dict[str, str], today: datetime) -> Iterator[Span]:
    unit = _UNITS[found["unit"]]
    then = today - unit * _count(found["count"])
    slack = timedelta(days=(then + unit - then).days // 2)
    yield then - slack, then + slack + timedelta(days=1)


def _past(found: dict[str, str], today: datetime) -> Iterator[Span]:
    yield today - _UNITS[found["unit"]] * _count(found["count"]), today + timedelta(days=1)


def _count(words: str) -> int:
    if words.isdigit():
        return int(words)
    if words in _NUMBERS:
        return _NUMBERS.index(words) + 1
    return 3 if "few" in words else 2 if "couple" in words else 1


_HINT = re.compile(
    rf"\b(?:{_MONTH}|19\d\d|20\d\d|q[1-4]|ago|last|past|previous|this|to(?:day|night)|yesterday"
    rf"|{'|'.join([*WEEKDAYS, *_SEASONS])})"
)
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})\b"

# The more exact forms come first, and take their words out of the query.
_FORMS: list[tuple[re.Pattern[str], Callable[[dict[str, str], datetime], Iterator[Span]]]] = [
    (re.compile(rf"\b{pattern}"), read)
    for pattern, read in [
        (
            rf"(?:between|from) (?:(?P<start>{_POINT})|{_DAY}) (?:and|to|until|through) "
            rf"(?P<end>{_POINT}){_NO_QUANTITY}",
            _range,
        ),
        (rf"since (?P<start>{_POINT})", _since),
        (rf"{_YEAR}[-/](?P<month>[01][0-9])(?:[-/](?P<day>[0-3][0-9]))?(?![0-9])", _calendar_date),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar_date),
        (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar_date),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar_date),
        (rf"{_SEASON} (?:of )?{_YEAR}", _calendar_date),
        (rf"q(?P<quarter>[1-4]) (?:of )?{_YEAR}", _calendar_date),
        (r"(?:in|during) q(?P<quarter>[1-4])\b", _calendar_date),
        (rf"(?P<last>last|this) (?:{_MONTH}|{_SEASON})", _calendar_date),
        (rf"{_LEAD}{_MONTH}", _calendar_date),
        (rf"(?:in|during|over) (?:the )?{_SEASON}", _calendar_date),
        (rf"{_LEAD}{_YEAR}{_NO_QUANTITY}", _calendar_date),
        (rf"{_COUNT} {_UNIT} ago\b", _ago),
        (rf"(?:last|past) {_COUNT} {_UNIT}\b", _past),
        (rf"(?:past|in the last) (?P<count>){_UNIT}\b", _past),
        (r"(?P<which>last|previous|this) (?P<unit>week|month|year)\b(?! of)", _calendar_unit),
        (rf"(?P<which>last|on|this) (?P<weekday>weekend|{'|'.join(WEEKDAYS)})\b", _weekday),
        (
            r"(?:(?P<before>day before )?(?P<yesterday>yesterday|last night)"
            r"|today|tonight|this (?:morning|afternoon|evening))\b",
            _near_day,
        ),
    ]
]
