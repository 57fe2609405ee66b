"""Markdown and plain text, in pieces: a paragraph, a bullet, a table row or a code block.

Each must be true when read alone, so it keeps its headings, the sentence that leads it, its step's
number and its reason: "Push to main" means little without "Never do this".
"""

import re
import textwrap
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.html_blocks import block_names
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node

from memsvc.importers.rows import Notice
from memsvc.patterns.sentences import sentences

WHOLE_BULLET_CHARACTERS = 400  # up to here a bullet and the bullets under it are one thought
LEAD_IN_CHARACTERS = 200  # a longer paragraph would drown each bullet that it introduces
_FRAGMENT_CHARACTERS = 16  # "For example:" needs the sentence before it

_PARSER = MarkdownIt("commonmark", {"inline_definitions": True, "maxNesting": 100})

TAG = re.compile(r"<(/?)([A-Za-z][\w-]*+)(?:\s[^<>]*+)?>")
_INLINE_CODE = re.compile(r"`[^`\n]*+`")


class Element(NamedTuple):
    """A tag that encloses several blocks, as `<bad-example>` and `<private>` may."""

    name: str
    first: int  # the block that opens it
    last: int  # the block that closes it


def elements(blocks: Iterable[str]) -> Iterator[Element]:
    """Those of several lines, the inner before the outer. A tag that is never closed is text."""
    opened: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for place, block in enumerate(blocks):
        for number, line in enumerate(block.split("\n")):
            for closes, name in TAG.findall(_INLINE_CODE.sub("", line)):
                starts = opened[name.lower()]
                if not closes:
                    starts.append((place, number))
                elif starts and (start := starts.pop()) != (place, number):
                    yield Element(name.lower(), start[0], place)


_PARSER.enable("table").disable("inline")
_OTHER_BULLETS = re.compile(r"^(\s*)[•◦▪‣●·–][ \t]+")
# Word processors and web pages put other spaces where Markdown wants a plain one.
_MARKUP = re.compile(r"^\s*+(?:(?:[-*+•◦▪‣●·–>]|\d+[.)]|#+)\s++)*+")
_MARKER = re.compile(r"^\s*(?:[-*+•◦▪‣●·–]|\d+[.)])(?=\s|$)")
_COMMENT = re.compile(r"<!--.*?(?:-->|(\Z))", re.DOTALL)
_NO_COMMENT = "<\u200b!--"
_REASON = re.compile(
    r"(?i)[>\s*_]*+(?:because\b|(?:why|reason|rationale|how to apply|exception)s?[*_]*[:：?]"
    r"|(?:(?-i:A)|answer)[*_]*[:：])"
)
# A paragraph that is about what comes next: a question, a label in bold, or one that points there.
_OPEN = re.compile(
    r"(?i)[:：?？][*_]*\Z|\A(\*\*|__)[^*\n]*[^*\n.!。]\1\Z"
    r"|\b(?:(?:the\s+following|as\s+follows|below)\b[^.!]{0,80}|th(?:is|ese)(?:\s\w+)?)[.!*_]*\Z"
)
_INCLUDE = re.compile(r"@(?:README|\S+\.(?:mdc?|txt|json|toml|ya?ml)|\S*/[^\s/]+\.[a-z]{1,4})")
_EMBED = re.compile(r"!\[\[[^\[\]]*\]\]")
_LISTS = ("bullet_list", "ordered_list")
_CODE = ("fence", "code_block")


@dataclass(frozen=True)
class Piece:
    line: int
    context: list[str]  # what stands in front of the words, the outermost first
    words: str
    headings: Sequence[str] = ()


def labelled(context: Sequence[str], words: str) -> str:
    labels = (re.sub(r"[:：]([*_]*)$", r"\1", " ".join(label.split())) for label in context)
    prefix = " > ".join(filter(None, labels))
    gap = "\n" if words.startswith(("```", "~~~")) else " "
    return f"{prefix}:{gap}{words}" if prefix else words


class Document:
    def __init__(self, text: str) -> None:
        self._lines = [
            _MARKUP.sub(lambda markup: re.sub(r"[^\S\t]", " ", markup[0]), line)
            for line in text.split("\n")
        ]
        parsed = "\n".join(_OTHER_BULLETS.sub(r"\1- ", line) for line in self._lines)
        # A comment that never ends is text. The parser would hide the rest of the file in it.
        closed, mark, rest = parsed.rpartition("-->")
        self._root = Node(_PARSER.parse(closed + mark + rest.replace("<!--", _NO_COMMENT)))
        self._sections: list[tuple[Node | None, list[Node]]] = [(None, [])]
        self._tags: dict[int, list[str]] = {}  # by line, the names of the long elements around it
        for block in self._enclosed(self._root.children):
            if block.type == "heading":
                self._sections.append((block, []))
            else:
                self._sections[-1][1].append(block)
        headings = [heading for heading, _ in self._sections if heading]
        levels = list(map(_level, headings))
        self.has_headings = bool(headings)
        # The one heading above all others is the title.
        has_title = bool(levels) and levels[0] < min(levels[1:], default=2)
        self._title = headings[0] if has_title and not self._has_preamble() else None
        self.title = _inline(self._title) if self._title else ""

    def pieces(self) -> Iterator[Piece | Notice]:
        """The context of each leaves out the title."""
        yield from self._notices()
        levels = [_level(heading) for heading, _ in self._sections]
        path: dict[int, str] = {}
        for number, (heading, body) in enumerate(self._sections):
            is_named = heading is not None and heading is not self._title
            if heading and is_named:
                path = {level: words for level, words in path.items() if level < levels[number]}
                path[levels[number]] = _inline(heading)
            context = list(path.values())
            pieces = list(self._blocks(body, context))
            is_leaf = number + 1 == len(levels) or levels[number + 1] <= levels[number]
            if heading and is_named and is_leaf and not pieces:
                pieces = list(_piece(heading, context[:-1], context[-1]))  # the heading is the note
            for piece in pieces:
                tags = self._tags.get(piece.line, [])
                yield Piece(piece.line, [*piece.context, *tags], piece.words, context)

    def _enclosed(self, blocks: list[Node]) -> list[Node]:
        """With each short element as one block. A private one is, too, or it could not be found."""
        ends: dict[int, int] = {}
        for name, first, last in elements(
            "" if b.type in _CODE else self._source(b) for b in blocks
        ):
            if first == last and name != "private":
                continue
            start, end = _span(blocks[first])[0], _span(blocks[last])[1]
            is_short = sum(map(len, self._lines[start:end])) <= WHOLE_BULLET_CHARACTERS
            if name == "private" or (
                is_short and all(b.type != "heading" for b in blocks[first:last])
            ):
                ends[first] = last
            elif name not in block_names:  # the tags of HTML only lay out
                for line in range(start + 1, end + 1):
                    self._tags[line] = list(dict.fromkeys([name, *self._tags.get(line, [])]))
        joined: list[Node] = []
        last = -1
        for place, block in enumerate(blocks):
            if place <= last or place in ends:
                span = [_span(joined.pop() if place <= last else block)[0], _span(block)[1]]
                block = Node([Token("html_block", "", 0, map=span)]).children[0]
            joined.append(block)
            last = max(last, ends.get(place, place))
        return joined

    def _has_preamble(self) -> bool:
        """A heading in the middle of a note is the title of no more than what follows it."""
        return any(block.type in _LISTS for block in self._sections[0][1])

    def _notices(self) -> Iterator[Notice]:
        for block in self._root.walk(include_self=False):
            if block.type == "paragraph":
                for number, line in enumerate(self._source(block).split("\n"), _span(block)[0] + 1):
                    if _INCLUDE.fullmatch(line.strip()):
                        yield Notice(
                            number, f"{line.strip()} is not followed; import that file too"
                        )
        for block in self._root.children[-1:]:
            start, end = _span(block)
            is_closed = end - start > 1 and self._lines[end - 1].strip().startswith(block.markup)
            if block.type == "fence" and not is_closed:
                yield Notice(start + 1, "this code block never ends, so it is read to the end")

    def _blocks(self, blocks: Sequence[Node], context: list[str]) -> Iterator[Piece]:
        waiting = deque(block for block in blocks if self._words(block))
        while waiting:
            block = waiting.popleft()
            if block.type in (*_LISTS, "table"):
                yield from self._listing(block, context, waiting)
                continue
            parts = [block]
            while waiting and (
                self._continues(parts[-1], waiting[0]) or self._may_lead(parts, waiting)
            ):
                parts.append(waiting.popleft())
            words = self._joined(parts)
            if parts[-1].type == "paragraph" and waiting and waiting[0].type in (*_LISTS, "table"):
                yield from self._led(block, words, context, waiting)
            else:
                yield from _piece(block, context, words)

    def _led(
        self, block: Node, words: str, context: list[str], waiting: deque[Node]
    ) -> Iterator[Piece]:
        """A paragraph, and the list or table that follows it."""
        lead_in = words if len(words) <= LEAD_IN_CHARACTERS else _last_sentence(words)
        is_label = not words.rstrip("*_").endswith((".", "!", "。"))
        pieces = list(self._listing(waiting.popleft(), [*context, lead_in], waiting))
        if not (pieces and is_label and lead_in == words):
            yield from _piece(block, context, words)
        for piece in pieces:
            if is_label or len(piece.context) > len(context) + 1:
                yield piece
            else:  # a whole sentence may not be about the list, so both stand as written
                bullet = "" if _MARKER.match(piece.words) else "- "
                yield Piece(piece.line, context, f"{lead_in}\n{bullet}{piece.words}")

    def _continues(self, block: Node, following: Node) -> bool:
        """Whether the second would be misread without the first, or the first without it."""
        words = self._words(block)
        if following.type in (*_LISTS, "table"):
            return block.type == "paragraph" and bool(_REASON.match(words))
        if following.type in _CODE or _REASON.match(self._words(following)):
            return True
        is_unfinished = following.type == "blockquote" and words[-1].isalnum()
        return block.type == "paragraph" and (bool(_OPEN.search(words)) or is_unfinished)

    def _may_lead(self, parts: list[Node], waiting: deque[Node]) -> bool:
        """Nothing says how many paragraphs a lead-in is about, so a few stay with it as written."""
        if {parts[0].type, parts[-1].type, waiting[0].type} != {"paragraph"}:
            return False
        leads_list = len(waiting) > 1 and waiting[1].type in (*_LISTS, "table")
        return (
            bool(_OPEN.search(self._words(parts[0])))
            and not (leads_list or _OPEN.search(self._words(waiting[0])))
            and len(self._joined([*parts, waiting[0]])) <= WHOLE_BULLET_CHARACTERS
        )

    def _listing(self, block: Node, context: list[str], waiting: deque[Node]) -> Iterator[Piece]:
        """A list or a table, with the reasons that follow it."""
        pieces = list((self._table if block.type == "table" else self._list)(block, context))
        reasons: list[Node] = []
        while waiting and waiting[0].type not in _LISTS and _REASON.match(self._words(waiting[0])):
            reasons.append(waiting.popleft())
            while waiting and self._continues(reasons[-1], waiting[0]):
                reasons.append(waiting.popleft())
        if not reasons or not pieces:
            yield from pieces or _piece(block, context, self._joined(reasons))
        elif len(pieces) > 1 and len(self._source(block)) <= WHOLE_BULLET_CHARACTERS:
            # The reason may be for the last item or for all of them.
            yield from _piece(block, context, self._joined([block, *reasons]))
        else:
            yield from pieces[:-1]
            yield replace(pieces[-1], words=f"{pieces[-1].words}\n\n{self._joined(reasons)}")

    def _list(self, block: Node, context: list[str]) -> Iterator[Piece]:
        numbers = [item.info for item in block.children]
        if block.type == "ordered_list" and len(set(numbers)) == 1:  # each is written "1."
            numbers = [str(int(numbers[0]) + place) for place in range(len(numbers))]
        pieces: list[Piece] = []
        for item, number in zip(block.children, numbers, strict=True):
            words = self._words(item)
            if pieces and not number and _REASON.match(words):
                pieces[-1] = replace(pieces[-1], words=f"{pieces[-1].words}\n{words}")
            else:
                pieces += self._item(item, context, f"{number}. " if number else "")
        yield from pieces

    def _item(self, item: Node, context: list[str], number: str) -> Iterator[Piece]:
        words = self._words(item)
        nested = any(child.type in _LISTS for child in item.children)
        if not nested or len(words) <= WHOLE_BULLET_CHARACTERS:
            yield from _piece(item, context, words and number + words)
            return
        first, *rest = item.children
        if first.type != "paragraph":
            yield from self._blocks(item.children, [*context, number])
            return
        head = self._words(first)
        if len(head) > LEAD_IN_CHARACTERS:
            yield from _piece(first, context, number + head)
            head = _last_sentence(head)
        pieces = list(self._blocks(rest, [*context, number + head]))
        yield from pieces or _piece(first, context, number + head)

    def _table(self, table: Node, context: list[str]) -> Iterator[Piece]:
        head, *body = (row for part in table.children for row in part.children)
        names = list(map(_inline, head.children))
        pieces: list[Piece] = []
        for row in body:
            cells = zip(names, map(_inline, row.children), strict=False)
            words = "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
            # Markdown drops the cells that a row has too many, as where code holds a pipe.
            written = self._source(row)
            fits = len(re.findall(r"(?<!\\)\|", written.strip("|"))) < len(names)
            pieces += _piece(row, context, words if fits else written)
        yield from pieces or _piece(head, context, "; ".join(filter(None, names)))

    def _joined(self, blocks: Sequence[Node]) -> str:
        gaps = ("\n" if block.type in (*_CODE, *_LISTS) else "\n\n" for block in blocks)
        return "".join(g + self._words(b) for g, b in zip(gaps, blocks, strict=True)).lstrip("\n")

    def _words(self, block: Node) -> str:
        """What the block says: nothing, if it is only markup or points to another file."""
        words = self._source(block)
        if block.type == "html_block":
            words = _COMMENT.sub(lambda found: "" if found[1] is None else found[0], words)
            is_markup = not TAG.sub(lambda tag: tag[0] if "=" in tag[0] else "", words).strip()
            return "" if is_markup else words.strip()
        if block.type in ("paragraph", "list_item"):
            lines = words.split("\n")
            is_plain = all(child.type in ("inline", "paragraph") for child in block.children)
            return "\n".join(line for line in lines if not (is_plain and _is_pointer(line))).strip()
        is_blank = block.type == "fence" and not (block.content + block.info).strip()
        return "" if block.type == "hr" or is_blank else words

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


def _is_pointer(line: str) -> bool:
    return bool(_INCLUDE.fullmatch(line.strip()) or _EMBED.fullmatch(line.strip()))


def _last_sentence(paragraph: str) -> str:
    *before, last = sentences(" ".join(paragraph.split()))
    while before and (last[0].islower() or len(last) < _FRAGMENT_CHARACTERS):  # as after "e.g."
        last = f"{before.pop()} {last}"
    return last


def _piece(block: Node, context: list[str], words: str) -> Iterator[Piece]:
    if words.strip():
        yield Piece(_span(block)[0] + 1, context, words)


def _inline(block: Node) -> str:
    return block.children[0].content.replace(_NO_COMMENT, "<!--")


def _level(heading: Node | None) -> int:
    return int(heading.tag[1]) if heading else 0


def _span(block: Node) -> tuple[int, int]:
    assert block.map
    return block.map
