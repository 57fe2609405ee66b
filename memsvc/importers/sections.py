"""Splits a note into sections by heading, and groups the sections that form one record."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from markdown_it.tree import SyntaxTreeNode as Node

from memsvc.importers.blocks import LISTS, Blocks, as_one, inline, level_of
from memsvc.importers.outlines import ENTRY_MARK
from memsvc.importers.rows import plain_name
from memsvc.importers.stamps import is_stamp, is_stamped_title

RECORD_CHARACTERS = 1200  # an entry or record up to this length becomes one memory
_STAMP_LEVEL = 7  # the heading level of a paragraph that is only a date: below h6
_QUALIFIER = re.compile(r"\([^()]*\)$")  # as in "Decision (Debug)"


@dataclass(eq=False)
class Section:
    """A heading and the blocks up to the next. The title's section has no heading, and level 0."""

    heading: Node | None = None
    level: float = 0
    path: list[str] = field(default_factory=list)  # the headings above it, then its own
    body: list[Node] = field(default_factory=list)
    is_leaf: bool = True
    parent: "Section | None" = None

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else ""


def sections_of(blocks: Blocks) -> tuple[str, list[Section]]:
    """Return a note's title and sections. Headings do not carry over an `ENTRY_MARK`."""
    entries = _entries(blocks)
    title = _title([block for entry in entries for block in entry])
    sections = []
    for entry in entries:
        sections.append(top := Section())
        # The field headings seen so far under each dated title.
        fields: set[tuple[Section, str]] = set()
        for block, level in zip(entry, _levels(entry), strict=True):
            if block is title:
                sections.append(Section(parent=top))
            elif level:
                parent = sections[-1]
                parent.is_leaf = level <= parent.level
                while parent.parent and not 0 < parent.level < level:
                    parent = parent.parent
                if parent.parent and parent.level == level - 0.5:
                    key = parent, field_name(inline(block))
                    if key in fields:  # a repeated field starts a new, untitled record
                        parent = parent.parent
                    fields.add(key)
                sections.append(Section(block, level, [*parent.path, inline(block)], parent=parent))
            else:
                sections[-1].body.append(block)
    return inline(title) if title else "", sections


def records(sections: list[Section]) -> Iterator[list[Section]]:
    """Group sections into records. A section that is part of none is a group by itself.

    Headings that recur in a note, such as "Cause" and "Fix", are the fields of records. A record
    starts at its first field, or at a heading that names it, as "Slow start" before "Cause" and
    "Fix".
    """
    keys = _keys(sections)
    counts = Counter(keys)
    is_field = [
        bool(each.path) and counts[key] > 1 for each, key in zip(sections, keys, strict=True)
    ]
    # Headings that sometimes have no naming heading before them, and so can start a record
    # themselves.
    nameless = {
        keys[place]
        for place in range(1, len(keys))
        if is_field[place - 1] or not sections[place - 1].path
    }
    record, names = [sections[0]], {""}
    for place, (before, section) in enumerate(pairwise(sections), 1):
        name, has_fields = field_name(section.name), is_field[place - 1]
        is_reason = name == "rationale" and field_name(before.name).startswith("decision")
        is_next_field = is_field[place] and (has_fields or keys[place] not in nameless)
        if is_reason or (is_next_field and name not in names and section.level >= record[0].level):
            record.append(section)
            names.add(name)
        else:
            yield record
            record, names = [section], {name}
    yield record


def _keys(sections: list[Section]) -> list[int]:
    """Return a number for each section, the same for sections whose heading paths are equal."""
    numbers: dict[tuple[int, str], int] = {}
    keys: list[int] = []
    above: list[int] = []
    for section in sections:
        above = above[: max(len(section.path) - 1, 0)]
        key = (above[-1] if above else -1, field_name(section.name))
        keys.append(numbers.setdefault(key, len(numbers)))
        above.append(keys[-1])
    return keys


def field_name(heading: str) -> str:
    qualifier = _QUALIFIER.search(heading)
    return plain_name(heading[: qualifier.start() if qualifier else None])


def _entries(blocks: Blocks) -> list[list[Node]]:
    """Split the blocks into entries at each `ENTRY_MARK`, and merge each short entry into one
    block."""
    entries: list[list[Node]] = [[]]
    for block in blocks.top:
        if block.type == "paragraph" and inline(block) == ENTRY_MARK:
            entries.append([])
        else:
            entries[-1].append(block)
    if len(entries) == 1:
        return entries
    for entry in filter(None, entries):
        start = 1 if entry is entries[0] and entry[0].tag == "h1" else 0  # the title stays apart
        if (
            entry[start:]
            and len(blocks.source(whole := as_one(entry[start], entry[-1]))) <= RECORD_CHARACTERS
        ):
            entry[start:] = [whole]
    return entries


def _title(blocks: list[Node]) -> Node | None:
    """Return the note's title: its first heading, if that outranks all the others.

    A lone heading must be an h1. A heading after a list is no title, since it does not cover the
    list.
    """
    headings = [block for block in blocks if block.type == "heading"]
    if not headings or level_of(headings[0]) >= min(map(level_of, headings[1:]), default=2):
        return None
    above = blocks[: blocks.index(headings[0])]
    return None if any(block.type in LISTS for block in above) else headings[0]


def _levels(blocks: list[Node]) -> Iterator[float]:
    """Yield each block's heading level, or 0 if it does not act as a heading.

    A paragraph that is only a date heads the text below it. A dated title before a recurring
    heading opens a record, as in a memory bank's decision log, and ranks half a level above that
    heading.
    """
    counts = Counter(field_name(inline(each)) for each in blocks if each.type == "heading")
    for before, block, after in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        if block.type == "heading":
            yield level_of(block)
        elif block.type != "paragraph" or not after:
            yield 0
        elif after.type == "heading":
            is_value = before and before.type == "heading" and before.tag >= after.tag
            opens = counts[field_name(inline(after))] > 1 and is_stamped_title(inline(block))
            yield level_of(after) - 0.5 if opens and not is_value else 0
        else:
            heads_text = _is_date(block) and not _is_date(after) and after.type != "hr"
            yield _STAMP_LEVEL if heads_text else 0


def _is_date(block: Node) -> bool:
    return block.type == "paragraph" and is_stamp(inline(block))
