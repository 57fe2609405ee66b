"""Streams JSON one record at a time: a line of JSON Lines, or an element of a top-level array."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import ijson

from memsvc.errors import InvalidArgument
from memsvc.importers import limits
from memsvc.importers.chats.conversation import Report
from memsvc.importers.chats.source import Source
from memsvc.importers.decoding import encoding_of, not_text
from memsvc.importers.rows import fault

END_OF_ARRAY = object()  # yielded after the last element of a top-level array

_AGAIN = "; export or download it again"
_CHUNK = 1 << 16
# An escaped backslash, a surrogate pair, or (in the group) a lone surrogate.
_ESCAPE = re.compile(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")
_LONGEST_ESCAPE = len(r"\ud83c\udf75")


class _CutShort(InvalidArgument):
    pass


def records(source: Source, report: Report) -> Iterator[Any]:
    """Yield the records of a JSON file. In JSON Lines, a bad line is skipped and reported."""
    encoding = encoding_of(source.head(), source.encoding)
    try:
        with source.open() as file, io.TextIOWrapper(file, encoding) as text:
            is_lines = source.opening().lstrip().startswith("{") and _is_json_lines(text)
        with source.open() as file, io.TextIOWrapper(file, encoding) as text:
            yield from _lines(text, source.name, report) if is_lines else _parsed(text, source.name)
    except UnicodeError:
        raise not_text(source.name, encoding) from None


def _is_json_lines(text: IO[str]) -> bool:
    """True if the text looks like JSON Lines.

    It must have several lines, and a whole object on the first, or else on both the second and
    third.
    """
    lines = filter(str.strip, iter(lambda: text.readline(limits.ITEM_BYTES), ""))
    first, second = next(lines, ""), next(lines, "")
    return bool(second) and (_is_whole(first) or (_is_whole(second) and _is_whole(next(lines, ""))))


def _is_whole(line: str) -> bool:
    try:
        return line.rstrip().endswith("}") and bool(_values(line, "", 0))
    except InvalidArgument:
        return False


def _lines(text: IO[str], name: str, report: Report) -> Iterator[Any]:
    for number, line in enumerate(iter(lambda: text.readline(limits.ITEM_BYTES + 1), ""), 1):
        limits.check_item(f"{name}, line {number}", len(line))
        try:
            yield from _values(line, name, number)
        except InvalidArgument as error:
            if isinstance(error, _CutShort) and not line.endswith("\n"):
                report.passed["unfinished last line"] += 1  # the session is still being written
            else:
                report.warnings.append(
                    f"{str(error).removesuffix(_AGAIN)}; the line is passed over"
                )


def _values(line: str, name: str, number: int) -> list[Any]:
    """Parse one line of JSON Lines into its records.

    The `json` module is faster but enforces no limits, so it gets only lines too small to exceed
    them.
    """
    if len(line) < limits.ITEM_VALUES and line.count("{") + line.count("[") <= limits.DEPTH:
        with suppress(ValueError):
            if isinstance(record := json.loads(_mended(line)), dict):
                return [record]
    with io.TextIOWrapper(io.BytesIO(line.encode()), "utf-8") as text:  # smaller than StringIO
        return list(_parsed(text, name, number))


def _parsed(text: IO[str], name: str, line: int = 1) -> Iterator[Any]:
    """Yield the records of a JSON stream, checking the limits on size and depth as it goes.

    It builds them from ijson's events, because `ijson.items` has no limits.
    """
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True, allow_comments=True)
    builder, depth, is_in_array = ijson.ObjectBuilder(), 0, False
    size = values = 0  # of the record so far
    unfinished, is_new_line = 0, False
    # The parser reads an unfinished string again with each chunk, so the chunks grow with it.
    while chunk := _chunk(text, max(_CHUNK, unfinished // 2)):
        if is_new_line:
            line += 1
        is_new_line = chunk.endswith("\n")
        place = f"{name}, line {line}"
        try:
            if data := _mended(chunk).encode():
                parser.send(data)
        except (ijson.JSONError, ValueError) as error:
            # Keep only the start of ijson's message. The rest quotes the file, which may hold
            # secrets.
            problem = re.search(r"error: ([\w ,:]*\w)", str(error))
            detail = f": {problem[1]}" if problem else ""
            raise fault(name, line, f"not valid JSON{detail}") from None
        size, unfinished = size + len(data), 0 if events else unfinished + len(chunk)
        for event, value in events:
            if not depth and event == ("end_array" if is_in_array else "start_array"):
                is_in_array = not is_in_array
                if not is_in_array:
                    yield END_OF_ARRAY
                continue
            builder.event(event, value)
            if event not in ("map_key", "end_map", "end_array"):
                values += 1
            if event in ("start_map", "start_array"):
                depth += 1
                limits.check_depth(place, depth)
            elif event in ("end_map", "end_array"):
                depth -= 1
            if not depth:
                yield builder.value
                builder, size, values = ijson.ObjectBuilder(), 0, 0
        events.clear()
        limits.check_item(place, size, values)
    if is_in_array or depth:
        raise _CutShort(f"{name}, line {line}: the JSON is cut short{_AGAIN}")


def _chunk(text: IO[str], size: int) -> str:
    """Read about `size` characters of one line, and more if a JSON escape would be cut in two."""
    parts = [text.readline(size)]
    for _ in range(_CHUNK):
        if "\\" not in parts[-1][-_LONGEST_ESCAPE:] or parts[-1].endswith("\n"):
            break
        parts.append(text.readline(_LONGEST_ESCAPE + 1))
    return "".join(parts)


def _mended(chunk: str) -> str:
    """Strip byte order marks and trailing NUL or Ctrl-Z, and replace lone surrogates by U+FFFD."""
    if "\\ud" in chunk or "\\uD" in chunk:
        chunk = _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], chunk)
    return chunk.lstrip("\ufeff").rstrip("\0\x1a")
