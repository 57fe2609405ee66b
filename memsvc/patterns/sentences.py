"""The sentence splitter."""

import re

Span = tuple[int, int]

LIST_ITEM = r"(?:[-*+•]|\d{1,2}[.)])\s"
RETORT = r"(?:That|But|However|Instead)\b"  # opens a sentence that may retract the one before

_STOP = r"[.!?][\"')\]]*(?=\s)|[。！？；]"
_RUN = r"[^.!?。！？；\n]*"  # text up to a possible stop; much faster than a lazy match
_SENTENCE = re.compile(rf"\S{_RUN}(?:(?!{_STOP}).{_RUN})*(?:{_STOP})?")


def sentence_spans(text: str) -> list[Span]:
    """Return the (start, end) offsets of each sentence. A line break ends a sentence too."""
    return [sentence.span() for sentence in _SENTENCE.finditer(text)]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]
