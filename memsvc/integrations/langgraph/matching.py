"""Evaluates LangGraph's filters and namespace patterns."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.store.base import MatchCondition

from memsvc.errors import InvalidArgument
from memsvc.integrations import values

Test = Callable[[Any], bool]

EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
ORDERINGS = {f"${name}": compare for name, compare in values.ORDERINGS.items()}


def filter_of(fields: Mapping[str, Any]) -> Test:
    """Return a predicate for dicts that match every field of a filter. Other fields are ignored."""
    if not isinstance(fields, Mapping):
        raise InvalidArgument("filter: must be a dict of fields and their values")
    tests = {name: _test(wanted) for name, wanted in fields.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in tests.items())
    )


def _test(wanted: Any) -> Test:
    if isinstance(wanted, dict):
        if not any(str(name).startswith("$") for name in wanted):
            return filter_of(wanted)
        tests = [_operator(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    if isinstance(wanted, list | tuple):
        tests = [_test(each) for each in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(map(operator.call, tests, value))
        )
    return _operator("$eq", wanted)


def _operator(name: str, operand: Any) -> Test:
    if name in EQUALITIES:
        return lambda value: bool(EQUALITIES[name](value, operand))
    if name not in ORDERINGS:
        known = ", ".join(EQUALITIES | ORDERINGS)
        raise InvalidArgument(f"filter: has an unknown operator; use {known}")

    def ordered(value: Any) -> bool:
        try:
            return bool(ORDERINGS[name](float(value), float(operand)))
        except (TypeError, ValueError, OverflowError):
            are_texts = isinstance(value, str) and isinstance(operand, str)
            return are_texts and bool(ORDERINGS[name](value, operand))

    return ordered


def meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    if len(namespace) < size:
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - size
    pairs = zip(condition.path, namespace[start:], strict=False)
    return all(wanted in ("*", label) for wanted, label in pairs)
