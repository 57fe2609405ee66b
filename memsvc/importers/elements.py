"""Tags that enclose several blocks of Markdown, as `<bad-example>` and `<private>` may."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

TAG = re.compile(r"<(/?)([A-Za-z][\w-]*+)(?:\s[^<>]*+)?>")
_INLINE_CODE = re.compile(r"`[^`\n]*+`")


class Element(NamedTuple):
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
