"""A note as a whole: the title, scope, status, date and tags that each of its pieces keeps."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import takewhile
from pathlib import PurePosixPath

from memsvc.errors import InvalidArgument
from memsvc.importers.dates import DateOrder, read_date
from memsvc.importers.front_matter import Properties, flat, front_matter
from memsvc.importers.markdown import LEAD_IN_CHARACTERS, Document, labelled
from memsvc.importers.rows import Notice, Row, plain_name

# These names say what kind of file it is. What it is about is its folder.
_GENERIC = {"claude", "claudelocal", "agents", "gemini", "copilotinstructions", "cursorrules"}
_GENERIC |= {"windsurfrules", "clinerules", "readme", "index", "memory", "notes", "skill", "rule"}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # in what was saved from a terminal
_GLOBS = ("globs", "paths", "applyto")
_EVERY_FILE = {"*", "**", "**/*", "*.*", "**/*.*"}
_BOOKKEEPING = ("permalink", "cssclass", "cssclasses", "alwaysapply", "nodetype", "originsessionid")
_BOOKKEEPING_TIMES = ("updated", "modified", "datemodified", "lastmod")  # editors keep these
_DAY = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_./ ]?)(\d\d)\2(\d\d)(?!\d)|(?<!\d)(20\d\d)(\d\d)(\d\d)"
)
# The line of a decision record.
_DATE_LINE = re.compile(r"(?im)^[-*_ ]*date[*_]*:[*_ ]*(\d{4}-\d\d-\d\d)[*_ ]*$")

# What is struck out, a tag, or an emoji by its name.
_UNSAID = re.compile(r"(?i)~~[^~\n]*~~|<(del|s)>[^<]*</\1>|</?\w[^<>\n]*>|(?<!\w):\w+:")
_STATUS = re.compile(r"(?i)(?:^[\W_]*+|[|·•][ *_]*+)status(?![^\W_])(.*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|:> ]+")  # under the header of a table
_NOT_IN_FORCE = re.compile(
    r"(?i)^[\W_]*+(super[sc]eded|deprecated|obsolete|rejected|withdrawn|proposed)(?![^\W_])"
    r"|(?<![^\W_])(super[sc]eded)[*_]* by\b"
)


def read_note(text: str, path: str, order: DateOrder | None) -> Iterator[Row | Notice]:
    text = "\n".join(line.rstrip() for line in _COLOUR.sub("", text).split("\n"))
    properties, end = front_matter(text)
    front = _Front(properties)
    body = "\n" * text.count("\n", 0, end) + text[end:]
    document = Document(body)
    is_one_memory = front.is_agent_memory() and not document.has_headings

    title = front.text("title") or front.text("name")
    titles = _distinct([_label(PurePosixPath(path), title, document.title), title, document.title])
    if front.is_rule() and not (document.title and front.peek(*_GLOBS)):
        titles += [front.text("description", LEAD_IN_CHARACTERS)]
    status = _not_in_force(f"status: {front.peek('status')}") or _not_in_force(body)
    remarks = filter(None, [status, front.scope()])
    context = [*filter(None, titles)]
    if remark := "; ".join(remarks):
        context[-1:] = [f"{context[-1]} ({remark})" if context else remark]

    tags = [*front.tags(), *([front.text("type")] if is_one_memory else [])]
    day = front.date(order, "date") or _day_in_name(path, order)
    day = day or front.date(order, "created", "createdat", "datecreated", "creationdate")
    day = day or _day(document.title) or ((line := _DATE_LINE.search(body)) and _day(line[1]))
    yield from front.notices

    def row(line: int, words: str, section_day: str | None = None) -> Row:
        return Row(line, {"text": words, "tags": tags, "occurred_at": section_day or day})

    if is_one_memory:
        summary = front.text("description")
        words = "\n\n".join(filter(None, [*_distinct([summary, body.strip()]), front.rest()]))
        yield row(1, labelled(context, words))
        return
    if facts := front.rest():
        yield row(1, labelled(context, facts))
    is_empty = not facts
    for piece in document.pieces():
        if isinstance(piece, Notice):
            yield piece
            continue
        is_empty = False
        section_day = next(filter(None, map(_day_of_heading, reversed(piece.headings))), None)
        yield row(piece.line, labelled([*context, *piece.context], piece.words), section_day)
    if is_empty and (title or document.title):
        yield row(1, " > ".join(context))  # the heading is the note


class _Front:
    """Hands out properties by their meaning. Those that nobody takes are the note's own facts."""

    def __init__(self, properties: Properties) -> None:
        nested = properties.get("metadata")
        if isinstance(nested, dict):
            properties = nested | {n: v for n, v in properties.items() if n != "metadata"}
        self._left = properties
        self.notices: list[Notice] = []

    def peek(self, *meanings: str) -> str:
        return ", ".join(flat([self._left[name] for name in self._names(meanings)]))

    def text(self, meaning: str, most: int | None = None) -> str:
        words = self.peek(meaning)
        return "" if most and len(words) > most else ", ".join(self._take(meaning))

    def tags(self) -> list[str]:
        tags = []
        for words in self._take("tags", "tag"):
            tags += re.split(r"[,;]|\s(?=#)", words)
        return [bare for tag in tags if (bare := tag.strip(" #[]\"'"))]

    def date(self, order: DateOrder | None, *meanings: str) -> str | None:
        for name in self._names(meanings):
            if words := ", ".join(flat(self._left[name])):
                try:
                    moment = read_date(words, name, order)
                except InvalidArgument as error:
                    self.notices.append(Notice(1, f"{error}; it is kept as text"))
                else:
                    del self._left[name]
                    return moment.isoformat()
        return None

    def is_agent_memory(self) -> bool:
        """A file of Claude Code's memory folder."""
        return all(map(self.peek, ("name", "description", "type")))

    def is_rule(self) -> bool:
        """A rule that holds only where its description or its globs say."""
        return bool(self._names((*_GLOBS, "alwaysapply"))) and not self._always_applies()

    def scope(self) -> str:
        is_scoped, globs = self.is_rule(), ", ".join(self._take(*_GLOBS))
        is_narrow = not _EVERY_FILE & {glob.strip(" \"'[]") for glob in globs.split(",")}
        return f"for files {globs}" if is_scoped and globs and is_narrow else ""

    def rest(self) -> str:
        self._take(*_BOOKKEEPING, *_BOOKKEEPING_TIMES, *["type"] * (self.peek("type") == "note"))
        return "; ".join(flat(self._left))

    def _always_applies(self) -> bool:
        return self.peek("alwaysapply").lower() == "true"

    def _names(self, meanings: tuple[str, ...]) -> list[str]:
        return [name for name in self._left if plain_name(name) in meanings]

    def _take(self, *meanings: str) -> list[str]:
        return list(flat([self._left.pop(name) for name in self._names(meanings)]))


def _label(path: PurePosixPath, *titles: str) -> str:
    """What a file's place in its folder says of its subject."""
    is_idle = plain_name(path.stem) in _GENERIC or any(_says(each, path.stem) for each in titles)
    return "/".join(path.parent.parts if is_idle else [*path.parent.parts, path.stem])


def _distinct(texts: list[str]) -> list[str]:
    """Without each text whose words a later one has too."""
    return [
        text
        for place, text in enumerate(texts)
        if text and not any(_says(later, text) for later in texts[place + 1 :])
    ]


def _says(text: str, other: str) -> bool:
    words, other_words = (
        {word.lstrip("0") for word in re.findall(r"[^\W_]+", each.casefold())}
        for each in (text, other)
    )
    return bool(other_words) and other_words <= words


def _day(text: str) -> str | None:
    if found := _DAY.search(text):
        with suppress(ValueError):
            return date(*map(int, filter(str.isdigit, found.groups("")))).isoformat()
    return None


def _day_of_heading(heading: str) -> str | None:
    """A journal or a change log has a section for each day."""
    return _day(heading) if _DAY.match(heading.lstrip("[")) else None


def _day_in_name(path: str, order: DateOrder | None) -> str | None:
    stem = PurePosixPath(path).stem
    if day := _day(stem) or _day(path):
        return day
    if re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", stem):
        with suppress(InvalidArgument):
            return read_date(stem, "name", order).isoformat()
    return None


def _not_in_force(text: str) -> str:
    """The status of a decision record, such as "rejected", if the decision does not hold."""
    for status in _statuses(_UNSAID.sub("", text).split("\n")):
        if found := _NOT_IN_FORCE.search(re.split("→|->", status)[-1]):
            return (found[1] or found[2]).lower()
    return ""


def _statuses(lines: list[str]) -> Iterator[str]:
    for number, line in enumerate(lines):
        if not (label := _STATUS.search(line)):
            continue
        below = (lines[each] for each in range(number + 1, len(lines)))
        if number + 1 < len(lines) and _TABLE_RULE.fullmatch(lines[number + 1]):
            names = list(map(plain_name, _cells(line)))
            _, *rows = takewhile(lambda row: "|" in row, below)
            # Several rows are the statuses of other things, unless they are this one's history.
            if rows and (len(rows) == 1 or set(names) == {"status", "date"}):
                yield dict(zip(names, _cells(rows[-1]), strict=False)).get("status", "")
            yield label[1]
        elif plain_name(label[1]) or "|" in line:
            yield label[1]
        else:
            yield next(filter(plain_name, below), "")


def _cells(row: str) -> list[str]:
    return row.strip("> ").removeprefix("|").removesuffix("|").split("|")
