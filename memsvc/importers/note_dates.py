"""When a note, and each of its pieces, was written."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import PurePosixPath

from memsvc.errors import InvalidArgument
from memsvc.importers.dates import DateOrder, infer_order, read_date
from memsvc.importers.markdown import Piece
from memsvc.importers.rows import Notice
from memsvc.importers.stamps import stamps_of

_DAY = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_./ ]?)(\d\d)\2(\d\d)(?!\d)|(?<!\d)(20\d\d)(\d\d)(\d\d)"
)
_DATE_LINE = re.compile(r"(?im)^[-*_ ]*date[*_]*:[*_ ]*(\d{4}-\d\d-\d\d)[*_ ]*$")
_AHEAD = timedelta(days=1)  # a stamp without a zone may be this far ahead of UTC


class Stamps:
    """Reads the date stamps of one note. `notices` names those that it cannot."""

    def __init__(self, text: str, order: DateOrder | None) -> None:
        self._order = order or infer_order(text.split("\n"))
        self._known: dict[str, datetime | None] = {}
        self.notices: list[Notice] = []

    def time_of(self, piece: Piece) -> str | None:
        """That of its own stamp, or else of the nearest bullet or heading above it with a date."""
        for text in (piece.words, *reversed(piece.context)):
            moments = (self._read(stamp, piece.line) for stamp in stamps_of(text))
            if latest := max(filter(None, moments), default=None):
                return latest.isoformat()
            # A journal or a change log has a section for each day.
            if text in piece.headings and _DAY.match(text.lstrip("[")) and (day := day_in(text)):
                return day
        return None

    def _read(self, stamp: str, line: int) -> datetime | None:
        """None for a date to come, which is a plan and no stamp."""
        if stamp not in self._known:
            self._known[stamp] = None
            try:
                moment = read_date(stamp, "the stamp", self._order)
            except InvalidArgument as error:
                self.notices.append(Notice(line, f"{error}; it dates nothing"))
            else:
                self._known[stamp] = moment if moment < datetime.now(UTC) + _AHEAD else None
        return self._known[stamp]


def day_of_record(text: str) -> str | None:
    """The day in the line `Date:` of a decision record."""
    line = _DATE_LINE.search(text)
    return day_in(line[1]) if line else None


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
