"""Splits Markdown or plain text into pieces: a paragraph, a bullet, a table row or a code block.

Each piece becomes a memory and must be true when read alone. So it keeps its headings, its lead-in
(the sentence that introduces its list), its step number and its reason: "Push to main" means little
without "Never do this".
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from markdown_it.tree import SyntaxTreeNode as Node

from memsvc.importers.blocks import (
    CODE,
    LISTS,
    MARKER,
    WHOLE_BULLET_CHARACTERS,
    Blocks,
    inline,
    level_of,
)
from memsvc.importers.outlines import PRIVATE, without_properties
from memsvc.importers.sections import RECORD_CHARACTERS, Section, records, sections_of
from memsvc.importers.stamps import is_stamp, opening_stamp, stamps_of
from memsvc.patterns.sentences import sentences

LEAD_IN_CHARACTERS = 200  # a longer paragraph would drown each bullet that it introduces
_FRAGMENT_CHARACTERS = 16  # "For example:" needs the sentence before it

# The start of a paragraph that explains the one before: "Because ...", "**Why:**" or "A:".
_REASON = re.compile(
    r"(?i)[>\s*_]*+(?:because\b|(?:why|reason|rationale|how to apply|exception)s?[*_]*[:：?]"
    r"|(?:(?-i:A)|answer)[*_]*[:：])"
)
# Matches a paragraph that introduces what follows: it ends in ":" or "?", is a bold label, or ends
# with words such as "as follows".
_OPEN = re.compile(
    r"(?i)[:：?？][*_]*\Z|\A(\*\*|__)[^*\n]*[^*\n.!。]\1\Z"
    r"|\b(?:(?:the\s+following|as\s+follows|below)\b[^.!]{0,80}|th(?:is|ese)(?:\s\w+)?)[.!*_]*\Z"
)


@dataclass(frozen=True)
class Piece:
    line: int
    context: list[str]  # the headings and lead-ins above the words, outermost first
    words: str
    headings: Sequence[str] = ()


def labelled(context: Sequence[str], words: str) -> str:
    labels = (re.sub(r"[:：]([*_]*)$", r"\1", " ".join(label.split())) for label in context)
    prefix = " > ".join(filter(None, labels))
    gap = "\n" if words.startswith(("```", "~~~")) else " "
    return f"{prefix}:{gap}{words}" if prefix else words


class Document:
    def __init__(self, blocks: Blocks) -> None:
        self._parsed = blocks
        self._expanded = 0
        self._words, self._source, self._joined = blocks.words, blocks.source, blocks.joined
        self.title, self._sections = sections_of(blocks)
        self.records = list(records(self._sections))

    def pieces(self) -> Iterator[Piece]:
        """Yield the document's pieces in order. Their context does not include the title."""
        if all(
            self._is_unfilled(each.body)
            for each in self._sections
            if each.body or (each.heading and each.is_leaf)
        ):
            return  # a template, with nothing but headings over empty bullets
        for record in self.records:
            yield from self._record(record) if len(record) > 1 else self._section(record[0])

    def _is_unfilled(self, body: Sequence[Node]) -> bool:
        """True if a section's body consists only of empty bullets."""
        items = (item for block in body for item in block.children)
        is_lists = {block.type for block in body} == {"bullet_list"}
        return is_lists and not any(item.children for item in items)

    def _section(self, section: Section) -> Iterator[Piece]:
        heading = section.heading if section.is_leaf else None
        for piece in self._under(heading, section.body, section.path):
            tags = self._parsed.tags.get(piece.line, [])
            yield Piece(piece.line, [*piece.context, *tags], piece.words, section.path)

    def _under(self, heading: Node | None, body: Sequence[Node], context: list[str]) -> list[Piece]:
        """Return the pieces of a section's body. If it has none, the heading itself becomes a
        piece."""
        pieces = list(self._blocks(body, context))
        if pieces or not heading or is_stamp(context[-1]):
            return pieces
        return list(self._piece(heading, context[:-1], context[-1]))

    def _record(self, sections: list[Section]) -> Iterator[Piece]:
        """Yield the pieces of a record: sections that belong together, such as Cause and Fix.

        A short record is one piece. In a long one, each later piece gets the first section as
        context.
        """
        parts = [
            (each, list(self._section(each)))
            for each in sections
            if not self._is_unfilled(each.body)
        ]
        is_log = any(sum(1 for p in pieces if stamps_of(p.words)) > 1 for _, pieces in parts)
        if is_log or len(parts) < 2:
            yield from (piece for _, pieces in parts for piece in pieces)
            return
        (first, opening), *others = parts
        subject = self._whole(first, opening)
        fields = (labelled([each.name], self._whole(each, pieces)) for each, pieces in others)
        words = "\n\n".join([subject, *fields]).rstrip()
        has_tags = any(p.line in self._parsed.tags for _, pieces in parts for p in pieces)
        if subject and len(words) <= RECORD_CHARACTERS and not has_tags:
            yield Piece(opening[0].line, first.path, words, first.path)
            return
        yield from opening
        is_kept_whole = len(subject) <= LEAD_IN_CHARACTERS or PRIVATE.search(subject)
        lead_in = subject if is_kept_whole else sentences(subject)[0]
        for section, pieces in others:
            for piece in pieces:
                inner = piece.context[len(section.path) - 1 :]
                yield replace(piece, context=[*first.path, lead_in, *inner])

    def _whole(self, section: Section, pieces: list[Piece]) -> str:
        """Return the text of a section's body as one string."""
        if len(pieces) == 1 and pieces[0].context == section.path:
            return pieces[0].words
        return self._joined([block for block in section.body if self._words(block)])

    def _blocks(self, blocks: Sequence[Node], context: list[str]) -> Iterator[Piece]:
        waiting = deque(block for block in blocks if self._words(block))
        while waiting:
            block = waiting.popleft()
            if block.type in (*LISTS, "table"):
                yield from self._listing(block, context, waiting)
                continue
            parts = [block]
            while waiting and (
                self._continues(parts[-1], waiting[0]) or self._may_lead(parts, waiting)
            ):
                parts.append(waiting.popleft())
            words = self._joined(parts)
            if parts[-1].type == "paragraph" and waiting and waiting[0].type in (*LISTS, "table"):
                yield from self._led(block, words, context, waiting)
            else:
                yield from self._piece(block, context, words)

    def _led(
        self, block: Node, words: str, context: list[str], waiting: deque[Node]
    ) -> Iterator[Piece]:
        """Yield the pieces of a paragraph and the list or table after it, each item with its
        lead-in."""
        lead_in = _lead_in(words)
        is_label = not lead_in.rstrip("*_").endswith((".", "!", "。"))
        pieces = list(self._listing(waiting.popleft(), [*context, lead_in], waiting))
        if not (pieces and is_label and lead_in == words):
            yield from self._piece(block, context, words)
        for piece in pieces:
            if is_label or len(piece.context) > len(context) + 1 or opening_stamp(piece.words):
                yield piece
            else:  # a full sentence may not be a label, so keep it and the bullet as written
                bullet = "" if MARKER.match(piece.words) else "- "
                yield self._counted(Piece(piece.line, context, f"{lead_in}\n{bullet}{piece.words}"))

    def _continues(self, block: Node, following: Node) -> bool:
        """True if two adjacent blocks belong in one piece, as a rule and its reason or its code
        do."""
        words = self._words(block)
        if following.type in (*LISTS, "table"):
            return block.type == "paragraph" and bool(_REASON.match(words))
        if following.type in CODE or _REASON.match(self._words(following)):
            return True
        is_unfinished = following.type == "blockquote" and words[-1].isalnum()
        return block.type == "paragraph" and (bool(_OPEN.search(words)) or is_unfinished)

    def _may_lead(self, parts: list[Node], waiting: deque[Node]) -> bool:
        """True if the next paragraph should join `parts`, whose first paragraph introduces what
        follows.

        Nothing says how far such an introduction reaches, so paragraphs join it up to a length
        limit.
        """
        if {parts[0].type, parts[-1].type, waiting[0].type} != {"paragraph"}:
            return False
        leads_list = len(waiting) > 1 and waiting[1].type in (*LISTS, "table")
        return (
            bool(_OPEN.search(self._words(parts[0])))
            and not (leads_list or _OPEN.search(self._words(waiting[0])))
            and not opening_stamp(self._words(waiting[0]))
            and len(self._joined([*parts, waiting[0]])) <= WHOLE_BULLET_CHARACTERS
        )

    def _listing(self, block: Node, context: list[str], waiting: deque[Node]) -> Iterator[Piece]:
        """Yield the pieces of a list or table, joined with any "Because ..." paragraphs that
        follow."""
        pieces = list((self._table if block.type == "table" else self._list)(block, context))
        reasons: list[Node] = []
        while waiting and waiting[0].type not in LISTS and _REASON.match(self._words(waiting[0])):
            reasons.append(waiting.popleft())
            while waiting and self._continues(reasons[-1], waiting[0]):
                reasons.append(waiting.popleft())
        if not reasons or not pieces:
            yield from pieces or self._piece(block, context, self._joined(reasons))
        elif len(pieces) > 1 and len(self._source(block)) <= WHOLE_BULLET_CHARACTERS:
            # The reason may be for the last item or for all of them.
            yield from self._piece(block, context, self._joined([block, *reasons]))
        else:
            yield from pieces[:-1]
            yield replace(pieces[-1], words=f"{pieces[-1].words}\n\n{self._joined(reasons)}")

    def _list(self, block: Node, context: list[str]) -> Iterator[Piece]:
        numbers = [item.info for item in block.children]
        # Every item has the same number, as in "1. 1. 1.".
        if block.type == "ordered_list" and len(set(numbers)) == 1:
            numbers = [str(int(numbers[0]) + place) for place in range(len(numbers))]
        pieces: list[Piece] = []
        # By level, the bullets that hold only a heading. They apply to the bullets after them.
        path: dict[int, str] = {}
        following = [*block.children[1:], None]
        for item, number, after in zip(block.children, numbers, following, strict=True):
            words, step = self._words(item), f"{number}. " if number else ""
            if heading := _heading_of(item):
                path = {level: name for level, name in path.items() if level < level_of(heading)}
                name, body = step + inline(heading), item.children[1:]
                if not body and after and self._words(after) and _is_under(after, heading):
                    path[level_of(heading)] = name
                elif not self._is_unfilled(body):
                    pieces += self._under(heading, body, [*context, *path.values(), name])
            elif pieces and not number and _REASON.match(words):
                pieces[-1] = replace(pieces[-1], words=f"{pieces[-1].words}\n{words}")
            else:
                pieces += self._item(item, [*context, *path.values()], step)
        yield from pieces

    def _item(self, item: Node, context: list[str], number: str) -> Iterator[Piece]:
        words = self._words(item)
        nested = any(child.type in LISTS for child in item.children)
        if not nested or len(words) <= WHOLE_BULLET_CHARACTERS:
            yield from self._piece(item, context, number + words if words else "")
            return
        first, *rest = item.children
        if first.type != "paragraph":
            yield from self._blocks(item.children, [*context, number])
            return
        head = self._words(first)
        lead_in = _lead_in(head)
        pieces = list(self._blocks(rest, [*context, number + lead_in]))
        if len(head) > LEAD_IN_CHARACTERS or lead_in != head or not pieces:
            yield from self._piece(first, context, number + head)
        yield from pieces

    def _table(self, table: Node, context: list[str]) -> Iterator[Piece]:
        head, *body = (row for part in table.children for row in part.children)
        names = list(map(inline, head.children))
        pieces: list[Piece] = []
        for row in body:
            cells = zip(names, map(inline, row.children), strict=False)
            words = "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
            # The parser drops a row's extra cells, as when code holds a `|`. Keep such a row as
            # written.
            written = self._source(row)
            fits = len(re.findall(r"(?<!\\)\|", written.strip("|"))) < len(names)
            pieces += self._piece(row, context, words if fits else written)
        yield from pieces or self._piece(head, context, "; ".join(filter(None, names)))

    def _piece(self, block: Node, context: list[str], words: str) -> Iterator[Piece]:
        if words.strip():
            yield self._counted(Piece(self._parsed.line(block), context, words))

    def _counted(self, piece: Piece) -> Piece:
        """Add a piece's length to the expansion check, and return the piece.

        Text can expand because a table's header or a list's lead-in is repeated in each piece.
        """
        self._expanded += len(piece.words)
        self._parsed.check_expansion(piece.line, self._expanded)
        return piece


def _heading_of(item: Node) -> Node | None:
    """Return the heading that a list item starts with, as in `- ## Plans`, or `None`."""
    return next((first for first in item.children[:1] if first.markup.startswith("#")), None)


def _is_under(item: Node, heading: Node) -> bool:
    own = _heading_of(item)
    return not own or level_of(own) > level_of(heading)


def _lead_in(paragraph: str) -> str:
    """Return the lead-in for a list: the paragraph before it, or its last sentence if it is
    long."""
    words = without_properties(paragraph)
    return words if len(words) <= LEAD_IN_CHARACTERS else _last_sentence(words)


def _last_sentence(paragraph: str) -> str:
    *before, last = sentences(" ".join(paragraph.split()))
    # A false break, as after "e.g.".
    while before and (last[0].islower() or len(last) < _FRAGMENT_CHARACTERS):
        last = f"{before.pop()} {last}"
    return last
