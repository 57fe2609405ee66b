"""Finds and redacts credentials and `<private>` spans. Nothing here uses the network."""

import re
from collections.abc import Iterator

from memsvc.text.secrets import blocks, labels, logins, shapes
from memsvc.text.secrets.secret import Secret

__all__ = ["Secret", "find", "redact", "redact_value"]

# Of rules that find a secret at the same place, the first names it.
_RULES = (blocks.private_keys, shapes.known, logins.find, shapes.prefixed, labels.find)
_REDACTED = re.compile(r"\[redacted:(?: [A-Za-z0-9.]{1,16}){1,6}]")


def find(text: str) -> list[Secret]:
    """The secrets in `text`, sorted and not overlapping."""
    marks = [mark.span() for mark in _REDACTED.finditer(text)]
    found = _merged([*blocks.private_spans(text), *_outside(marks, text)])
    # After `redact`, the rules will see the text between secrets, so that must be clean too.
    while found and (more := list(_outside(marks + [(s.start, s.end) for s in found], text))):
        found = _merged(found + more)
    return found


def redact(text: str) -> str:
    """`text` with `[redacted: KIND]` in the place of each secret. `find` finds nothing in it."""
    parts, at = [], 0
    for secret in find(text):
        parts += [text[at : secret.start], f"[redacted: {secret.kind}]"]
        at = secret.end
    return "".join([*parts, text[at:]])


def redact_value(name: str, value: str) -> str:
    """`redact` for a field, whose name may be what gives its secret away."""
    return redact(f"{name}: {value}").removeprefix(f"{name}: ")


def _outside(spans: list[tuple[int, int]], text: str) -> Iterator[Secret]:
    """What the rules find in each stretch of `text` between `spans`."""
    at = 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        if stretch := text[at:start]:
            for rule in _RULES:
                yield from (Secret(s.kind, at + s.start, at + s.end) for s in rule(stretch))
        at = max(at, end)


def _merged(found: list[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda each: each.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, secret.end))
        else:
            merged.append(secret)
    return merged
