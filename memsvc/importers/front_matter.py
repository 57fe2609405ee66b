"""Front matter: the properties at the top of a note, in YAML or TOML."""

import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from memsvc.importers import limits

Properties = dict[str, Any]

# A YAML key. Each line of front matter must be a key or belong to one, so that prose between two
# `---` lines is not taken for it.
_KEY = r"""(?:[\w$@][\w.$@/()?-]*(?: [\w.()?-]+){0,3}|"[^"\n]+"|'[^'\n]+') ?:"""
_YAML = re.compile(
    rf"\s*+---[ \t]*\n((?:[ \t]*(?:#.*)?\n)*+ *{_KEY}.*\n"
    rf"(?:(?!---)(?:{_KEY}.*|[ \t\xa0#\]}}-].*)?\n)*+)(?:---|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
# A TOML key or table name, such as `a.b.c`, whose dots are counted to limit the nesting.
_TOML_KEY = re.compile(
    r"(?m)(?:^[ \t[]*+|[{,] *+)((?:(?:[\w-]++|\"[^\"\n]*+\"|'[^'\n]*+') *+\.? *+)++)"
)
_TOML = re.compile(r"\s*+\+\+\+[ \t]*\n(.*?\n)\+\+\+[ \t]*$", re.MULTILINE | re.DOTALL)


def all_front_matter(text: str, name: str) -> tuple[Properties, int]:
    """Merge all the front matter blocks at the top of a note. Returns the properties and end
    offset.

    Editors may put a block of their own before the file's. The first non-empty value of a property
    wins, since tools obey the first block.
    """
    properties, end = front_matter(text, name)
    while end and (more := front_matter(text, name, end))[1] > end:
        for key, value in more[0].items():
            if not any(flat(properties.get(key, ""))):
                properties[key] = value
        end = more[1]
    return properties, end


def front_matter(text: str, name: str, start: int = 0) -> tuple[Properties, int]:
    """Parse the front matter at offset `start`. Returns its properties and its end offset.

    If there is none, returns `({}, start)`. `name` names the file in errors.
    """
    place = f"{name}, front matter"
    if found := _YAML.match(text, start):
        return _yaml(found[1].replace("\xa0", " "), place), found.end()
    if found := _TOML.match(text, start):
        for key in _TOML_KEY.findall(found[1]):
            limits.check_depth(place, key.count("."))
        try:
            return tomllib.loads(found[1]), found.end()
        except RecursionError:
            limits.check_depth(place, sys.getrecursionlimit())
        except ValueError:
            pass  # not TOML, so it is part of the note's text
    return {}, start


def flat(value: object) -> Iterator[str]:
    """Yield the strings in a nested value. A dict gives "key: value", and `[[link]]` gives
    "link"."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if words := ", ".join(flat(inner)):
                yield f"{name}: {words}"
    elif isinstance(value, list):
        for inner in value:
            yield from flat(inner)
    elif (words := " ".join(str(value).split())) not in ("", "~", "null"):
        yield re.sub(r"\[\[([^\[\]]*)\]\]", r"\1", words)


def _yaml(block: str, place: str) -> Properties:
    """Parse YAML front matter one key at a time, since editors write invalid values: `globs:
    *.py`."""
    values = defaultdict(list)
    indent = re.search(r"(?m)^ *(?=[^\s#])", block)
    assert indent
    for lines in re.split(rf"(?m)^{indent[0]}(?={_KEY})", block)[1:]:
        key = re.match(_KEY, lines)
        assert key
        name, written = key[0].strip(" :\"'"), lines[key.end() :]
        values[name].append(_value(written, place))
    return {name: given if len(given) > 1 else given[0] for name, given in values.items()}


def _value(written: str, place: str) -> object:
    source = "key: " + written.expandtabs(2)
    with suppress(yaml.YAMLError):
        # Keep the raw text if YAML would misread it: here `*x` is a glob and no alias, and `#` more
        # often starts a tag or a number than a comment.
        is_text = re.search(r"(?m)(?:^[ \t]*-|\A)[ \t]*#\w|\A[^\n\"']* #\w", written)
        if not is_text and not _has_alias(source, place):
            return yaml.load(source, yaml.BaseLoader)["key"]  # keeps 007, NO and 1:30 as strings
    lines = [line.strip().removeprefix("- ") for line in written.strip().split("\n")]
    return lines if len(lines) > 1 else lines[0]


def _has_alias(source: str, place: str) -> bool:
    """True if the YAML uses an alias (`*name`).

    It also rejects deep nesting early, since the parser's time grows with the square of the depth.
    """
    depth = 0
    for event in yaml.parse(source, yaml.BaseLoader):
        if isinstance(event, yaml.AliasEvent):
            return True
        if isinstance(event, yaml.CollectionStartEvent):
            limits.check_depth(place, depth := depth + 1)
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
    return False
