"""Code blocks in a history that is written as Markdown. No line in one starts a turn."""

import re
from collections.abc import Sequence

_FENCE = re.compile(r" {0,3}(`{3,}+)([^`]*)")


def fenced(lines: Sequence[str]) -> set[int]:
    """The places of the lines in code blocks. One that is never closed holds none."""
    inside: set[int] = set()
    start, width = 0, 0
    for place, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if not fence or len(fence[1]) < width:
            continue
        if width and not fence[2].strip():
            inside.update(range(start, place + 1))
            width = 0
        else:  # with a language it opens a block, so an open one was cut short
            start, width = place, len(fence[1])
    return inside
