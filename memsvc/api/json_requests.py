"""Requests from JSON and query strings, as people type them.

protobuf's own parser takes no bare date, lets `null` pass for any filter, and its errors name
neither the place nor the remedy. This undoes JSON's spellings, and `messages.build` does the rest.
"""

import base64
import json
import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from memsvc.api.chat import wrapped
from memsvc.api.descriptors import FIELD_MASK, TIMESTAMP, is_list, is_map, type_name
from memsvc.api.messages import build
from memsvc.errors import InvalidArgument
from memsvc.v1.memory_pb2 import ConversationMessage, ForgetRequest
from memsvc.v1.session_pb2 import ChatMessage

LIST_ITEMS = 100_000  # past every limit of the API, and converted within a second
NAME_CHARACTERS = 100  # what an error shows of an unknown name
MAY_BE_EMPTY_IN_FORGET = ("namespace", "request_id")
TAKES_ONE_FOR_A_LIST = ("supersedes",)
MAP_PARAMETER = re.compile(r"(\w+)\[(.*)\]", re.DOTALL)
RANGE_PARAMETER = re.compile(r"metadata(?:_r|R)anges\[(.*)\]\[(\w+)\]", re.DOTALL)
LOST_PLUS = re.compile(r"(T[\d:.]+) (?=\d\d:\d\d$)")  # a URL reads the + of an offset as a space
INTEGER = re.compile(r"-?[0-9]{1,20}")
DECIMAL = re.compile(r"-?[0-9]{0,20}\.?[0-9]{1,30}([eE][-+]?[0-9]{1,3})?")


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
    """Lists are repeated, and maps are `metadata[name]=value`, `metadata_ranges[name][gte]=3`."""
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except ValueError:
        raise InvalidArgument("the query string is not valid UTF-8") from None
    plain: list[tuple[str, Any]] = []
    lists: dict[str, list[str]] = {}
    maps: dict[str, list[tuple[str, str]]] = {}
    ranges: dict[str, list[tuple[str, str]]] = {}
    for name, value in pairs:
        field = _fields(kind.DESCRIPTOR).get(name)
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
    fields = _plain_fields(kind.DESCRIPTOR, [*query.items(), *body.items()], "")
    message = build(kind, fields)
    if kind is ForgetRequest:
        _refuse_empty(fields)
    return message


def _refuse_empty(fields: dict[str, Any]) -> None:
    """A message cannot tell an empty filter from none, and without it Forget removes more."""
    for name, value in fields.items():
        if value is None or (value in ("", [], {}) and name not in MAY_BE_EMPTY_IN_FORGET):
            raise InvalidArgument(f"{name}: is present but empty; give it a value or leave it out")


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise InvalidArgument(f"{name}: given twice; give it once")
        found[name] = value
    return found


@cache
def _fields(descriptor: Any) -> dict[str, Any]:
    return {name: field for field in descriptor.fields for name in (field.name, field.json_name)}


def _plain_fields(descriptor: Any, pairs: Iterable[tuple[str, Any]], prefix: str) -> dict[str, Any]:
    known = _fields(descriptor)
    return _object(
        (field.name, _plain(field, value, prefix + field.name))
        if (field := known.get(name))
        else (name[:NAME_CHARACTERS], value)
        for name, value in pairs
    )


def _plain(field: Any, value: Any, path: str) -> Any:
    if value is None or is_map(field):
        return value
    if not is_list(field):
        return _plain_item(field, value, path)
    if field.name in TAKES_ONE_FOR_A_LIST and isinstance(value, str):
        return [value] if value else []
    if not isinstance(value, list):
        raise InvalidArgument(f"{path}: must be a list")
    if len(value) > LIST_ITEMS:
        raise InvalidArgument(f"{path}: has {len(value):,} items; split the request")
    return [_plain_item(field, item, f"{path}[{index}]") for index, item in enumerate(value)]


def _plain_item(field: Any, value: Any, path: str) -> Any:
    kind = field.message_type
    if field.type == field.TYPE_STRING or type_name(field) == TIMESTAMP:
        return value
    if type_name(field) == FIELD_MASK:
        return mask_paths(value)
    if kind in (ChatMessage.DESCRIPTOR, ConversationMessage.DESCRIPTOR):
        value = wrapped(value, GetMessageClass(kind), path)
    if kind:
        return _plain_fields(kind, value.items(), f"{path}.") if isinstance(value, dict) else value
    if field.type == field.TYPE_BYTES:
        try:
            return base64.b64decode(value, validate=True)
        except (TypeError, ValueError):
            raise InvalidArgument(f"{path}: must be base64") from None
    if field.enum_type:
        return next((each.number for each in field.enum_type.values if each.name == value), value)
    return _number(value)


def _number(value: Any) -> Any:
    """Query strings quote every number, and JSON those of 64 bits."""
    if isinstance(value, str) and INTEGER.fullmatch(value):
        return int(value)
    if isinstance(value, str) and DECIMAL.fullmatch(value):
        value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def mask_paths(value: Any) -> Any:
    if isinstance(value, dict) and list(value) == ["paths"]:
        return value["paths"]
    if not isinstance(value, str):
        return value
    snake_case = re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", value)
    return [name.strip() for name in snake_case.split(",") if name.strip()]
