"""Finds the status and date of each decision record (ADR) in a note."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from memsvc.importers.blocks import CODE, LISTS, Blocks
from memsvc.importers.note_dates import day_of_record
from memsvc.importers.sections import Section, field_name
from memsvc.importers.status import count_statuses, not_in_force

# Headings whose status or date describes the enclosing record, not just their own section.
_FIELD = re.compile(
    r".*(?:status|info|information|details)|date|metadata|summary|overview|context|decision"
)
_DEEPER = re.compile(r"(?m)^[ \t].*")  # the indented lines of a list


class Header(NamedTuple):
    status: str = ""  # set only if the decision is not in force, e.g. "rejected"
    day: str = ""

    def within(self, outer: "Header") -> "Header":
        return Header(self.status or outer.status, self.day or outer.day)


class Headers:
    """The statuses and dates in a note: `whole` for the note, `at(line)` for the record at a
    line."""

    def __init__(self, blocks: Blocks, records: list[list[Section]]) -> None:
        self._first = {section: record[0] for record in records for section in record}
        self._own: dict[Section, Header] = {}
        for section, owner in _owners(records):
            self._own[owner] = self._own.get(owner, Header()).within(_header(blocks, section))
        tops = [each for each in self._first if not each.parent]
        self.whole = self._own.pop(tops[0]) if len(tops) == 1 else Header()
        self._sections = [each for each in self._first if each.heading or each.body]
        self._lines = [blocks.line(each.heading or each.body[0]) for each in self._sections]

    def at(self, line: int) -> Header:
        header = Header()
        section: Section | None = self._sections[bisect_right(self._lines, line) - 1]
        while section:
            for owner in section, self._first[section]:
                header = header.within(self._own.get(owner, Header()))
            section = section.parent
        return header


def _owners(records: list[list[Section]]) -> Iterator[tuple[Section, Section]]:
    """Yield (section, owner) pairs, where a status or date found in `section` describes `owner`."""
    siblings = Counter((each.parent, field_name(each.name)) for one in records for each in one)
    has_child: set[Section] = set()
    for record in records:
        for section in record:
            parent, name = section.parent, field_name(section.name)
            if not (parent and section.heading):
                yield section, parent or section
                continue
            # A record's title may be a heading of the same level as its "Decision".
            is_title = parent not in has_child and siblings[parent, "decision"] == 1
            has_child.add(parent)
            if _FIELD.fullmatch(name) or is_title:
                yield section, record[0] if siblings[parent, name] > 1 else parent
            else:
                yield section, section


def _header(blocks: Blocks, section: Section) -> Header:
    parts = (
        _DEEPER.sub("", blocks.source(block)) if block.type in LISTS else blocks.source(block)
        for block in section.body
        if block.type not in CODE
    )
    body = "\n\n".join(parts)
    text = f"{section.name}\n{body}"
    # Several statuses describe several things, and each stays in the text of its own piece.
    status = not_in_force(text) if count_statuses(body) <= 1 else ""
    return Header(status, day_of_record(text) or "")
