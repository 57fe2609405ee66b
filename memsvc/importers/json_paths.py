"""Extracts texts from nested JSON records by a dotted path, and suggests such paths."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from memsvc.importers.rows import Notice, Row, field_names, plain_name

ANY_KEY = "*"
_DEEPEST, _LONGEST_KEY = 6, 40  # limits on a suggested path


def with_texts_apart(found: Iterable[Row | Notice], path: str | None) -> Iterator[Row | Notice]:
    """Split each row into one row per text at the dotted `path`, such as `user.likes`.

    Without a path, the record's text field is used, which may hold a list. Each new row inherits
    the entry fields and the scalar values of the objects around its text.
    """
    for row in found:
        if isinstance(row, Notice):
            yield row
            continue
        name = path or _text_key(row.values)
        keys = [name] if name in row.values else name.split(".")
        unread: list[str] = []
        is_inside = any(is_nested(row.values[key]) for key in _matches(row.values, keys[0]))
        entries = _entries(row.values, keys, path or "text", unread) if is_inside else iter(())
        first = next(entries, None)
        yield Row(row.line, first) if first else row
        yield from (Row(row.line, values) for values in entries)
        if first and unread:
            yield not_read(row.line, unread)


def not_read(line: int, keys: Iterable[str]) -> Notice:
    names = ", ".join(dict.fromkeys(keys))[:200]
    return Notice(line, f"what is under {names} is not read; --text-column names another key")


def text_paths(value: object, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the dotted path of each string in a value, in the form that `--text-column` takes."""
    if isinstance(value, str) and value.strip():
        yield ".".join(above)
    elif isinstance(value, list):
        for each in value:
            if not isinstance(each, list):
                yield from text_paths(each, above)
    elif isinstance(value, dict) and len(above) < _DEEPEST:
        is_by_id = len(value) > 1 and all(isinstance(each, dict) for each in value.values())
        for key, each in value.items():
            is_nameable = "." not in key and len(key) <= _LONGEST_KEY and not is_by_id
            yield from text_paths(each, (*above, key if is_nameable else ANY_KEY))


def _entries(
    record: Mapping[str, Any], keys: list[str], text_key: str, unread: list[str]
) -> Iterator[dict[str, Any]]:
    wanted = _matches(record, keys[0])
    others = {name: value for name, value in record.items() if name not in wanted}
    fields = field_names(set(map(plain_name, others)))
    kept = {name for field, name in fields.items() if field != "text"}
    shared = {n: v for n, v in others.items() if not is_nested(v) or plain_name(n) in kept}
    unread += (name for name in others if name not in shared and others[name])
    for value in (record[key] for key in wanted):
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict) and (inner := keys[1:] or [_text_key(each)])[0]:
                yield from (shared | entry for entry in _entries(each, inner, text_key, unread))
            elif isinstance(each, dict):
                unread.append(keys[0])
            elif not keys[1:]:
                yield shared | {text_key: each}


def _text_key(record: Mapping[str, Any]) -> str:
    """Return the record's key that means "text", such as `content` or `note`, or "" if it has
    none."""
    return field_names(set(map(plain_name, record))).get("text", "")


def _matches(record: Mapping[str, Any], key: str) -> dict[str, None]:
    if key == ANY_KEY:
        return dict.fromkeys(record)
    wanted = plain_name(key)
    return dict.fromkeys(name for name in record if key and plain_name(name) == wanted)


def is_nested(value: object) -> bool:
    return isinstance(value, dict | list)
