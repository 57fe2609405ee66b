"""The sentence splitter."""

import re

Span = tuple[int, int]

LIST_ITEM = r"(?:[-*+•]|\d{1,2}[.)])\s"
RETORT = r"(?:That|But|However|Instead)\b"  # how a sentence opens that may take back the one before

_SENTENCE = re.compile(r"\S.*?(?:[.!?][\"')\]]*(?=\s)|[。！？；]|$)", re.MULTILINE)


def sentence_spans(text: str) -> list[Span]:
    """Where each sentence starts and ends. A line break ends one too."""
    return [sentence.span() for sentence in _SENTENCE.finditer(text)]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]
