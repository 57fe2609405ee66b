"""Decodes the bytes of a file into text."""

import re

import chardet

from memsvc.errors import InvalidArgument

COLOUR = re.compile(r"\x1b\[[\d;]*m")  # an ANSI colour code

_MARKED = ("UTF-8-SIG", "UTF-16", "UTF-32")  # a byte order mark overrules `--encoding`
_UNICODE = (*_MARKED, "utf-8", "utf-16-le", "utf-16-be")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Decode a file, and turn every line ending into a newline. Only Unicode is auto-detected."""
    encoding = encoding_of(data, encoding)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = _unix_lines(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        raise not_text(f"{name}, line {line}", encoding) from None
    # Joined files have a byte order mark at the start of each part, and DOS ends one with Ctrl-Z.
    return re.sub("(?m)^\ufeff+", "", _unix_lines(text)).removesuffix("\x1a")


def encoding_of(data: bytes, named: str | None) -> str:
    found = chardet.detect(data, include_encodings=_UNICODE, no_match_encoding="utf-8")["encoding"]
    encoding = found if found in _MARKED else named or found or "utf-8"
    try:
        "a".encode(encoding)
    except LookupError:
        raise InvalidArgument(f"--encoding: {encoding} is not a known text encoding") from None
    return encoding


def not_text(place: str, encoding: str) -> InvalidArgument:
    return InvalidArgument(
        f"{place}: not {encoding.upper().removesuffix('-SIG')} text; save it as UTF-8, or import "
        "it with its encoding, such as --encoding cp1252"
    )


def _unix_lines(text: str) -> str:
    return re.sub(r"(?<!\r)\r++\n|\r", "\n", text)
