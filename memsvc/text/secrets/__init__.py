"""Finds and redacts credentials and `<private>` spans. Nothing here uses the network."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

from memsvc.text.secrets import blocks, labels, logins, shapes
from memsvc.text.secrets.values import Secret

__all__ = ["Secret", "find", "marked", "redact", "redact_value"]

Check = Callable[[], None]

_REDACTED = re.compile(r"\[redacted:(?: [A-Za-z0-9.]{1,16}){1,6}]")


def find(text: str, check: Check = lambda: None) -> list[Secret]:
    """The secrets in `text`, sorted and not overlapping. `check` may raise to end the search."""
    marks = [mark.span() for mark in _REDACTED.finditer(text)]
    found = _merged([*blocks.private_spans(text), *_outside(marks, text, check)])
    # After `redact`, the rules will see the text between secrets, so that must be clean too.
    more = found
    while more:
        more = list(_outside(marks + [(s.start, s.end) for s in found], text, check))
        found = _merged(found + more)
    return found


def redact(text: str, check: Check = lambda: None) -> str:
    """`text` with `[redacted: KIND]` in the place of each secret. `find` finds nothing in it."""
    return marked(text, find(text, check))


def marked(text: str, found: list[Secret]) -> str:
    """`redact`, given what `find` found."""
    parts, at = [], 0
    for secret in found:
        parts += [text[at : secret.start], f"[redacted: {secret.kind}]"]
        at = secret.end
    return "".join([*parts, text[at:]])


def redact_value(name: str, value: str, check: Check = lambda: None) -> str:
    """`redact` for a field, whose name may be what gives its secret away."""
    return redact(f"{name}: {value}", check).removeprefix(f"{name}: ")


def _outside(spans: list[tuple[int, int]], text: str, check: Check) -> Iterator[Secret]:
    """What the rules find in each stretch of `text` between `spans`."""
    at = 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        if stretch := text[at:start]:
            check()
            # Of rules that find a secret at the same place, the first names it.
            for secret in chain(
                blocks.private_keys(stretch),
                shapes.known(stretch, check),
                logins.find(stretch),
                shapes.prefixed(stretch),
                labels.find(stretch),
            ):
                yield Secret(secret.kind, at + secret.start, at + secret.end)
        at = max(at, end)


def _merged(found: list[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda each: each.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, secret.end))
        else:
            merged.append(secret)
    return merged
