"""Checks a tool's arguments, and coerces them to the types of its schema.

The SDK's own layer ignores unknown arguments, so a misspelt filter would widen a forget. Here the
schema also decides what is decoded as JSON: a string stays as it is wherever a string belongs.
"""

import json
from collections.abc import Mapping
from typing import Any

from memsvc.api.messages import NAME_CHARACTERS, unknown_name
from memsvc.errors import InvalidArgument
from memsvc.mcp import surrogates
from memsvc.mcp.catalog import BULK_FORGET, Schema, ToolSpec


def read_arguments(tool: ToolSpec, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a call's arguments, coerced to the schema. Wrong types are left for `build` to
    reject."""
    choices = tool.input_schema["properties"].get("namespace", {}).get("enum")
    if "namespace" in given and not choices:
        raise InvalidArgument(
            "namespace: is chosen where this server is set up, not by a call; leave it out"
        )
    if given.get("namespace") not in (None, "", *(choices or ())):
        raise InvalidArgument(f"namespace: {tool.name} takes only {', '.join(choices)}")
    for name, value in given.items():
        if surrogates.MARK in json.dumps(value):
            raise InvalidArgument(
                f"{name[:NAME_CHARACTERS]}: has a lone surrogate, such as half of an emoji, which "
                "is not valid Unicode; cut the text between whole characters"
            )
    if tool.name == "memory_forget":
        for name in given:
            if name in BULK_FORGET and name not in tool.input_schema["properties"]:
                raise InvalidArgument(
                    f"{name}: memory_forget takes only ids, since the server was started without "
                    "--allow-bulk-forget; find the ids with query"
                )
        if "all" not in tool.input_schema["properties"] and not {"ids", "query"} & given.keys():
            raise InvalidArgument("ids: is required; find them with query")
    return _fields(tool.input_schema, given, "")


def _fields(schema: Schema, given: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    known = schema["properties"]
    for name in given:
        if name not in known:
            raise unknown_name(prefix, name, known, "argument")
    for name in schema.get("required", ()):
        if given.get(name) is None:
            raise InvalidArgument(f"{prefix}{name}: is required")
    return {name: _shaped(known[name], value, prefix + name) for name, value in given.items()}


def _shaped(schema: Schema, value: Any, path: str) -> Any:
    match schema["type"], value:
        case _, None:
            return None
        case "boolean", str():
            return {"true": True, "false": False}.get(value.strip().lower(), value)
        case "array", _ if "properties" in schema["items"]:
            return [
                _entry(schema["items"], item, f"{path}[{at}]")
                for at, item in enumerate(_entries(value, path))
            ]
        case "array", _:
            return [_label(item) for item in _items(value)]
        case "object", str() if isinstance(pairs := _decoded(value), dict):
            return _shaped(schema, pairs, path)
    return value


def _items(value: Any) -> list[Any]:
    if isinstance(value, str) and isinstance(items := _decoded(value), list):
        return items
    if isinstance(value, list):
        return value
    return [] if value == "" else [value]


def _entries(value: Any, path: str) -> list[Any]:
    if not isinstance(value, str):
        return _items(value)
    decoded = _decoded(value)
    if isinstance(decoded, dict) and "text" in decoded:
        return [decoded]
    if isinstance(decoded, list) and all(isinstance(item, str | dict) for item in decoded):
        return decoded
    if "".join(value.split()).startswith(("[{", '["', '{"text"')):
        raise InvalidArgument(f"{path}: is broken JSON; send a list of objects, each with a text")
    return [value] if value else []


def _entry(schema: Schema, item: Any, path: str) -> dict[str, Any]:
    return _fields(schema, item if isinstance(item, dict) else {"text": item}, f"{path}.")


def _label(value: Any) -> Any:
    """Turn a number in a list of tags or keys into a string: models write 2025 for "2025"."""
    return json.dumps(value) if isinstance(value, int | float) else value


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
