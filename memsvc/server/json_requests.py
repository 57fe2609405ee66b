"""Requests from JSON and query strings, as people type them.

protobuf's own parser takes no bare date, lets `null` pass for any filter, and its errors name
neither the place nor the remedy.
"""

import base64
import difflib
import json
import math
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from memsvc.errors import InvalidArgument
from memsvc.times import parse_time
from memsvc.v1.memory_pb2 import ForgetRequest

TIMESTAMP = "google.protobuf.Timestamp"
FIELD_MASK = "google.protobuf.FieldMask"
LIST_ITEMS = 100_000  # past every limit of the API, and converted within a second
MAY_BE_EMPTY_IN_FORGET = ("namespace", "request_id")
TAKES_ONE_FOR_A_LIST = ("supersedes",)
MAP_PARAMETER = re.compile(r"(\w+)\[(.*)\]", re.DOTALL)
INTEGER = re.compile(r"-?[0-9]{1,20}")


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def is_list(field: FieldDescriptor) -> bool:
    # `label` left protobuf 7, and `is_repeated` is not in 5.
    return not is_map(field) and isinstance(field.default_value, list)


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


def parse_query(descriptor: Descriptor, query: bytes) -> dict[str, Any]:
    """A list is a repeated parameter, and a map's pair is `metadata[name]=value`."""
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except ValueError:
        raise InvalidArgument("the query string is not valid UTF-8") from None
    plain: list[tuple[str, Any]] = []
    lists: dict[str, list[str]] = {}
    maps: dict[str, list[tuple[str, str]]] = {}
    for name, value in pairs:
        if pair := MAP_PARAMETER.fullmatch(name):
            maps.setdefault(pair[1], []).append((pair[2], value))
        elif is_list(field := _field(descriptor, name, "")):
            lists.setdefault(name, []).append(value)
        elif field.type == field.TYPE_BOOL:
            plain.append((name, {"true": True, "false": False}.get(value.lower(), value)))
        else:
            plain.append((name, value))
    return _object([*plain, *lists.items(), *((name, _object(v)) for name, v in maps.items())])


def to_message(kind: type[Message], *parts: dict[str, Any]) -> Message:
    """One request from the fields of a query string and a body."""
    message = kind()
    _fill(message, [pair for part in parts for pair in part.items()], "")
    return message


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise InvalidArgument(f"{name}: given twice; give it once")
        found[name] = value
    return found


def _field(descriptor: Any, name: str, prefix: str) -> Any:
    field = descriptor.fields_by_name.get(name) if name.isascii() and name.isidentifier() else None
    field = field or next((f for f in descriptor.fields if f.json_name == name), None)
    if field:
        return field
    names = list(descriptor.fields_by_name)
    close = difflib.get_close_matches(name[:100], names, n=1)
    remedy = f"did you mean {close[0]}?" if close else f"the fields are {', '.join(names)}"
    raise InvalidArgument(f"unknown field {prefix}{name[:100]}; {remedy}")


def _fill(message: Message, pairs: list[tuple[str, Any]], prefix: str) -> None:
    seen = set()
    for name, value in pairs:
        field = _field(message.DESCRIPTOR, name, prefix)
        path = prefix + field.name
        if field.name in seen:
            raise InvalidArgument(f"{path}: given twice; give it once")
        seen.add(field.name)
        if isinstance(message, ForgetRequest):
            _refuse_empty(field.name, value)
        if value is not None:
            _set(message, field, value, path)


def _refuse_empty(name: str, value: object) -> None:
    """A message cannot tell an empty filter from none, and without it Forget removes more."""
    if value is None or (value in ("", [], {}) and name not in MAY_BE_EMPTY_IN_FORGET):
        raise InvalidArgument(f"{name}: is present but empty; give it a value or leave it out")


def _set(message: Message, field: Any, value: Any, path: str) -> None:
    target = getattr(message, field.name)
    if is_map(field):
        for key, item in _expect(value, dict, path, "an object").items():
            of_value = field.message_type.fields_by_name["value"]
            target[_string(key, path)] = _scalar(of_value, item, f"{path}[{key[:100]}]")
    elif is_list(field):
        if field.name in TAKES_ONE_FOR_A_LIST and isinstance(value, str):
            value = [value] if value else []
        if len(_expect(value, list, path, "a list")) > LIST_ITEMS:
            raise InvalidArgument(f"{path}: has {len(value):,} items; split the request")
        for index, item in enumerate(value):
            if field.message_type:
                _set_message(target.add(), item, f"{path}[{index}]")
            else:
                target.append(_scalar(field, item, f"{path}[{index}]"))
    elif field.message_type:
        _set_message(target, value, path)
    else:
        setattr(message, field.name, _scalar(field, value, path))


def _set_message(message: Any, value: Any, path: str) -> None:
    message.SetInParent()
    if message.DESCRIPTOR.full_name == TIMESTAMP:
        try:
            message.FromDatetime(parse_time(_string(value, path)))
        except (InvalidArgument, ValueError, OverflowError):
            raise InvalidArgument(
                f"{path}: give a time such as 2025-01-31 or 2025-01-31T09:30:00Z"
            ) from None
    elif message.DESCRIPTOR.full_name == FIELD_MASK:
        message.paths.extend(_mask_paths(value, path))
    else:
        _fill(message, list(_expect(value, dict, path, "an object").items()), f"{path}.")


def _mask_paths(value: Any, path: str) -> list[str]:
    if isinstance(value, dict) and list(value) == ["paths"]:
        value = value["paths"]
    names = value if isinstance(value, list) else _string(value, path).split(",")
    stripped = (_string(name, path).strip() for name in names)
    return [re.sub(r"[A-Z]", lambda m: f"_{m[0].lower()}", name) for name in stripped if name]


def _scalar(field: Any, value: Any, path: str) -> object:
    if field.enum_type:
        known = {item.name: item.number for item in field.enum_type.values}
        if isinstance(value, str) and value in known:
            return known[value]
        if type(value) is int and value in known.values():
            return value
        raise InvalidArgument(f"{path}: must be one of {', '.join(known)}")
    if field.type == field.TYPE_BYTES:
        return _bytes(value, path)
    return SCALARS[field.cpp_type](value, path)


def _expect(value: Any, kind: type, path: str, name: str) -> Any:
    if not isinstance(value, kind):
        raise InvalidArgument(f"{path}: must be {name}")
    return value


def _string(value: Any, path: str) -> str:
    text: str = _expect(value, str, path, "a string")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidArgument(f"{path}: has half of a surrogate pair; send valid Unicode") from None
    return text


def _bytes(value: Any, path: str) -> bytes:
    try:
        return base64.b64decode(_string(value, path), validate=True)
    except ValueError:
        raise InvalidArgument(f"{path}: must be base64") from None


def _number(value: Any, path: str) -> float:
    try:
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InvalidArgument(f"{path}: must be a finite number")


def _integer(low: int, high: int) -> Callable[[Any, str], int]:
    def convert(value: Any, path: str) -> int:
        whole = (
            type(value) is int
            or (isinstance(value, float) and value.is_integer())
            or (isinstance(value, str) and INTEGER.fullmatch(value))
        )
        if not whole:
            raise InvalidArgument(f"{path}: must be a whole number")
        if not low <= int(value) < high:
            raise InvalidArgument(f"{path}: is out of range")
        return int(value)

    return convert


SCALARS: dict[int, Callable[[Any, str], object]] = {
    FieldDescriptor.CPPTYPE_STRING: _string,
    FieldDescriptor.CPPTYPE_BOOL: lambda value, path: _expect(value, bool, path, "true or false"),
    FieldDescriptor.CPPTYPE_DOUBLE: _number,
    FieldDescriptor.CPPTYPE_FLOAT: _number,
    FieldDescriptor.CPPTYPE_INT32: _integer(-(2**31), 2**31),
    FieldDescriptor.CPPTYPE_INT64: _integer(-(2**63), 2**63),
    FieldDescriptor.CPPTYPE_UINT32: _integer(0, 2**32),
    FieldDescriptor.CPPTYPE_UINT64: _integer(0, 2**64),
}
