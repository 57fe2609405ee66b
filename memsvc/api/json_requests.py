"""Builds request messages from JSON bodies and query strings."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from google.protobuf.message import Message

from memsvc.api.descriptors import TIMESTAMP, fields_by_spelling, is_list, type_name
from memsvc.api.messages import build, given_twice
from memsvc.errors import InvalidArgument
from memsvc.v1.memory_pb2 import ForgetRequest

MAY_BE_EMPTY_IN_FORGET = ("namespace", "request_id")
MAP_PARAMETER = re.compile(r"(\w+)\[(.*)\]", re.DOTALL)
# The name of a range in a query string, such as `metadata_ranges[priority][gte]`.
RANGE_PARAMETER = re.compile(r"metadata(?:_r|R)anges\[(.*)\]\[(\w+)\]", re.DOTALL)
# Where URL decoding turned a time offset's + into a space.
LOST_PLUS = re.compile(r"(T[\d:.]+) (?=\d\d:\d\d$)")


def parse_body(body: bytes) -> dict[str, Any]:
    try:
        found = json.loads(body.decode("utf-8-sig").strip() or "{}", object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise InvalidArgument(
            f"the body is not valid JSON, at line {error.lineno}, column {error.colno}"
        ) from None
    except (ValueError, RecursionError):
        raise InvalidArgument("the body is not JSON in UTF-8, or is nested too deeply") from None
    if not isinstance(found, dict):
        raise InvalidArgument("the body must be a JSON object")
    return found


def parse_query(kind: type[Message], query: bytes) -> dict[str, Any]:
    """Parse a query string into the fields of a `kind` request.

    A list is `tags=a&tags=b`, a map `metadata[name]=value`, and a range
    `metadata_ranges[name][gte]=3`.
    """
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except ValueError:
        raise InvalidArgument("the query string is not valid UTF-8") from None
    plain: list[tuple[str, Any]] = []
    lists: dict[str, list[str]] = {}
    maps: dict[str, list[tuple[str, str]]] = {}
    ranges: dict[str, list[tuple[str, str]]] = {}
    for name, value in pairs:
        field = fields_by_spelling(kind.DESCRIPTOR).get(name)
        if bound := RANGE_PARAMETER.fullmatch(name):
            ranges.setdefault(bound[1], []).append((bound[2], LOST_PLUS.sub(r"\1+", value)))
        elif pair := MAP_PARAMETER.fullmatch(name):
            maps.setdefault(pair[1], []).append((pair[2], value))
        elif field and is_list(field):
            lists.setdefault(name, []).append(value)
        elif field and field.type == field.TYPE_BOOL:
            plain.append((name, {"true": True, "false": False}.get(value.lower(), value)))
        elif field and type_name(field) == TIMESTAMP:
            plain.append((name, LOST_PLUS.sub(r"\1+", value)))
        else:
            plain.append((name, value))
    if ranges:
        plain.append(("metadata_ranges", {name: _object(v) for name, v in ranges.items()}))
    return _object([*plain, *lists.items(), *((name, _object(v)) for name, v in maps.items())])


def to_message(kind: type[Message], query: dict[str, Any], body: dict[str, Any]) -> Message:
    fields = _object([*query.items(), *body.items()])
    message = build(kind, fields, is_json=True)
    if kind is ForgetRequest:
        _refuse_empty(fields)
    return message


def _refuse_empty(fields: dict[str, Any]) -> None:
    """Reject null or empty fields in a Forget.

    A proto message cannot tell an empty filter from none, and with one filter fewer Forget removes
    more.
    """
    for spelling, value in fields.items():
        name = fields_by_spelling(ForgetRequest.DESCRIPTOR)[spelling].name
        if value is None or (value in ("", [], {}) and name not in MAY_BE_EMPTY_IN_FORGET):
            raise InvalidArgument(f"{name}: is present but empty; give it a value or leave it out")


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise given_twice(name)
        found[name] = value
    return found
