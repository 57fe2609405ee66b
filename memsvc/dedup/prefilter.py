"""A cheap prefilter by shared words and numbers, so that most pairs are never parsed."""

import re
from functools import lru_cache
from typing import NamedTuple

_SKETCHED = 400  # characters; a longer text is cheaper to sketch again than to keep
_WORD_START = re.compile(r"\b[a-z]{4}")
_FIGURE = re.compile(r"\d(?:[\d.:/-]*\d)?")


class Sketch(NamedTuple):
    starts: frozenset[str]  # the first letters of the longer words, which endings do not change
    figures: frozenset[str]


class Distance(NamedTuple):
    shared: int  # words that both texts have
    words: int  # replaced by others
    added: int  # that the longer text has beyond those
    figures: int  # replaced by others


def distance(a: str, b: str) -> Distance:
    x = _remembered(a) if len(a) <= _SKETCHED else _sketch(a)
    y = _remembered(b) if len(b) <= _SKETCHED else _sketch(b)
    shared, sizes = len(x.starts & y.starts), (len(x.starts), len(y.starts))
    figures = min(len(x.figures), len(y.figures)) - len(x.figures & y.figures)
    return Distance(shared, min(sizes) - shared, max(sizes) - min(sizes), figures)


def _sketch(text: str) -> Sketch:
    starts = frozenset(_WORD_START.findall(text.lower()))
    return Sketch(starts, frozenset(_FIGURE.findall(text.replace(",", ""))))


_remembered = lru_cache(maxsize=4_096)(_sketch)
