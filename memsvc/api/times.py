"""Parses times. One without a zone is UTC, so that no result depends on the host's zone."""

from datetime import UTC, date, datetime

from memsvc.errors import InvalidArgument


def parse_time(text: str, field: str = "time") -> datetime:
    """Parse an ISO 8601 date or time into a UTC datetime. A bare date is midnight."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise InvalidArgument(
            f"{field}: not an ISO 8601 time; write it as 2025-03-09 or 2025-03-09T23:30:00Z"
        ) from None
    return in_utc(moment, field)


def in_utc(moment: date, field: str = "time") -> datetime:
    """Convert to a UTC datetime. A naive time is taken as UTC, and a `date` as its midnight."""
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    if moment.utcoffset() is None:
        return moment.replace(tzinfo=UTC)
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise InvalidArgument(f"{field}: must lie in the years 1 to 9999") from None
