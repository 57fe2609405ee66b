"""Reads a note into rows, giving each piece the note's title, scope, kind, date and tags."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from memsvc.importers import limits
from memsvc.importers.assistant_files import is_rules_file, subject_of
from memsvc.importers.block_references import Lookup, resolved, unresolved
from memsvc.importers.blocks import Blocks
from memsvc.importers.dates import DateOrder
from memsvc.importers.decoding import COLOUR
from memsvc.importers.front_matter import Properties, all_front_matter, flat
from memsvc.importers.markdown import LEAD_IN_CHARACTERS, Document, labelled
from memsvc.importers.note_dates import Stamps, day_in, day_in_name
from memsvc.importers.outlines import page_properties, properties_in
from memsvc.importers.properties import Front
from memsvc.importers.record_headers import Headers
from memsvc.importers.rows import Notice, Row, plain_name
from memsvc.importers.stamps import is_stamp
from memsvc.importers.status import not_in_force

# File names that say nothing of a note's subject. Such a note is labelled by its folder alone.
_GENERIC = {"claude", "claudelocal", "agents", "gemini", "copilotinstructions", "cursorrules"}
_GENERIC |= {"windsurfrules", "clinerules", "readme", "index", "memory", "notes", "skill", "rule"}
_MEMORY_KINDS = {"feedback": "rule", "user": "user"}  # by the `type` of Claude Code's memories
# With these bounds the metadata is always within the service's limit.
_MOST_PAIRS, _PAIR_BYTES = 32, 400


def read_note(
    text: str, name: str, path: str, order: DateOrder | None, lookup: Lookup | None = None
) -> Iterator[Row | Notice]:
    """Yield a row for each piece of a note, and any warnings.

    `name` is the file as the user named it, and `path` is its path relative to the imported folder.
    """
    limits.check_item(name, len(text), text.count("\n"))
    text = "\n".join(line.rstrip() for line in COLOUR.sub("", text).split("\n"))
    text = resolved(text, lookup)
    limits.check_item(name, len(text))
    properties, end = all_front_matter(text, name)
    of_page, end = page_properties(text, end)
    front = Front(properties | of_page)
    body = "\n" * text.count("\n", 0, end) + text[end:]
    blocks = Blocks(body, name)
    document = Document(blocks)
    headers = Headers(blocks, document.records)
    is_one_memory = front.is_agent_memory() and all(b.type != "heading" for b in blocks.top)

    title = front.text("title") or front.text("name")
    place = PurePosixPath(path)
    # Ignore a title like "# CLAUDE.md".
    heading = "" if document.title == place.name else document.title
    titles = _distinct([_label(place, title, heading), title, heading])
    if front.is_scoped_rule() and not (heading and front.has_globs()):
        titles += [front.text("description", LEAD_IN_CHARACTERS)]
    status = not_in_force(f"status: {front.peek('status')}") or headers.whole.status
    context = _remarked([*filter(None, titles)], "; ".join(filter(None, [status, front.scope()])))

    memory_type = front.text("type") if is_one_memory else ""
    file = Path(os.path.abspath(name))
    kind = _kind(file, memory_type, status)
    tags = [*front.tags(), *filter(None, [memory_type])]
    day = front.date(order, "date") or day_in_name(path, order)
    day = day or front.date(order, "created", "createdat", "datecreated", "creationdate")
    day = day or day_in(document.title) or headers.whole.day
    summary = front.text("description") if is_one_memory else ""
    rest = front.rest()
    facts, shared = "; ".join(flat(rest)), _metadata({n: rest[n] for n in of_page if n in rest})
    yield from front.notices
    yield from unresolved(text)

    def row(line: int, words: str, **own: object) -> Row:
        values = {"text": words, "tags": tags, "occurred_at": day, "kind": kind, "metadata": shared}
        return Row(line, values | {field: value for field, value in own.items() if value})

    if is_one_memory:
        words = "\n\n".join(filter(None, [*_distinct([summary, body.strip()]), facts]))
        yield row(1, labelled(context, words))
        return
    yield from blocks.notices()
    if facts:
        yield row(1, labelled(context, facts), kind="none" if kind == "rule" else kind)
    is_empty = not facts
    stamps = Stamps(body, path, order)
    for piece in document.pieces():
        is_empty = False
        header = headers.at(piece.line)
        inner = (
            piece.context if header.status == status else _remarked(piece.context, header.status)
        )
        yield row(
            piece.line,
            labelled([*context, *inner], piece.words),
            occurred_at=stamps.time_of(piece) or header.day,
            kind=_kind(file, memory_type, header.status) if header.status else kind,
            metadata=_metadata(shared | properties_in(piece.words)),
        )
    yield from stamps.notices
    own_title = title or heading
    if is_empty and any(map(str.isalpha, own_title)) and not is_stamp(own_title):
        yield row(1, " > ".join(context))  # a note with only a title


def _remarked(context: list[str], remark: str) -> list[str]:
    if not remark:
        return context
    return [*context[:-1], f"{context[-1]} ({remark})" if context else remark]


def _kind(file: Path, memory_type: str, status: str) -> str:
    """Return the memory kind that the file implies for its pieces, or "" to let the service
    choose."""
    if is_rules_file(file):
        return "rule"
    if status:
        return "none"  # a rejected decision is no rule, however it is worded
    return "user" if file.name == "USER.md" else _MEMORY_KINDS.get(memory_type, "")


def _metadata(properties: Properties) -> dict[str, str]:
    pairs = ((name, ", ".join(flat(value))) for name, value in properties.items())
    short = (pair for pair in pairs if len("".join(pair).encode()) <= _PAIR_BYTES)
    return dict(islice(short, _MOST_PAIRS))


def _label(path: PurePosixPath, *titles: str) -> str:
    """Return a label such as "api/auth" from a note's folders and file name.

    The file name is left out if it is generic, or if a title already says it.
    """
    is_idle = plain_name(path.stem) in _GENERIC or any(_says(each, path.stem) for each in titles)
    folders = subject_of(path.parent)
    stem = path.stem
    if path.parent.name == "pages":  # Logseq writes the page "a/b" as the file "a___b"
        stem = unquote(re.sub(r"(?<=[^_])___(?=[^_])", "/", stem))
    return "/".join(folders if is_idle else [*folders, stem])


def _distinct(texts: list[str]) -> list[str]:
    """Drop empty texts, and each text whose words are all in a later text."""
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
