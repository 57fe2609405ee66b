"""Metadata values are strings. This converts them from and to numbers, booleans and dates."""

import math
import re
from enum import StrEnum
from numbers import Integral, Real

from memsvc.api.times import parse_time
from memsvc.errors import InvalidArgument

_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LONGEST = 64


class Scale(StrEnum):
    NUMBER = "number"
    TIME = "time"  # seconds since the epoch


def spelt(value: object) -> object:
    """Return a number or boolean as metadata text: 3.0 gives "3". Other values are unchanged."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real) and math.isfinite(value):
        return repr(float(value)).removesuffix(".0")
    return value


def measure(text: str) -> tuple[Scale, float] | None:
    """Parse a metadata value for range filters, as a number or an ISO 8601 time; else `None`."""
    if len(text := text.strip()) > _LONGEST:
        return None
    if _NUMBER.fullmatch(text):
        return Scale.NUMBER, float(text)
    try:
        return (Scale.TIME, parse_time(text).timestamp()) if _DATE.match(text) else None
    except InvalidArgument:
        return None


def is_whole_day(text: str) -> bool:
    return _DATE.fullmatch(text.strip()) is not None
