"""Finds the periods that an English text names: "on 3 May 2023", "in March", "last week"."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from memsvc.text.calendar_words import MONTHS, UNAMBIGUOUS_MONTHS, WEEKDAYS

Span = tuple[datetime, datetime]  # the start, and the exclusive end
# Turns the named groups of a matched pattern, and today's date, into spans.
Reader = Callable[[dict[str, str], datetime], Iterator[Span]]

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
_UNTIL = _DAY.replace("day", "until")
_TO = r"(?: ?[-–/] ?| (?:and|to) )"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})\b"
_POINT = re.sub(  # a date, without named groups so that one pattern can hold two
    r"\?P<\w+>",
    "?:",
    rf"(?:{_YEAR}(?:-[01][0-9](?:-[0-3][0-9])?)?"
    rf"|(?:{_DAY} (?:of )?{_MONTH}|{_MONTH}(?: {_DAY})?)(?:,? {_YEAR})?)",
)
_MEASURE = r"(?:ms|px|[kmg]b|bits|bytes|tokens|rows|lines|seconds|users)\b"
_NO_QUANTITY = rf"(?![.][0-9]|(?: (?:and|to) [0-9]+)? {_MEASURE})"
_WEEKDAY = "|".join(WEEKDAYS)
_UNIT = r"(?P<unit>day|week|month|year)s?"
_COUNT = rf"(?P<count>[0-9]{{1,3}}|an?|(?:a )?few|(?:a )?couple(?: of)?|{'|'.join(_NUMBERS)})"
# Words that must precede a lone month or year, because "may", "march" and "2048" are seldom dates.
_LEAD = r"(?:in|during|of|since|from|between|and|early|mid|late|last|this|around)[ -]"


def named_spans(query: str, now: datetime) -> list[Span]:
    """Return the periods that a query names, counting relative dates from `now`.

    Days begin at midnight UTC. An impossible date, such as 31 February, is ignored.
    """
    return _read(_plain(query), _midnight(now))[:MOST_SPANS]


def spans_spoken_of(statement: str, said: datetime) -> list[Span]:
    """Return the periods that a stored text names, counting from the time when it was `said`.

    Unless the text speaks of the past, "Monday" or "6 April" gives both the last and the next one.
    """
    text, today = _plain(statement), _midnight(said)
    spans = _read(text, today, years=1)
    if spans and not looks_back(text):
        for pattern, read in _FORMS:
            if read in _AHEAD:
                spans += _read_form(pattern, read, text, min(today, _FAR) + _AHEAD[read], years=1)
            text = pattern.sub("|", text)
    return list(dict.fromkeys(spans))[:MOST_SPANS]


def looks_back(text: str) -> bool:
    """Whether a text speaks of the past, by a word such as "did", "last" or "ago".

    "What happened on Monday?" asks for last Monday's memories. "What is on Monday?" does not.
    """
    return _LOOKS_BACK.search(text) is not None


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _midnight(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def without_times(query: str) -> str:
    """Return the query without the words that name a date or a period."""
    text = " ".join(query.split())
    for pattern, _ in _FORMS:
        text = pattern.sub("|", text)
    return " ".join(re.sub(r"\|(?:['’]s\b)?", " ", text).split())


def _read(text: str, today: datetime, years: int = _YEARS_BACK) -> list[Span]:
    spans: list[Span] = []
    for pattern, read in _FORMS if _HINT.search(text) else ():
        if pattern.search(text):
            spans += _read_form(pattern, read, text, today, years)
            text = pattern.sub("|", text)
    return list(dict.fromkeys(spans))


def _read_form(
    pattern: re.Pattern[str], read: Reader, text: str, today: datetime, years: int
) -> Iterator[Span]:
    for match in pattern.finditer(text):
        with suppress(ValueError, OverflowError):
            yield from list(read(match.groupdict(""), today))[
                : years if read is _calendar_date else None
            ]


def _days(found: dict[str, str], today: datetime) -> Iterator[Span]:
    """Read a range of days within one month: `2026-04-11/12`, `11-12 April`."""
    for start, _ in list(_calendar_date(found, today))[:1]:
        if (last := start.replace(day=int(found["until"]))) >= start:
            yield start, last + timedelta(days=1)


def _numeric_date(found: dict[str, str], today: datetime) -> Iterator[Span]:
    """Read a date such as `03.05.2023`, in which the day comes first if that is possible.

    With slashes or hyphens the order is ambiguous, so `05/03/2023` gives both readings.
    """
    one, other = int(found["one"]), int(found["other"])
    readings = [(one, other)]
    if found["mark"] != "." or other > 12:
        readings.append((other, one))
    for day, month in readings:
        with suppress(ValueError):
            start = datetime(int(found["year"]), month, day, tzinfo=UTC)
            yield start, start + timedelta(days=1)


def _range(found: dict[str, str], today: datetime) -> Iterator[Span]:
    """Read "from A to B". If A lacks a year or a month, it takes that of B."""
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
    """Read a day, month, season, quarter or year.

    Without a year, it yields that period in each of the last few years, the latest first.
    """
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
        is_ahead = (month, day) > (today.month, today.day)
        latest = today.year - 1 if is_ahead else today.year
        if found.get("last") == "last" and today < datetime(latest, month, 1, tzinfo=UTC) + length:
            latest -= 1  # "last March", said in March, is a year ago
        years = [latest - back for back in range(1 if found.get("last") else _YEARS_BACK)]
    for year in years:
        if day <= calendar.monthrange(year, month)[1]:
            start = datetime(year, month, day, tzinfo=UTC)
            yield start, start + length


def _near_day(found: dict[str, str], today: datetime) -> Iterator[Span]:
    start, distance = today, timedelta(days=2 if found["further"] else 1)
    if found["tomorrow"]:
        start += distance
    elif found["yesterday"]:
        start -= distance
    yield start, start + timedelta(days=1)


def _weekday(found: dict[str, str], today: datetime) -> Iterator[Span]:
    is_weekend = found["weekday"] == "weekend"
    weekday = WEEKDAYS.index("saturday" if is_weekend else found["weekday"])
    least = 1 if found["which"] == "last" else 0  # days back: "last Monday" is never today
    start = today - timedelta(days=(today.weekday() - weekday - least) % 7 + least)
    if found["which"] == "next":
        start += timedelta(weeks=1)
    yield start, start + timedelta(days=2 if is_weekend else 1)


def _calendar_unit(found: dict[str, str], today: datetime) -> Iterator[Span]:
    starts = {
        "week": today - timedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }
    unit = _UNITS[found["unit"]]
    start = starts[found["unit"]] + unit * {"this": 0, "next": 1}.get(found["which"], -1)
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
    if "few" in words:
        return 3
    return 2 if "couple" in words else 1


_HINT = re.compile(
    rf"\b(?:{_MONTH}|19\d\d|20\d\d|q[1-4]|ago|last|past|previous|this|next|to(?:day|night|morrow)|yesterday"
    rf"|{'|'.join([*WEEKDAYS, *_SEASONS])})"
)
_LOOKS_BACK = re.compile(
    r"\b(?:did|was|were|said|told|done|been|\w{3,}ed|last|past|ago|yesterday)\b", re.I
)
_FAR = datetime(9999, 1, 1, tzinfo=UTC)
# How far in the future a date without a year or a week may lie, for each reader.
_AHEAD: dict[Reader, timedelta] = {
    _weekday: timedelta(days=6),
    _calendar_date: timedelta(days=182),
    _days: timedelta(days=182),
}
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})\b"

# Each pattern with its reader. Specific patterns come first, and what one matches is removed from
# the text before the next is tried.
_FORMS: list[tuple[re.Pattern[str], Reader]] = [
    (re.compile(rf"\b{pattern}", re.I), read)
    for pattern, read in [
        (
            rf"(?:between|from) (?:(?P<start>{_POINT})|{_DAY}) (?:and|to|until|through) "
            rf"(?P<end>{_POINT}){_NO_QUANTITY}",
            _range,
        ),
        (rf"since (?P<start>{_POINT})", _since),
        (rf"since (?P<start>yesterday|(?:last |this )?(?:week|month|year|{_WEEKDAY}))\b", _since),
        (rf"{_YEAR}-(?P<month>[01][0-9])-{_DAY}/{_UNTIL}(?![-/][0-9])", _days),
        (rf"(?<![-/.]){_DAY}{_TO}{_UNTIL} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _days),
        (rf"{_MONTH} {_DAY}{_TO}{_UNTIL}(?![:.][0-9]| ?[ap]m)(?:,? ?{_YEAR})?", _days),
        (
            rf"(?<![-/.])(?P<one>[0-3]?[0-9])(?P<mark>[-/.])(?P<other>[0-3]?[0-9])(?P=mark){_YEAR}",
            _numeric_date,
        ),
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
        (r"(?P<which>last|previous|this|next) (?P<unit>week|month|year)\b(?! of)", _calendar_unit),
        (rf"(?P<which>last|on|this|next) (?P<weekday>weekend|{_WEEKDAY})\b", _weekday),
        (
            rf"(?<!\ba )(?<!every )(?<!each )(?P<which>)(?P<weekday>{_WEEKDAY})(?=\W{{0,3}}$)",
            _weekday,
        ),
        (
            r"(?:(?P<further>day (?:before|after) )?"
            r"(?:(?P<yesterday>yesterday|last night)|(?P<tomorrow>tomorrow))"
            r"|(?:an?|few|[0-9]{1,2}) (?:hour|minute)s? ago"
            r"|today|tonight|this (?:morning|afternoon|evening))\b",
            _near_day,
        ),
    ]
]
