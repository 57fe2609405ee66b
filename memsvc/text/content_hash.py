"""The content hash of a text, by which exact copies are recognized."""

import hashlib
import re

from memsvc.api.records import words_of
from memsvc.patterns.normal_forms import normalize
from memsvc.v1.record_pb2 import Wording

# A line of only words and sentence punctuation. In any other line, repeated spaces may matter.
_PLAIN_LINE = re.compile(r"(?:[^\W_]|[ .,!?:-]|(?<=\w)['’](?=\w))*")


def canonical(text: str) -> str:
    """Normalize what cannot carry meaning: Unicode composition, line endings and extra spaces.

    Case, symbols and indentation stay, because they matter in a password, a flag or code.
    """
    text = normalize("NFC", text).replace("\r\n", "\n")
    line = text.strip()
    if "\n" in line:
        return text.lstrip("\n").rstrip()
    if "  " in line and _PLAIN_LINE.fullmatch(line):
        return " ".join(line.split())
    return line


def text_hash(text: str) -> bytes:
    """Return a 16-byte hash of the text's canonical form."""
    data = canonical(text).encode("utf-8", "surrogatepass")
    return hashlib.blake2b(data, digest_size=16).digest()


def wording_hash(wording: Wording) -> bytes:
    """Return the hash of a wording's text. For a faded wording, it is that of the original."""
    return wording.original_hash or text_hash(words_of(wording))


def mark_of(*parts: object) -> bytes:
    """Return an 8-byte hash of plain values, to recognize them later without storing them."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest()
