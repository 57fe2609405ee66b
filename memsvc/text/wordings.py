"""Takes a recalled text apart, to compare it with what a model has already read."""

import re

from memsvc.patterns.sentences import sentences

_BREAK = re.compile(r"(?:^| \[)(?:user|assistant): | \[|\](?= \[|\Z)|\n", re.MULTILINE)


def sentences_of(text: str) -> list[str]:
    """The sentences of all its wordings, without their brackets and the speakers' roles."""
    return [each for part in _BREAK.split(text) if part.strip() for each in sentences(part)]
