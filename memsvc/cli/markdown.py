"""A briefing as Markdown, to keep as a file such as AGENTS.md."""

import re
from collections.abc import Iterable
from itertools import groupby

from markdown_it import MarkdownIt

from memsvc.text.framing import SECTION_TITLES
from memsvc.v1.memory_pb2 import SECTION_HANDOFF, Memory

# Indented this far, a line continues its bullet's paragraph, whatever it starts with.
CONTINUATION = "\n      "

_PARSER = MarkdownIt("commonmark")
# A `<` that would open HTML. Escapes and code spans match first, in group 1, and so are kept.
_TAG_OUTSIDE_CODE = re.compile(r"(\\.|(?<!`)(`++).*?(?<!`)\2(?!`))|<(?=[A-Za-z/!?])", re.DOTALL)


def as_markdown(memories: Iterable[Memory]) -> str:
    """Format a briefing with a heading for each section, and a bullet for each memory."""
    parts = []
    for section, run in groupby(memories, lambda memory: memory.section):
        parts += [f"## {SECTION_TITLES[section]}", "\n".join(_bullet(_words(m)) for m in run)]
    return "\n\n".join(parts)


def _words(memory: Memory) -> str:
    # Drop a leading section title, which importing such a file puts before each text.
    words = memory.text.removeprefix(f"{SECTION_TITLES[memory.section]}: ").strip()
    names_speaker = memory.captured and (
        memory.section == SECTION_HANDOFF or memory.source != "user"
    )
    if memory.key:
        words = f"{memory.key}: {words}"
    elif names_speaker and f"\n{memory.source}: " not in f"\n{words}":
        words = f"{memory.source}: {words}"
    if memory.shortened:
        words += " …"
    return f"{words} (probably outdated)" if memory.outdated_by else words


def _bullet(text: str) -> str:
    """Format a text as one bullet, escaped so that it starts no other Markdown block and no
    HTML."""
    text = CONTINUATION.join(line.rstrip() for line in text.splitlines() if line.strip()).lstrip()
    blocks = [token.type for token in _PARSER.parse(f"- {text}")[:3]]
    if blocks != ["bullet_list_open", "list_item_open", "paragraph_open"]:
        text = re.sub(r"^\d*", r"\g<0>\\", text)
    return "- " + _TAG_OUTSIDE_CODE.sub(lambda found: found[1] or r"\<", text)
