"""The nested values that frameworks store, and the comparisons by which they filter them."""

import json
import operator
from typing import Any

from memsvc.errors import InvalidArgument

ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def json_dict(field: str, value: Any) -> dict[str, Any]:
    """Return a shallow copy of a dict, after checking that it is valid JSON with only string
    keys."""
    try:
        whole = dict(value)
        json.dumps(whole)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgument(f"{field}: must be a dict that JSON can hold ({error})") from None
    _check_keys(field, whole)
    return whole


def _check_keys(field: str, value: Any) -> None:
    if isinstance(value, dict):
        if not all(isinstance(name, str) for name in value):
            raise InvalidArgument(f"{field}: has a key that is no string, which JSON would change")
        value = list(value.values())
    if isinstance(value, list | tuple):
        for each in value:
            _check_keys(field, each)
