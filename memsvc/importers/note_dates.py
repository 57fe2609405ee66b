"""Finds when a note, and each of its pieces, was written."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import PurePosixPath

from memsvc.errors import InvalidArgument
from memsvc.importers.dates import DateOrder, infer_order, read_date
from memsvc.importers.markdown import Piece
from memsvc.importers.rows import Notice
from memsvc.importers.stamps import has_time, heads_plans, is_stamp, stamps_of

# A date with the year first: 2025-03-09, 2025_03_09 or 20250309.
_DAY = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_./ ]?)(\d\d)\2(\d\d)(?!\d)|(?<!\d)(20\d\d)(\d\d)(\d\d)"
)
# "Date: 2025-03-09", or a line "Date" with the date below it.
_DATE_LINE = re.compile(r"(?im)^[-*_ ]*date[*_]*(?::\n*+|\n++)[*_ ]*(\d{4}-\d\d-\d\d)[*_ ]*$")
_AHEAD = timedelta(days=1)  # a stamp without a zone may be this far ahead of UTC


class Stamps:
    """Reads the date stamps of one note. Unreadable stamps are reported in `notices`."""

    def __init__(self, text: str, path: str, order: DateOrder | None) -> None:
        stem = PurePosixPath(path).stem
        self._journal_day = day_in(stem) if is_stamp(stem.replace("_", "-")) else None
        self._order = order or infer_order(text.split("\n"))
        self._known: dict[str, datetime | None] = {}
        self.notices: list[Notice] = []

    def time_of(self, piece: Piece) -> str | None:
        """Return a piece's ISO time, from its own stamp or the nearest dated bullet or heading
        above."""
        texts = [piece.words, *reversed(piece.context)]
        for text, above in zip(texts, [*texts[1:], ""], strict=True):
            are_plans = heads_plans(above)
            stamps = (each for each in stamps_of(text) if has_time(each) or not are_plans)
            moments = (self._read(stamp, piece.line) for stamp in stamps)
            if latest := max(filter(None, moments), default=None):
                return latest.isoformat()
            # A journal or a change log has a section for each day.
            if text in piece.headings and _DAY.match(text.lstrip("[")) and (day := day_in(text)):
                return day
        return None

    def _read(self, stamp: str, line: int) -> datetime | None:
        """Parse a stamp. Returns `None` if it is unreadable, or in the future and so a plan."""
        if stamp not in self._known:
            self._known[stamp] = None
            try:
                moment = read_date(stamp, "the stamp", self._order)
            except InvalidArgument as error:
                self.notices.append(Notice(line, f"{error}; it dates nothing"))
            else:
                self._known[stamp] = None if self._is_to_come(stamp, moment) else moment
        return self._known[stamp]

    def _is_to_come(self, stamp: str, moment: datetime) -> bool:
        """True if the stamp is in the future: after now, or in a journal page after that page's
        day."""
        if self._journal_day and not has_time(stamp):
            return moment.date().isoformat() > self._journal_day
        return moment >= datetime.now(UTC) + _AHEAD


def day_of_record(text: str) -> str | None:
    """Return the ISO date in a decision record's `Date:` line or `Date` section, if it has just
    one."""
    days = set(_DATE_LINE.findall(text))
    return day_in(days.pop()) if len(days) == 1 else None


def day_in(text: str) -> str | None:
    if found := _DAY.search(text):
        with suppress(ValueError):
            return date(*map(int, filter(str.isdigit, found.groups("")))).isoformat()
    return None


def day_in_name(path: str, order: DateOrder | None) -> str | None:
    stem = PurePosixPath(path).stem
    if day := day_in(stem) or day_in(path):
        return day
    if re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", stem):
        with suppress(InvalidArgument):
            return read_date(stem, "name", order).isoformat()
    return None
