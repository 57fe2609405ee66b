"""Front matter: the properties at the top of a note, in YAML or TOML."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

Properties = dict[str, Any]

# Prose between two rules is no front matter, so each line must be a key or belong to one.
_KEY = r"""(?:[\w$@][\w.$@/()?-]*(?: [\w.()?-]+){0,3}|"[^"\n]+"|'[^'\n]+') ?:"""
_YAML = re.compile(
    rf"\s*+---[ \t]*\n((?:[ \t]*(?:#.*)?\n)*+ *{_KEY}.*\n"
    rf"(?:(?!---)(?:{_KEY}.*|[ \t\xa0#\]}}-].*)?\n)*+)(?:---|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_TOML = re.compile(r"\s*+\+\+\+[ \t]*\n(.*?\n)\+\+\+[ \t]*$", re.MULTILINE | re.DOTALL)


def front_matter(text: str, start: int = 0) -> tuple[Properties, int]:
    """The properties that stand at `start`, and where they end."""
    if found := _YAML.match(text, start):
        return _yaml(found[1].replace("\xa0", " ")), found.end()
    if found := _TOML.match(text, start):
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            return tomllib.loads(found[1]), found.end()
    return {}, start


def flat(value: object) -> Iterator[str]:
    """The texts in a value, however it is nested, with `[[links]]` as their names."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if words := ", ".join(flat(inner)):
                yield f"{name}: {words}"
    elif isinstance(value, list):
        for inner in value:
            yield from flat(inner)
    elif (words := " ".join(str(value).split())) not in ("", "~", "null"):
        yield re.sub(r"\[\[([^\[\]]*)\]\]", r"\1", words)


def _yaml(block: str) -> Properties:
    """Read key by key, since editors write values that are no YAML, such as `globs: *.py`."""
    properties: Properties = {}
    indent = re.search(r"(?m)^ *(?=[^\s#])", block)
    assert indent
    for lines in re.split(rf"(?m)^{indent[0]}(?={_KEY})", block)[1:]:
        key = re.match(_KEY, lines)
        assert key
        name, written = key[0].strip(" :\"'"), lines[key.end() :]
        value = _value(written)
        properties[name] = [properties[name], value] if name in properties else value
    return properties


def _value(written: str) -> object:
    source = "key: " + written.expandtabs(2)
    with suppress(yaml.YAMLError, RecursionError):
        # An alias is a glob here, and `#` starts a tag or a number more often than a comment.
        is_text = re.search(r"(?m)(?:^[ \t]*-|\A)[ \t]*#\w|\A[^\n\"']* #\w", written)
        if not is_text and not any(isinstance(t, yaml.AliasToken) for t in yaml.scan(source)):
            return yaml.load(source, yaml.BaseLoader)["key"]  # text stays text: 007, NO, 1:30
    lines = [line.strip().removeprefix("- ") for line in written.strip().split("\n")]
    return lines if len(lines) > 1 else lines[0]
