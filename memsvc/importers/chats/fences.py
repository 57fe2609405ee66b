"""Finds code blocks in a Markdown chat history, so that no line in them is taken to start a
turn."""

import re
from collections.abc import Sequence

_FENCE = re.compile(r" {0,3}(`{3,}+)([^`]*)")


def fenced(lines: Sequence[str]) -> set[int]:
    """Return the indexes of the lines in fenced code blocks. Unclosed blocks are ignored."""
    inside: set[int] = set()
    start, width = 0, 0
    for place, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if not fence or len(fence[1]) < width:
            continue
        if width and not fence[2].strip():
            inside.update(range(start, place + 1))
            width = 0
        else:  # an opening fence; it abandons any block that is still open
            start, width = place, len(fence[1])
    return inside
