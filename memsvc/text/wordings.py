"""Splits a recalled text into sentences, to compare them with what a model has already read."""

import re

from memsvc.patterns.sentences import sentences

_BREAK = re.compile(r"(?:^| \[)(?:user|assistant): | \[|\](?= \[|\Z)|\n", re.MULTILINE)


def sentences_of(text: str) -> list[str]:
    """Return the sentences of a recalled text, without brackets or "user: " and "assistant: "."""
    return [each for part in _BREAK.split(text) if part.strip() for each in sentences(part)]
