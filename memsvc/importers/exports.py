"""The export format: a header line, one `Item` per line, and a closing line with the item count."""

import io
import json
import re
from collections.abc import Iterable
from typing import IO, Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from memsvc.api import validation
from memsvc.api.record_validation import check_record
from memsvc.api.records import FORMAT
from memsvc.importers.rows import at_line, fault
from memsvc.v1.record_pb2 import Item, StoreState

HEADER = "memsvc_export"
CLOSING = "end_of_export"

# Characters to escape although JSON allows them: terminals obey them, or editors break lines at
# them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def write_export(items: Iterable[Item], file: IO[bytes]) -> int:
    """Write an export and return the number of items. The same items always give the same bytes."""
    file.write(_line({HEADER: FORMAT}))
    count = 0
    for item in items:
        file.write(_line(MessageToDict(item, preserving_proto_field_name=True)))
        count += 1
    file.write(_line({CLOSING: {"items": count}}))
    return count


def is_export(text: str) -> bool:
    """True if the text is a memsvc export, even one that was reformatted or lost its header.

    Such a file then gets an error about the export, and is not imported as plain entries.
    """
    if re.match(rf'(?:[\s\[]|```\w*|//.*)*+\{{\s*"{HEADER}"', text):
        return True
    try:
        first = json.JSONDecoder().raw_decode(text.lstrip())[0]
    except (ValueError, RecursionError):
        return False
    if not isinstance(first, dict):
        return False
    holds_item = any(isinstance(first.get(name), dict) for name in ("memory", "session", "ledger"))
    if list(first) == ["store"] and isinstance(first["store"], dict):
        return set(first["store"]) <= set(StoreState.DESCRIPTOR.fields_by_name)
    return holds_item and "namespace" in first and set(first) <= set(Item.DESCRIPTOR.fields_by_name)


def read_export(text: str, name: str) -> list[Item]:
    """Parse and validate the items of an export, or of several concatenated exports."""
    items: list[Item] = []
    opened_at: int | None = None
    number = 0
    for number, line in enumerate(io.StringIO(text), 1):
        if not line.strip():
            continue
        value = _parse(line, name, number)
        if opened_at is None:
            _check_header(value, name, number)
            opened_at = len(items)
        elif CLOSING in value:
            if value[CLOSING] != {"items": (found := len(items) - opened_at)}:
                problem = f"{found:,} items are not what the closing line counts"
                raise fault(name, number, f"{problem}; lines were lost or added")
            opened_at = None
        elif HEADER in value:
            break
        else:
            items.append(_item(value, name, number))
    if opened_at is not None:
        raise fault(
            name, number, "the export is cut short: it has no closing line; export it again"
        )
    return items


def _line(value: dict[str, Any]) -> bytes:
    line = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line).encode() + b"\n"


def _parse(line: str, name: str, number: int) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise fault(name, number, "not one JSON object; the export is edited or cut short")
    return value


def _check_header(value: dict[str, Any], name: str, number: int) -> None:
    if not isinstance(value.get(HEADER), int):
        raise fault(name, number, f'an export starts with the line {{"{HEADER}":{FORMAT}}}')
    if not 1 <= value[HEADER] <= FORMAT:
        problem = f"the export has format {value[HEADER]!r}, and this memsvc reads up to {FORMAT}"
        raise fault(name, number, f"{problem}; run `pip install --upgrade memsvc`")


def _item(value: dict[str, Any], name: str, number: int) -> Item:
    try:
        item = ParseDict(value, Item())
    except (ParseError, ValueError, TypeError) as error:
        raise fault(name, number, str(error).partition("\n")[0][:200]) from None
    if not (item.WhichOneof("content") or item.HasField("policy")):
        raise fault(name, number, "the item holds neither a memory nor a session")
    with at_line(name, number):
        validation.name("namespace", item.namespace)
        if item.HasField("memory"):
            check_record(item.memory, "memory")
    return item
