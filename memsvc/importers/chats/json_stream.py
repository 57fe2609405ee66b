"""JSON that is read a record at a time: a line of JSON Lines, or an element of an outer array."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

import ijson

from memsvc.importers.decoding import encoding_of, not_text
from memsvc.importers.rows import fault

END_OF_ARRAY = object()  # follows the last element of an outer array

_CHUNK = 1 << 16
_DEPTH = 500
_ESCAPE = re.compile(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")


def records(
    file: IO[bytes], name: str, encoding: str | None, passed: Counter[str]
) -> Iterator[Any]:
    """Built from ijson's events, because the memory of `ijson.items` is quadratic in the depth."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True, allow_comments=True)
    builder, depth, is_in_array, line = ijson.ObjectBuilder(), 0, False, 1
    has_records = False
    try:
        for number, chunk in _chunks(file, name, encoding):
            line = number
            parser.send(chunk)
            for event, value in events:
                if not depth and event == ("end_array" if is_in_array else "start_array"):
                    is_in_array = not is_in_array
                    yield from () if is_in_array else [END_OF_ARRAY]
                    continue
                builder.event(event, value)
                if event in ("start_map", "start_array"):
                    depth += 1
                    if depth > _DEPTH:
                        raise fault(name, line, "the JSON is nested too deeply")
                elif event in ("end_map", "end_array"):
                    depth -= 1
                if not depth:
                    yield builder.value
                    builder, has_records = ijson.ObjectBuilder(), True
            events.clear()
    except ijson.JSONError as error:
        # The rest of the message quotes the file.
        problem = re.search(r"error: ([\w ,:]*\w)", str(error))
        raise fault(name, line, f"not valid JSON{f': {problem[1]}' if problem else ''}") from None
    if is_in_array or (depth and not has_records):
        raise fault(name, line, "the JSON is cut short; export or download it again")
    if depth:
        passed["unfinished last line"] += 1  # the session is still being written


def _chunks(file: IO[bytes], name: str, encoding: str | None) -> Iterator[tuple[int, bytes]]:
    """UTF-8 from one line each, with its number. Half an emoji becomes U+FFFD."""
    encoding = encoding_of(file.read(_CHUNK), encoding)
    file.seek(0)
    text, line = io.TextIOWrapper(file, encoding), 1
    try:
        while chunk := text.readline(_CHUNK):
            # An escape must not be cut in two.
            while (
                "\\" in chunk[-12:] and chunk[-1] != "\n" and (more := text.readline(_CHUNK >> 6))
            ):
                chunk += more
            if "\\ud" in chunk or "\\uD" in chunk:
                chunk = _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], chunk)
            if data := chunk.lstrip("\ufeff").rstrip("\0\x1a").encode():
                yield line, data
            line += chunk.endswith("\n")
    except UnicodeError:
        raise not_text(name, encoding) from None
    finally:
        if not file.closed:
            text.detach()
