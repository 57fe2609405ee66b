"""A cheap test of shared words and numbers, so that a bulk write has few pairs to parse."""

import re
from functools import cached_property, lru_cache

from memsvc.dedup.english.numbers import numbers_in
from memsvc.dedup.rules.containment import MOST_ADDED_WORDS

MOST_REPLACED_WORDS = 4

_LONGEST_CACHED = 400  # characters; the sketch of a longer text is not cached
_WORD_START = re.compile(r"\b[a-z]{4}")


def is_small_edit(a: str, b: str) -> bool:
    """Whether one text may be the other with a few words or a number replaced, or words added."""
    x, y = _sketch_of(a), _sketch_of(b)
    shared = len(x.starts & y.starts)
    fewer, more = sorted((len(x.starts), len(y.starts)))
    replaced = fewer - shared
    return (
        replaced <= min(MOST_REPLACED_WORDS, shared + 1)
        and more - fewer <= (MOST_ADDED_WORDS if replaced <= 1 else MOST_REPLACED_WORDS)
        and min(len(x.figures), len(y.figures)) - len(x.figures & y.figures) <= 1
    )


class _Sketch:
    """The word beginnings and the numbers of a text."""

    def __init__(self, text: str) -> None:
        self._text = text
        # The first four letters of each word, as a cheap substitute for its stem.
        self.starts = frozenset(_WORD_START.findall(text.lower()))

    @cached_property
    def figures(self) -> frozenset[str]:
        """The numbers in the text.

        Parsing them is slow, so it waits until the words prove alike.
        """
        return numbers_in(self._text)


def _sketch_of(text: str) -> _Sketch:
    return _cached_sketch(text) if len(text) <= _LONGEST_CACHED else _Sketch(text)


_cached_sketch = lru_cache(maxsize=4_096)(_Sketch)
