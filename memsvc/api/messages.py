"""Proto messages from plain Python values, with errors that name the field, and back to JSON."""

import copy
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
from memsvc.api.descriptors import enum_names
from memsvc.api.metadata import spelt
from memsvc.api.times import in_utc, parse_time
from memsvc.errors import InvalidArgument, did_you_mean
from memsvc.v1.memory_pb2 import ConversationMessage, Range
from memsvc.v1.session_pb2 import ChatMessage

M = TypeVar("M", bound=Message)

_FRAMING_BYTES = 8  # the tag and the length that a message gains inside another
_BATCH_BYTES = limits.MESSAGE_BYTES - 4 * limits.KIB  # leaves room for a request's other fields


def build(kind: type[M], fields: Mapping[str, object], path: str = "") -> M:
    """A message with these fields. `None` is unset, and one item may stand for a list of one."""
    message = kind()
    known: Mapping[str, Any] = kind.DESCRIPTOR.fields_by_name
    for name, value in fields.items():
        # protobuf's look-up raises on a lone surrogate, and reads a name only up to a NUL.
        if not str(name).isidentifier() or name not in known:
            remedy = did_you_mean(str(name), known, f"use {', '.join(known)}")
            raise InvalidArgument(f"{path}{name}: no such field; {remedy}")
        if value is not None:
            _set(message, known[name], value, path + name)
    return message


def listed(value: object) -> list[Any]:
    """The items of a collection, or the value as the only item."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return list(value)
    return [value]


def with_request_id(request: Any) -> Any:
    """The request, or a copy with an id if it writes and has none, so that a retry is safe."""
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
    """Runs of messages, each of which fits one request."""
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


def _set(message: Message, field: FieldDescriptor, value: object, path: str) -> None:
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
                value_field, spelt(item) if is_metadata else item, f"{path}[{key!r}]"
            )
            if isinstance(converted, Message):
                target[name].CopyFrom(converted)
            else:
                target[name] = converted
    elif isinstance(target, MutableSequence):
        target.extend([_convert(field, v, f"{path}[{i}]") for i, v in enumerate(listed(value))])
    elif isinstance(target, Message):
        target.CopyFrom(_convert(field, value, path))
    else:
        converted = _convert(field, value, path)
        try:
            setattr(message, field.name, converted)
        except (ValueError, OverflowError):
            raise InvalidArgument(f"{path}: the number is out of range") from None


def _convert(field: FieldDescriptor, value: object, path: str) -> Any:
    match field.type:
        case field.TYPE_STRING:
            return _text(value, path)
        case field.TYPE_MESSAGE:
            assert field.message_type
            return _message(GetMessageClass(field.message_type), value, path)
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
    """`LEVEL_FULL` may also be written `full`."""
    assert field.enum_type
    prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
    numbers = enum_names(field)
    short = name.upper().removeprefix(prefix).lower().replace("-", "_")
    if short not in numbers:
        raise InvalidArgument(f"{path}: must be one of {', '.join(numbers)}")
    return numbers[short]


def _message(kind: type[Message], value: object, path: str) -> Message:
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
        return FieldMask(paths=[_text(name, path) for name in listed(value)])
    if kind in (ChatMessage, ConversationMessage):
        value = wrapped(value, kind, path)
    if not isinstance(value, Mapping):
        raise _wrong_type(path, f"a dict or {kind.DESCRIPTOR.name}", value)
    if kind is Range:
        value = {name: _bound(bound) for name, bound in value.items()}
    return build(kind, value, f"{path}.")


def _bound(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else spelt(value)


def _wrong_type(path: str, wanted: str, value: object) -> InvalidArgument:
    return InvalidArgument(f"{path}: must be {wanted}, not {type(value).__name__}")
