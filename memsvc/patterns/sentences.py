"""The sentence splitter."""

import re

Span = tuple[int, int]

LIST_ITEM = r"(?:[-*+•]|\d{1,2}[.)])\s"
RETORT = r"(?:That|But|However|Instead)\b"  # how a sentence opens that may take back the one before

_STOP = r"[.!?][\"')\]]*(?=\s)|[。！？；]"
_RUN = r"[^.!?。！？；\n]*"  # taken at one go, which is much quicker than a lazy match
_SENTENCE = re.compile(rf"\S{_RUN}(?:(?!{_STOP}).{_RUN})*(?:{_STOP})?")


def sentence_spans(text: str) -> list[Span]:
    """Where each sentence starts and ends. A line break ends one too."""
    return [sentence.span() for sentence in _SENTENCE.finditer(text)]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]
