"""Proto messages from Python values or JSON, with errors that name the field, and back to JSON.

protobuf's own parser takes no bare date, lets `null` pass for any filter, and its errors name
neither the place nor the remedy.
"""

import base64
import copy
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, MutableSequence
from datetime import date
from numbers import Integral, Real
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp

from memsvc.api import limits
from memsvc.api.chat import wrapped
from memsvc.api.descriptors import enum_names, fields_by_spelling
from memsvc.api.metadata import spelt
from memsvc.api.times import in_utc, parse_time
from memsvc.errors import InvalidArgument, did_you_mean
from memsvc.v1.memory_pb2 import ConversationMessage, Range
from memsvc.v1.session_pb2 import ChatMessage

M = TypeVar("M", bound=Message)

NAME_CHARACTERS = 100  # how much of an unknown name an error shows
_JSON_LIST_ITEMS = 100_000  # above every API limit, and still quick to convert
_INTEGER = re.compile(r"-?[0-9]{1,20}")
_DECIMAL = re.compile(r"-?[0-9]{0,20}\.?[0-9]{1,30}([eE][-+]?[0-9]{1,3})?")
_FRAMING_BYTES = 8  # the tag and the length that a message gains inside another
_BATCH_BYTES = limits.MESSAGE_BYTES - 4 * limits.KIB  # leaves room for a request's other fields


def build(
    kind: type[M], fields: Mapping[str, object], path: str = "", *, is_json: bool = False
) -> M:
    """Build a message of `kind` from Python values, or raise `InvalidArgument` naming the field.

    `None` leaves a field unset, and a single item is accepted for a list. With `is_json`, a list
    must be a list, and JSON's spellings of names and values are accepted too.
    """
    message, known = kind(), kind.DESCRIPTOR.fields_by_name
    spellings = fields_by_spelling(kind.DESCRIPTOR)
    for name, value in fields.items():
        field = spellings.get(name)
        if field is None or (name != field.name and not is_json):
            raise unknown_name(path, name, known, "field")
        if name != field.name and field.name in fields:
            raise given_twice(field.name)
        if value is not None:
            _set(message, field, value, path + field.name, is_json)
    return message


def unknown_name(path: str, name: object, known: Iterable[str], noun: str) -> InvalidArgument:
    shown = str(name)[:NAME_CHARACTERS]
    remedy = did_you_mean(shown, known, f"use {', '.join(known) or 'none'}")
    return InvalidArgument(f"{path}{shown}: no such {noun}; {remedy}")


def given_twice(name: str) -> InvalidArgument:
    return InvalidArgument(f"{name}: given twice; give it once")


def mask_paths(text: str) -> list[str]:
    """Parse a JSON field mask: `text,expiresAt` gives `["text", "expires_at"]`."""
    snake_case = re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", text)
    return [name.strip() for name in snake_case.split(",") if name.strip()]


def listed(value: object) -> list[Any]:
    """Return a collection as a list. Any other value, or a string or dict, gives a list of one."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return list(value)
    return [value]


def with_request_id(request: Any) -> Any:
    """Return the request, or a copy with a new `request_id` if it writes and has none.

    The id makes a retry safe.
    """
    if getattr(request, "request_id", None) == "" and not getattr(request, "dry_run", False):
        request = copy.copy(request)
        request.request_id = uuid.uuid4().hex
    return request


def to_json(message: Message) -> dict[str, Any]:
    """The message as snake_case JSON, zero values included."""
    return MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def batches(
    messages: Iterable[M], most: int = limits.ENTRIES, most_bytes: int = _BATCH_BYTES
) -> Iterator[list[M]]:
    """Split messages into consecutive batches, each within the count and size of one request."""
    batch: list[M] = []
    total = 0
    for message in messages:
        size = message.ByteSize() + _FRAMING_BYTES
        if batch and (len(batch) == most or total + size > most_bytes):
            yield batch
            batch, total = [], 0
        batch.append(message)
        total += size
    if batch:
        yield batch


def _set(message: Message, field: FieldDescriptor, value: object, path: str, is_json: bool) -> None:
    target = getattr(message, field.name)
    if isinstance(target, MutableMapping):
        if not isinstance(value, Mapping):
            raise _wrong_type(path, "a dict", value)
        assert field.message_type
        value_field = field.message_type.fields_by_name["value"]
        is_metadata = field.name == "metadata"
        for key, item in value.items():
            name = _text(key, f"{path} key")
            converted = _convert(
                value_field, spelt(item) if is_metadata else item, f"{path}[{key!r}]", is_json
            )
            if isinstance(converted, Message):
                target[name].CopyFrom(converted)
            else:
                target[name] = converted
    elif isinstance(target, MutableSequence):
        items = _json_list(field, value, path) if is_json else listed(value)
        target.extend([_convert(field, v, f"{path}[{i}]", is_json) for i, v in enumerate(items)])
    elif isinstance(target, Message):
        target.CopyFrom(_convert(field, value, path, is_json))
    else:
        converted = _convert(field, value, path, is_json)
        try:
            setattr(message, field.name, converted)
        except (ValueError, OverflowError):
            raise InvalidArgument(f"{path}: the number is out of range") from None


def _json_list(field: FieldDescriptor, value: object, path: str) -> list[Any]:
    if field.name == "supersedes" and isinstance(value, str):
        return [value] if value else []
    if not isinstance(value, list):
        raise InvalidArgument(f"{path}: must be a list")
    if len(value) > _JSON_LIST_ITEMS:
        raise InvalidArgument(f"{path}: has {len(value):,} items; split the request")
    return value


def _from_json(field: FieldDescriptor, value: Any, path: str) -> Any:
    """Decode JSON's spelling of a value: base64 for bytes, an enum's name, or a quoted number."""
    if field.type == field.TYPE_BYTES:
        try:
            return base64.b64decode(value, validate=True)
        except (TypeError, ValueError):
            raise InvalidArgument(f"{path}: must be base64") from None
    if field.enum_type:
        return next((each.number for each in field.enum_type.values if each.name == value), value)
    if isinstance(value, str) and _INTEGER.fullmatch(value):
        return int(value)
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _convert(field: FieldDescriptor, value: object, path: str, is_json: bool) -> Any:
    if field.type == field.TYPE_STRING:
        return _text(value, path)
    if field.message_type:
        return _message(GetMessageClass(field.message_type), value, path, is_json)
    if is_json:
        value = _from_json(field, value, path)
    match field.type:
        case field.TYPE_ENUM if isinstance(value, str):
            return _enum(field, value, path)
        case field.TYPE_BYTES:
            kind: type = bytes
            wanted = "bytes"
        case field.TYPE_BOOL:
            kind, wanted = bool, "True or False"
        case field.TYPE_DOUBLE | field.TYPE_FLOAT:
            kind, wanted = Real, "a number"
        case _:
            kind, wanted = Integral, "a whole number"
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise _wrong_type(path, wanted, value)
    return value


def _text(value: object, path: str) -> str:
    if not isinstance(value, str):
        raise _wrong_type(path, "a string", value)
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidArgument(
            f"{path}: character {error.start + 1} is a lone surrogate, not valid Unicode; "
            "decode the text with its real encoding"
        ) from None
    return value


def _enum(field: FieldDescriptor, name: str, path: str) -> int:
    """Return the number of an enum value, given its name (`LEVEL_FULL`) or short name (`full`)."""
    assert field.enum_type
    prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
    numbers = enum_names(field)
    short = name.upper().removeprefix(prefix).lower().replace("-", "_")
    if short not in numbers:
        raise InvalidArgument(f"{path}: must be one of {', '.join(numbers)}")
    return numbers[short]


def _message(kind: type[Message], value: object, path: str, is_json: bool) -> Message:
    if isinstance(value, kind):
        return value
    if kind is Timestamp:
        if not isinstance(value, str | date):
            raise _wrong_type(path, "a datetime, a date or ISO 8601 text", value)
        stamp = Timestamp()
        stamp.FromDatetime(
            parse_time(value, path) if isinstance(value, str) else in_utc(value, path)
        )
        return stamp
    if kind is FieldMask:
        if is_json and isinstance(value, str):
            value = mask_paths(value)
        return FieldMask(paths=[_text(name, path) for name in listed(value)])
    if kind in (ChatMessage, ConversationMessage):
        value = wrapped(value, kind, path)
    if not isinstance(value, Mapping):
        raise _wrong_type(path, f"a dict or {kind.DESCRIPTOR.name}", value)
    if kind is Range:
        value = {name: _bound(bound) for name, bound in value.items()}
    return build(kind, value, f"{path}.", is_json=is_json)


def _bound(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else spelt(value)


def _wrong_type(path: str, wanted: str, value: object) -> InvalidArgument:
    return InvalidArgument(f"{path}: must be {wanted}, not {type(value).__name__}")
