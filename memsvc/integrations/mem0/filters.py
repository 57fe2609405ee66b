"""Evaluates Mem0's filters. Where its vector stores differ, this follows the default, Qdrant."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Self

from memsvc.api.metadata import Scale, measure
from memsvc.integrations.mem0 import ids, items
from memsvc.integrations.values import ORDERINGS

Test = Callable[[Any], bool]

_JOINS: dict[str, Callable[[list[bool]], bool]] = {
    "AND": all,
    "OR": any,
    "NOT": lambda results: not any(results),
}


@dataclass(frozen=True)
class Filter:
    """A parsed Mem0 filter.

    `ids` has its user, agent and run ids, and `passes` tests a payload for all other conditions.
    `equalities` repeats those conditions that memsvc's index can answer.
    """

    ids: dict[str, str]
    equalities: dict[str, str | int]
    passes: Test

    @classmethod
    def of(cls, filters: Mapping[str, Any] | None, show_expired: bool) -> Self:
        rest = dict(filters or {})
        named = {name: rest.pop(name) for name in ids.NAMES if name in rest}
        for name, value in list(named.items()):
            if value is None or isinstance(value, dict | list):
                raise ValueError(f"filters: {name} must be one id; put conditions on it in AND")
            if value == ids.WILDCARD and name != "user_id":
                del named[name]
        if not named:
            raise ValueError(f"filters: must name at least one of {', '.join(ids.NAMES)}")
        test = _all_of(rest)
        return cls(
            ids.checked(named),
            dict(_equalities(rest)),
            lambda payload: test(payload) and (show_expired or _is_current(payload)),
        )


def _equalities(conditions: Mapping[str, Any]) -> Iterator[tuple[str, str | int]]:
    """Yield the (field, value) equalities that every match must satisfy in its stored metadata."""
    for name, wanted in conditions.items():
        value = wanted.get("eq") if isinstance(wanted, dict) else wanted
        is_stored = name.isidentifier() and name not in (*items.DERIVED, "attributed_to")
        if name == "AND":
            yield from (pair for each in wanted for pair in _equalities(each))
        elif is_stored and isinstance(value, str | int) and value != ids.WILDCARD:
            yield name, value


def _is_current(payload: Mapping[str, Any]) -> bool:
    try:
        return date.fromisoformat(payload["expiration_date"]) >= datetime.now(UTC).date()
    except (KeyError, TypeError, ValueError):
        return True


def _all_of(conditions: object) -> Test:
    if not isinstance(conditions, Mapping) or not all(isinstance(each, str) for each in conditions):
        raise ValueError("filters: a condition must be a dict of fields and their values")
    tests = [_condition(name, wanted) for name, wanted in conditions.items()]
    return lambda payload: all(test(payload) for test in tests)


def _condition(name: str, wanted: Any) -> Test:
    if join := _JOINS.get(name.removeprefix("$").upper() if name.startswith("$") else name):
        if not isinstance(wanted, list) or not (wanted or join is all):
            raise ValueError(f"filters: {name} takes a list of conditions")
        parts = list(map(_all_of, wanted))
        return lambda payload: join([part(payload) for part in parts])
    if wanted == ids.WILDCARD:
        return lambda _: True
    if not isinstance(wanted, dict):
        wanted = {"in" if isinstance(wanted, list) else "eq": wanted}
    if not wanted:
        raise ValueError(f"filters: {name} has no operator")
    tests = [_operator(operator, operand) for operator, operand in wanted.items()]
    path = name.replace("[]", "").split(".")
    return lambda payload: any(
        all(test(value) for test in tests) for value in _values_at(path, payload)
    )


def _values_at(path: list[str], value: Any) -> list[Any]:
    """Return the values at a dotted path, flattening lists and leaving out `None`."""
    if isinstance(value, list):
        return [found for each in value for found in _values_at(path, each)]
    if not path:
        return [] if value is None else [value]
    return _values_at(path[1:], value.get(path[0])) if isinstance(value, dict) else []


def _operator(name: str, operand: Any) -> Test:
    match name, operand:
        case "eq", str() | int() | float():
            return lambda value: _is_among(value, [operand])
        case "ne", str() | int() | float():
            return lambda value: not _is_among(value, [operand])
        case "in", list():
            return lambda value: _is_among(value, operand)
        case "nin", list():
            return lambda value: not _is_among(value, operand)
        case "contains", str():
            return lambda value: isinstance(value, str) and operand in value
        case "icontains", str():
            return lambda value: isinstance(value, str) and operand.casefold() in value.casefold()
    if name in ORDERINGS and (bound := _measure(operand)):
        scale, limit = bound

        def is_within(value: Any) -> bool:
            own = _measure(value)
            return own is not None and own[0] == scale and ORDERINGS[name](own[1], limit)

        return is_within
    raise ValueError(
        f"filters: cannot apply the operator {name} to a {type(operand).__name__}; use eq or ne, "
        f"in or nin with a list, contains or icontains with a text, or {', '.join(ORDERINGS)} "
        "with a number or an ISO 8601 time"
    )


def _is_among(value: Any, others: list[Any]) -> bool:
    """True if the value equals one of `others`. As in JSON, True does not equal 1."""
    return any(
        value == each and isinstance(value, bool) == isinstance(each, bool) for each in others
    )


def _measure(value: Any) -> tuple[Scale, float] | None:
    """Return a number or an ISO 8601 time in comparable form, or `None` for any other value."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Scale.NUMBER, value
    found = measure(value) if isinstance(value, str) else None
    return found if found and found[0] is Scale.TIME else None
