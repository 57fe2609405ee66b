"""Parses Markdown into blocks, and gives the source text and line number of each."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.html_blocks import block_names
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node

from memsvc.importers import limits
from memsvc.importers.outlines import as_markdown
from memsvc.importers.rows import Notice

WHOLE_BULLET_CHARACTERS = 400  # up to this length, a bullet and its sub-bullets stay together
LISTS = ("bullet_list", "ordered_list")
CODE = ("fence", "code_block")
MARKER = re.compile(r"^\s*(?:[-*+•◦▪‣●·–]|\d+[.)])(?=\s|$)")

# The parser counts a list and its item as two levels. It must be able to exceed our depth limit by
# one, so that our own check reports the error.
_PARSER = MarkdownIt("commonmark", {"inline_definitions": True, "maxNesting": 2 * limits.DEPTH + 3})
_PARSER.enable("table").disable("inline")
# A rule that matches nothing, to check the limits before each block.
_PARSER.block.ruler.before(
    "table", "limits", lambda state, start, *_: bool(state.env["check"](state, start))
)
# The size charged for each parser token in the expansion check. Ordinary text gives at most three
# tokens a byte.
_TOKEN_BYTES = 30

_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*+)(?:\s[^<>]*+)?>")
_INLINE_CODE = re.compile(r"`[^`\n]*+`")
_OTHER_BULLETS = re.compile(r"^(\s*)[•◦▪‣●·–][ \t]+")
# The bullets, numbers, `>` and `#` that start a line. Word processors and web pages put special
# spaces there, where Markdown needs plain ones.
_MARKUP = re.compile(r"^\s*+(?:(?:[-*+•◦▪‣●·–>]|\d+[.)]|#+)\s++)*+")
_COMMENT = re.compile(r"<!--.*?(?:-->|(\Z))", re.DOTALL)
_NO_COMMENT = "<\u200b!--"
# A line that includes another file, as `@docs/style.md` does in CLAUDE.md.
_INCLUDE = re.compile(r"@(?:README|\S+\.(?:mdc?|txt|json|toml|ya?ml)|\S*/[^\s/]+\.[a-z]{1,4})")
# An embed of another note in Obsidian or Logseq: `![[Note]]`, `{{embed ...}}` or `((id))`.
_EMBED = re.compile(r"!\[\[[^\[\]]*\]\]|\{\{(?:embed|query) .*\}\}|\(\([\da-f-]{36}\)\)")
# A Logseq query or an Obsidian comment.
_UNSHOWN = re.compile(r"(?s)#\+BEGIN_QUERY.*#\+END_QUERY|%%(?:(?!%%).)*+%%")


class Blocks:
    """A parsed Markdown text. `top` lists its outermost blocks; `name` names the file in errors."""

    def __init__(self, text: str, name: str) -> None:
        self._name, self._size = name, len(text)
        lines = as_markdown(text)
        self._numbers = [line.number for line in lines]
        self._lines = [
            _MARKUP.sub(lambda markup: re.sub(r"[^\S\t]", " ", markup[0]), line.text)
            for line in lines
        ]
        parsed = "\n".join(_OTHER_BULLETS.sub(r"\1- ", line) for line in self._lines)
        # Treat an unclosed `<!--` as text. The parser would hide the rest of the file in the
        # comment.
        closed, mark, rest = parsed.rpartition("-->")
        parsed = closed + mark + rest.replace("<!--", _NO_COMMENT)
        self._root = Node(_PARSER.parse(parsed, {"check": self._check_parse}))
        # Line number -> the long XML-style elements that enclose the line.
        self.tags: dict[int, list[str]] = {}
        self.top = self._enclosed(self._root.children)

    def line(self, block: Node) -> int:
        """Return the number of the block's first line in the file."""
        return self._numbers[_span(block)[0]]

    def words(self, block: Node) -> str:
        """Return the block's text, without comments, bare markup and includes of other files."""
        words = self.source(block)
        if block.type == "html_block":
            words = _COMMENT.sub(lambda found: "" if found[1] is None else found[0], words)
            is_markup = not _TAG.sub(lambda tag: tag[0] if "=" in tag[0] else "", words).strip()
            return "" if is_markup else words.strip()
        if block.type in ("paragraph", "list_item"):
            lines = [] if _UNSHOWN.fullmatch(words) else words.split("\n")
            is_plain = all(child.type in ("inline", "paragraph") for child in block.children)
            return "\n".join(line for line in lines if not (is_plain and _is_pointer(line))).strip()
        is_blank = block.type == "fence" and not (block.content + block.info).strip()
        return "" if block.type == "hr" or is_blank else words

    def source(self, block: Node) -> str:
        """Return the block's Markdown source, dedented and without its leading bullet."""
        start, end = _span(block)
        first, *rest = (line.rstrip() for line in self._lines[start:end])
        opens_item = (
            block.parent and block.parent.type == "list_item" and _span(block.parent)[0] == start
        )
        if block.type == "list_item" or opens_item:
            first = MARKER.sub(lambda marker: " " * len(marker[0]), first)
            return f"{first.strip()}\n{textwrap.dedent(chr(10).join(rest))}".strip()
        return textwrap.dedent("\n".join([first, *rest])).strip("\n")

    def joined(self, blocks: Sequence[Node]) -> str:
        gaps = ("\n" if block.type in (*CODE, *LISTS) else "\n\n" for block in blocks)
        return "".join(g + self.words(b) for g, b in zip(gaps, blocks, strict=True)).lstrip("\n")

    def notices(self) -> Iterator[Notice]:
        for block in self._root.walk(include_self=False):
            if block.type == "paragraph":
                for number, line in enumerate(self.source(block).split("\n"), self.line(block)):
                    if _INCLUDE.fullmatch(line.strip()):
                        yield Notice(
                            number, f"{line.strip()} is not followed; import that file too"
                        )
        for block in self._root.children[-1:]:
            start, end = _span(block)
            is_closed = end - start > 1 and self._lines[end - 1].strip().startswith(block.markup)
            if block.type == "fence" and not is_closed:
                yield Notice(
                    self.line(block), "this code block never ends, so it is read to the end"
                )

    def check_expansion(self, line: int, expanded: int) -> None:
        limits.check_expansion(f"{self._name}, line {line}", self._size, expanded)

    def _check_parse(self, state: StateBlock, index: int) -> None:
        """Raise `OverLimit` if the text nests too deeply, or a table expands to too many cells."""
        limits.check_depth(self._place(index), state.level // 2)
        self.check_expansion(self._numbers[index], len(state.tokens) * _TOKEN_BYTES)

    def _place(self, index: int) -> str:
        return f"{self._name}, line {self._numbers[index]}"

    def _enclosed(self, blocks: list[Node]) -> list[Node]:
        """Merge the blocks inside each short XML-style element, such as `<example>`, into one
        block.

        A `<private>` element is merged at any length, or redaction would not find it. For other
        long elements, the name is recorded in `tags`.
        """
        ends: dict[int, int] = {}
        around: Counter[int] = Counter()  # block index -> how many elements go on past its end
        for name, first, last in _elements(
            "" if b.type in CODE else self.source(b) for b in blocks
        ):
            if first == last and name != "private":
                continue
            start, end = _span(blocks[first])[0], _span(blocks[last])[1]
            if first < last:
                around.update(range(first, last))
                limits.check_depth(
                    self._place(start), max(around[each] for each in range(first, last))
                )
            if name == "private" or self._is_one_thought(blocks[first : last + 1]):
                ends[first] = last
            elif name not in block_names:  # HTML tags are layout, and say nothing of the content
                for line in self._numbers[start:end]:
                    self.tags[line] = list(dict.fromkeys([name, *self.tags.get(line, [])]))
        joined: list[Node] = []
        last = -1
        for place, block in enumerate(blocks):
            if place <= last or place in ends:
                block = as_one(joined.pop() if place <= last else block, block)
            joined.append(block)
            last = max(last, ends.get(place, place))
        return joined

    def _is_one_thought(self, blocks: list[Node]) -> bool:
        lines = self._lines[_span(blocks[0])[0] : _span(blocks[-1])[1]]
        is_short = sum(map(len, lines)) <= WHOLE_BULLET_CHARACTERS
        return is_short and all(block.type != "heading" for block in blocks[:-1])


class _Element(NamedTuple):
    """An XML-style element of several lines, such as `<bad-example>` or `<private>`."""

    name: str
    first: int  # the index of the block with the opening tag
    last: int  # the index of the block with the closing tag


def _elements(blocks: Iterable[str]) -> Iterator[_Element]:
    """Yield the elements that span several lines, inner ones first. Unclosed tags are ignored."""
    opened: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for place, block in enumerate(blocks):
        for number, line in enumerate(block.split("\n")):
            for closes, name in _TAG.findall(_INLINE_CODE.sub("", line)):
                starts = opened[name.lower()]
                if not closes:
                    starts.append((place, number))
                elif starts and (start := starts.pop()) != (place, number):
                    yield _Element(name.lower(), start[0], place)


def _is_pointer(line: str) -> bool:
    return bool(_INCLUDE.fullmatch(line.strip()) or _EMBED.fullmatch(line.strip()))


def as_one(first: Node, last: Node) -> Node:
    """Return one raw block that spans the lines from `first` through `last`."""
    return Node([Token("html_block", "", 0, map=[_span(first)[0], _span(last)[1]])]).children[0]


def inline(block: Node) -> str:
    return block.children[0].content.replace(_NO_COMMENT, "<!--")


def level_of(heading: Node) -> int:
    return int(heading.tag[1])


def _span(block: Node) -> tuple[int, int]:
    assert block.map
    return block.map
