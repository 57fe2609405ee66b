"""Options made from fields of the protos, with their comments as help."""

import re
from collections.abc import Callable
from typing import Any

import click
from google.protobuf.message import Message

from memsvc.api.descriptors import TIMESTAMP, comments, enum_names, is_list, type_name
from memsvc.cli import options
from memsvc.errors import InvalidArgument

# Flags with special spellings. Any other is the field's name, in the singular for a list.
_FLAGS = {
    "all_tags": ["--all-tags"],
    "keep_originals": ["--keep-originals/--erase-originals"],
    "pinned": ["--pinned/--unpinned"],
    "session_id": ["--session-id", "--session"],
}
_BOUNDS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}


def field_options(kind: type[Message], *names: str) -> Callable[[options.F], options.F]:
    return options.together(*(_option(kind.DESCRIPTOR.fields_by_name[name]) for name in names))


def _option(field: Any) -> Callable[[Any], Any]:
    name, help = field.name, comments()[field.full_name]
    flag = name.replace("_", "-")
    if name == "metadata":
        return options.metadata_option(help)
    if name == "metadata_ranges":
        return options.list_option("--range", name, help, metavar="NAME>=VALUE", callback=_ranges)
    if type_name(field) == TIMESTAMP:
        return options.time_option(f"--{flag}", help)
    if field.type == field.TYPE_BOOL and field.has_presence:
        flags = _FLAGS.get(name, [f"--{flag}/--not-{flag}"])
        return click.option(*flags, name, default=None, help=help)
    if field.type == field.TYPE_BOOL:
        return click.option(f"--{flag}", is_flag=True, help=help)
    typed: dict[str, Any] = {}
    if field.enum_type:
        typed = {"type": click.Choice(list(enum_names(field))), "metavar": None}
    elif field.type != field.TYPE_STRING:
        typed = {"type": float if field.type == field.TYPE_DOUBLE else int, "metavar": "N"}
    if is_list(field):
        [singular] = _FLAGS.get(name, [f"--{flag.removesuffix('s')}"])
        return options.list_option(singular, name, help, **typed)
    return click.option(*_FLAGS.get(name, [f"--{flag}"]), name, help=help, **typed)


def _ranges(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> object:
    ranges: dict[str, dict[str, str]] = {}
    for each in given:
        if not (found := re.fullmatch(r"([^<>=]+?)\s*([<>]=?)\s*(.+)", each)):
            raise InvalidArgument("--range: write each as 'NAME>=VALUE', with >, >=, < or <=")
        name, sign, value = found.groups()
        if ranges.setdefault(name, {}).setdefault(_BOUNDS[sign], value) != value:
            raise InvalidArgument(f"--range: a name has {sign} twice; give it once")
    return ranges or None
