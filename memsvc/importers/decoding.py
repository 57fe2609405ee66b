"""Bytes to text."""

import codecs
import re

from memsvc.errors import InvalidArgument

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_SAMPLE_BYTES = 4096


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """The text with `\\n` for every line ending. A legacy code page is never guessed."""
    encoding = detect_encoding(data, encoding)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InvalidArgument(f"--encoding: {encoding} is not a known text encoding") from None
    except UnicodeDecodeError as error:
        line = _unix_lines(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        raise InvalidArgument(
            f"{name}, line {line}: not {encoding.upper()} text; save it as UTF-8, or import it "
            "with its encoding, such as --encoding cp1252"
        ) from None
    # Joined files have a byte order mark at the start of each part, and DOS ends one with Ctrl-Z.
    return re.sub("(?m)^\ufeff+", "", _unix_lines(text)).removesuffix("\x1a")


def detect_encoding(data: bytes, named: str | None = None) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if named:
        return named
    # Without a mark, UTF-16 shows in the zero halves of its spaces, digits and Latin letters.
    sample = data[:_SAMPLE_BYTES]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if abs(even - odd) > max(1, len(sample) // 32):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _unix_lines(text: str) -> str:
    return re.sub(r"\r+\n|\r", "\n", text)
