"""A cheap prefilter by shared words and numbers, so that a bulk write parses few pairs."""

import re
from functools import lru_cache
from typing import NamedTuple

from memsvc.dedup.english.numbers import numbers_in
from memsvc.dedup.rules.containment import MOST_ADDED_WORDS

MOST_REPLACED_WORDS = 4

_SKETCHED = 400  # characters; a longer text is cheaper to sketch again than to keep
_WORD_START = re.compile(r"\b[a-z]{4}")


class _Sketch(NamedTuple):
    starts: frozenset[str]  # the first letters of the longer words, which endings do not change
    figures: frozenset[str]


def is_small_edit(a: str, b: str) -> bool:
    """Whether one text may be the other with a few words or one number replaced, or more added."""
    x = _remembered(a) if len(a) <= _SKETCHED else _sketch(a)
    y = _remembered(b) if len(b) <= _SKETCHED else _sketch(b)
    shared = len(x.starts & y.starts)
    fewer, more = sorted((len(x.starts), len(y.starts)))
    replaced = fewer - shared
    return (
        replaced <= min(MOST_REPLACED_WORDS, shared + 1)
        and more - fewer <= (MOST_ADDED_WORDS if replaced <= 1 else MOST_REPLACED_WORDS)
        and min(len(x.figures), len(y.figures)) - len(x.figures & y.figures) <= 1
    )


def _sketch(text: str) -> _Sketch:
    starts = frozenset(_WORD_START.findall(text.lower()))
    return _Sketch(starts, numbers_in(text))


_remembered = lru_cache(maxsize=4_096)(_sketch)
