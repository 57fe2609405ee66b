"""Markdown and plain notes: one memory for each paragraph, bullet, table row or code block.

Each starts with its headings, because "Push to main" means little without "Never do this".
"""

import re
import textwrap
from collections import deque
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from memsvc.importers.rows import Row, fault

WHOLE_BULLET_CHARACTERS = 400  # up to here a bullet and the bullets under it are one thought
LEAD_IN_CHARACTERS = 200  # a longer paragraph would drown each bullet that it introduces

_PARSER = MarkdownIt("commonmark", {"inline_definitions": True, "maxNesting": 100})
_PARSER.enable("table").disable("inline")
_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n[\w-]+:(?:[ \t].*)?\n(?:(?:[\w-]+:|[ \t#-]).*\n)*?---[ \t]*$", re.M
)
_OTHER_BULLETS = re.compile(r"^(\s*)[•◦▪‣●·–][ \t\xa0]+")
_MARKER = re.compile(r"^\s*(?:[-*+•◦▪‣●·–]|\d+[.)])(?=\s|$)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # in what was saved from a terminal
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_BOLD_LINE = re.compile(r"\*\*[^*\n]+\*\*|__[^_\n]+__")  # a heading in all but its markup
_LISTS = ("bullet_list", "ordered_list")
_CODE = ("fence", "code_block")


def read_notes(text: str, name: str) -> Iterator[Row]:
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    lines = _COLOUR.sub("", text).split("\n")
    parsed = "\n".join(_OTHER_BULLETS.sub(r"\1- ", line) for line in lines)
    return _Document(lines, name).rows(Node(_PARSER.parse(parsed)).children)


class _Document:
    def __init__(self, lines: list[str], name: str) -> None:
        self._lines = lines
        self._name = name

    def rows(self, blocks: Sequence[Node]) -> Iterator[Row]:
        sections: list[tuple[Node | None, list[Node]]] = [(None, [])]
        for block in blocks:
            if block.type == "heading":
                sections.append((block, []))
            else:
                self._check_closed(block)
                sections[-1][1].append(block)
        levels = [_level(heading) for heading, _ in sections]
        # The one heading above all others is the title, which says nothing of a single note.
        has_title = len(levels) > 2 and levels[1] < min(levels[2:])
        path: dict[int, str] = {}
        for number, (heading, body) in enumerate(sections):
            if heading:
                path = {level: words for level, words in path.items() if level < levels[number]}
                path[levels[number]] = heading.children[0].content
            context = list(path.values())[1 if has_title and number > 1 else 0 :]
            rows = list(self._blocks(body, context))
            is_leaf = number + 1 == len(levels) or levels[number + 1] <= levels[number]
            if heading and is_leaf and not rows:
                rows = list(_row(heading, context[:-1], context[-1]))  # the heading is the note
            yield from rows

    def _blocks(self, blocks: Sequence[Node], context: list[str]) -> Iterator[Row]:
        waiting = deque(blocks)
        while waiting:
            block = waiting.popleft()
            words = self._source(block)
            if waiting and _introduces(block, words, waiting[0]):
                introduced = list(self._block(waiting.popleft(), context, words))
                yield from introduced or _row(block, context, words)
            else:
                yield from self._block(block, context, "")

    def _block(self, block: Node, context: list[str], lead_in: str) -> Iterator[Row]:
        if block.type in _LISTS:
            for item in block.children:
                yield from self._item(item, [*context, lead_in])
        elif block.type == "table":
            yield from self._table(block, [*context, lead_in])
        elif block.type in _CODE:
            yield from _row(block, context, f"{lead_in}\n{self._source(block)}")
        elif block.type == "html_block":
            words = _COMMENT.sub("", self._source(block))
            if re.sub(r"</?\w+>", "", words).strip():
                yield from _row(block, context, words)
        elif block.type != "hr":
            yield from _row(block, context, self._source(block))

    def _table(self, table: Node, context: list[str]) -> Iterator[Row]:
        head, *body = (row for part in table.children for row in part.children)
        names = [cell.children[0].content for cell in head.children]
        rows: list[Row] = []
        for row in body:
            cells = zip(names, (cell.children[0].content for cell in row.children), strict=False)
            words = "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
            # Markdown drops the cells that a row has too many, as where code holds a pipe.
            written = self._source(row)
            fits = len(re.findall(r"(?<!\\)\|", written.strip("|"))) < len(names)
            rows += _row(row, context, words if fits else written)
        yield from rows or _row(head, context, "; ".join(filter(None, names)))

    def _item(self, item: Node, context: list[str]) -> Iterator[Row]:
        words = self._source(item)
        nested = any(child.type in _LISTS for child in item.children)
        if not nested or len(words) <= WHOLE_BULLET_CHARACTERS:
            yield from _row(item, context, words)
            return
        first, *rest = item.children
        if first.type == "paragraph" and len(head := self._source(first)) <= LEAD_IN_CHARACTERS:
            yield from self._blocks(rest, [*context, head])
        else:
            yield from self._blocks(item.children, context)

    def _source(self, block: Node) -> str:
        """The block as written, without the bullet in front of it."""
        start, end = _span(block)
        first, *rest = (line.rstrip() for line in self._lines[start:end])
        opens_item = (
            block.parent and block.parent.type == "list_item" and _span(block.parent)[0] == start
        )
        if block.type == "list_item" or opens_item:
            first = _MARKER.sub(lambda marker: " " * len(marker[0]), first)
            return f"{first.strip()}\n{textwrap.dedent(chr(10).join(rest))}".strip()
        return textwrap.dedent("\n".join([first, *rest])).strip("\n")

    def _check_closed(self, block: Node) -> None:
        """An open fence would swallow the rest of the file into one memory."""
        start, end = _span(block)
        if block.type == "fence" and not (
            end - start > 1 and self._lines[end - 1].strip().startswith(block.markup)
        ):
            raise fault(self._name, start + 1, f"this code block never ends; add {block.markup}")


def _introduces(block: Node, words: str, following: Node) -> bool:
    is_label = words.rstrip("*_").endswith((":", "：")) or _BOLD_LINE.fullmatch(words)
    if block.type != "paragraph" or not is_label:
        return False
    repeated = following.type in (*_LISTS, "table") and len(words) <= LEAD_IN_CHARACTERS
    return repeated or following.type in _CODE


def _row(block: Node, context: list[str], words: str) -> Iterator[Row]:
    if not words.strip():
        return
    labels = (re.sub(r"[:：]([*_]*)$", r"\1", " ".join(label.split())) for label in context)
    prefix = " > ".join(filter(None, labels))
    gap = "\n" if words.startswith(("\n", "```", "~~~")) else " "
    text = f"{prefix}:{gap}{words.lstrip(chr(10))}" if prefix else words
    yield Row(_span(block)[0] + 1, {"text": text})


def _level(heading: Node | None) -> int:
    return int(heading.tag[1]) if heading else 0


def _span(block: Node) -> tuple[int, int]:
    assert block.map
    return block.map
