"""Rewrites Logseq outlines and logs into Markdown that the parser reads as they are meant."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from memsvc.importers.stamps import opening_stamp

ENTRY_MARK = "§"  # alone on a line, it separates entries

_NAME = r"[^\W\d][\w./-]{0,60}"
_PROPERTY = re.compile(rf"({_NAME})::(?:\s+(.*))?")
_FIRST_BLOCK = re.compile(rf"\s*+(?:-[^\S\n])?((?: *{_NAME}::(?:[^\S\n].*)?(?:\n|\Z))++)(?![ \t])")
# A line of Logseq's own bookkeeping, such as `collapsed:: true` or `:LOGBOOK:`.
_EDITOR_STATE = re.compile(
    r"(?:id|collapsed|heading|background-color|(?:logseq\.|card-|query-|hl-|ls-)[\w.-]+)::(?:[^\S\n].*)?"
    r"|:LOGBOOK:|CLOCK: \[.*|:END:"
)
PRIVATE = re.compile("(?i)<private")  # text in this tag must stay whole, or redaction would miss it
_LINE = re.compile(r"(\s*)(-(?:\s+|$))?(.*)")
_FENCE = re.compile(r"(?:[*+] +|\d+[.)] +)?(`{3,}+(?!.*`)|~{3,})")
_HEADING = re.compile(r"#{1,6}\s")


class Line(NamedTuple):
    number: int
    indent: str = ""
    bullet: str = ""
    words: str = ""
    is_code: bool = False

    @property
    def text(self) -> str:
        return self.indent + self.bullet + self.words


def page_properties(text: str, start: int) -> tuple[dict[str, str], int]:
    """Parse a block of only `name:: value` lines at `start`. Returns them and the end offset."""
    found = _FIRST_BLOCK.match(text, start)
    if not found or PRIVATE.search(found[1]):
        return {}, start
    lines = (line.words for line in _without_editor_state(_lines(found[1])))
    return properties_in("\n".join(lines)), found.end()


def properties_in(text: str) -> dict[str, str]:
    """Return a block's `name:: value` properties, up to its first sub-bullet or `<private>` tag."""
    public = PRIVATE.split(text, maxsplit=1)[0]
    own = takewhile(lambda line: not line.bullet, _lines(public))
    found = (_PROPERTY.fullmatch(line.words) for line in own if not line.is_code)
    return {each[1]: each[2] for each in found if each and each[2]}


def without_properties(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not _PROPERTY.fullmatch(line.strip()))


def as_markdown(text: str) -> list[Line]:
    """Return the text's lines rewritten as standard Markdown, each with its original line
    number."""
    lines = _without_empty_bullets(_without_editor_state(_lines(text)))
    return list(_with_entries_apart(_with_bullets_on_headings(lines)))


def _lines(text: str) -> Iterator[Line]:
    fence = ""
    for number, written in enumerate(text.split("\n"), 1):
        parts = _LINE.match(written)
        assert parts
        indent, bullet, words = parts.groups("")
        line = Line(number, indent, bullet, words, is_code=bool(fence))
        if not fence and (opening := _FENCE.match(line.words)):
            fence = opening[1]
        elif line.words.startswith(fence) and not line.words.strip(fence[:1]):
            fence = ""
        yield line


def _without_editor_state(lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if line.is_code or not _EDITOR_STATE.fullmatch(line.words):
            yield line
        elif line.bullet:
            yield line._replace(words="")


def _without_empty_bullets(lines: Iterable[Line]) -> Iterator[Line]:
    """Drop empty nested bullets and outdent their children.

    Markdown would take a lone `-` under a line of text for a heading's underline.
    """
    dropped: list[int] = []  # the depths of the dropped bullets that enclose this line
    before = Line(0)
    for line in lines:
        depth = line.indent.count("\t")
        if line.text and not line.is_code and (line.bullet or not depth):
            dropped = [each for each in dropped if each < depth]
        is_empty = line.bullet and not (line.words or line.is_code)
        if is_empty and depth and not _HEADING.match(before.words):
            dropped.append(depth)
        else:
            yield (before := line._replace(indent=line.indent.removeprefix("\t" * len(dropped))))


def _with_bullets_on_headings(lines: Iterable[Line]) -> list[Line]:
    """Add a bullet to a heading that has indented bullets under it.

    Logseq omits the bullet of a page's first heading, and Markdown would read its children as code.
    """
    mended: list[Line] = []
    heading = None  # the index in `mended` of the heading just above
    for line in lines:
        if heading is not None and line.bullet and line.indent == "\t":
            first, *properties = mended[heading:]
            indented = (each._replace(indent="  ") for each in properties)
            mended[heading:] = [first._replace(bullet="- "), *indented]
        if line.bullet or not _PROPERTY.fullmatch(line.words):
            heading = len(mended) if _HEADING.match(line.text) and not line.is_code else None
        mended.append(line)
    return mended


def _with_entries_apart(lines: Iterable[Line]) -> Iterator[Line]:
    """Insert blank lines around each `ENTRY_MARK`, and before each log line that starts with a
    date."""
    for line in lines:
        blank, is_plain = Line(line.number), not (line.is_code or line.bullet)
        if is_plain and line.words == ENTRY_MARK:
            yield from (blank, line._replace(indent=""), blank)
            continue
        has_markup = line.indent or re.match(r"[|>]|[*+•] |\d+[.)] ", line.words)
        if is_plain and not has_markup and opening_stamp(line.words):
            yield blank
        yield line
