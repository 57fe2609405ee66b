"""Names the days, months and years that a memory speaks of, so that the index can find them.

"Last Monday the kiln cracked", said on 11 April 2026, gives `2026-04-06`, `2026-04` and `2026`.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from memsvc.text.dates import Span, spans_spoken_of

MOST_DAYS = 14  # a longer span is not listed by its days
MOST_MONTHS = 3  # a longer span is listed only by its years
MOST_YEARS = 10
MOST_CHARACTERS = 2000  # dates are sought only in this much of a text

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def moment_of(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def micros_of(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def periods_spoken_of(text: str, said: int) -> set[str]:
    spans = spans_spoken_of(text[:MOST_CHARACTERS], moment_of(said))
    return {period for span in spans for period in (*_days(span), *_months(span), *_years(span))}


def periods_asked_about(spans: Iterable[Span]) -> list[str]:
    """Return the names of the periods to look up for the time spans that a query asks about.

    A short span gives its days, a longer one its months, and a still longer one its years.
    """
    return [
        period for span in spans for period in list(_days(span)) or _months(span) or _years(span)
    ]


def _days(span: Span) -> Iterator[str]:
    start, end = span
    if (days := (end - start).days) <= MOST_DAYS:
        yield from (str(start.date() + timedelta(days=day)) for day in range(days))


def _months(span: Span) -> list[str]:
    first, last = (12 * day.year + day.month - 1 for day in (span[0], span[1] - _MICROSECOND))
    months = range(first, last + 1) if last - first <= MOST_MONTHS else ()
    return [f"{month // 12:04}-{month % 12 + 1:02}" for month in months]


def _years(span: Span) -> list[str]:
    years = range(span[0].year, (span[1] - _MICROSECOND).year + 1)
    return [f"{year:04}" for year in years[:MOST_YEARS]]
