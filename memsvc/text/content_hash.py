"""The content hash of a text, which is equal for copies."""

import hashlib
import re

from memsvc.api.records import words_of
from memsvc.patterns.normal_forms import normalize
from memsvc.v1.record_pb2 import Wording

# Words and sentence punctuation only. In anything else, a run of spaces may be data.
_PLAIN_LINE = re.compile(r"(?:[^\W_]|[ .,!?:-]|(?<=\w)['’](?=\w))*")


def canonical(text: str) -> str:
    """Drop only what cannot carry meaning: Unicode composition, line endings, idle spaces.

    Case, symbols and indentation stay, since a password, a flag or a block of code turns on them.
    """
    text = normalize("NFC", text).replace("\r\n", "\n")
    line = text.strip()
    if "\n" in line:
        return text.lstrip("\n").rstrip()
    if "  " in line and _PLAIN_LINE.fullmatch(line):
        return " ".join(line.split())
    return line


def text_hash(text: str) -> bytes:
    """Sixteen bytes that are equal only for the same canonical text."""
    data = canonical(text).encode("utf-8", "surrogatepass")
    return hashlib.blake2b(data, digest_size=16).digest()


def wording_hash(wording: Wording) -> bytes:
    """The hash of the text that this wording absorbs: the original one, if it has decayed."""
    return wording.original_hash or text_hash(words_of(wording))
