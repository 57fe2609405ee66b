"""Cutting a long text into overlapping spans that each fit a model."""

from collections.abc import Callable

# Few texts have longer tokens than this, so a first guess rarely leaves a window short.
CHARACTERS_PER_TOKEN = 8
# About two sentences of a 256-token window: a fact on a border is whole on one side of it.
OVERLAP = 1 / 8
# A cut moves back by at most this share of its span to fall between sentences or words.
SLACK = 1 / 6
BREAKS = ("\n", ". ", "。", " ")  # best first


def windows(text: str, capacity: int, count: Callable[[str], int]) -> list[tuple[int, int]]:
    """Spans of at most `capacity` tokens that cover the text; there is always one."""
    spans = []
    start = 0
    while True:
        end = min(len(text), start + capacity * CHARACTERS_PER_TOKEN)
        if end < len(text):
            end = _cut(text, start, end)
        while (tokens := count(text[start:end])) > capacity and end > start + 1:
            end = _cut(text, start, start + max(1, (end - start) * capacity // tokens))
        spans.append((start, end))
        if end == len(text):
            return spans
        overlap = end - int((end - start) * OVERLAP)
        start = text.find(" ", overlap, (overlap + end) // 2) + 1 or overlap


def _cut(text: str, start: int, end: int) -> int:
    earliest = end - int((end - start) * SLACK)
    for mark in BREAKS:
        if (found := text.rfind(mark, earliest, end)) >= 0:
            return found + len(mark)
    return end
