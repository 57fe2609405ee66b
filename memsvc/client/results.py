"""Converts a client's results to plain JSON values."""

from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any

from google.protobuf.message import Message

from memsvc.api import messages
from memsvc.errors import InvalidArgument


def to_json(result: object) -> Any:
    """A result, or any part of one, as the dicts and lists that REST would send.

    An iterator, such as a recall, is read to its end and becomes a list.
    """
    if isinstance(result, Message):
        return messages.to_json(result)
    if isinstance(result, str | int | float | None):
        return result
    if isinstance(result, Mapping):
        return {name: to_json(value) for name, value in result.items()}
    if isinstance(result, AsyncIterable):
        raise InvalidArgument("result: is an async stream; give [each async for each in result]")
    if isinstance(result, Iterable) and not isinstance(result, bytes):
        return [to_json(each) for each in result]
    raise InvalidArgument(f"result: must be what a client returns, not {type(result).__name__}")
