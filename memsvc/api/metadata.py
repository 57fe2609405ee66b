"""Metadata values are text. Some of that text spells a number, a boolean or a date."""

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
    """A number or a boolean as JSON writes it, so that 3.0 is `3`. Anything else as it is."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real) and math.isfinite(value):
        return repr(float(value)).removesuffix(".0")
    return value


def measure(text: str) -> tuple[Scale, float] | None:
    """What a range compares, if the text is a number or an ISO 8601 date or time."""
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
