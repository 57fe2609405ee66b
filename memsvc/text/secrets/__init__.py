"""Finds and redacts credentials and `<private>` spans. Nothing here uses the network."""

import re
from collections.abc import Callable, Iterator
from hashlib import blake2b
from itertools import chain

from memsvc.text.secrets import blocks, labels, logins, numbers, shapes, tables
from memsvc.text.secrets.values import Secret

__all__ = ["MARK", "Secret", "find", "find_in_value", "joined", "marked", "redact"]

Check = Callable[[], None]

MARK = re.compile(r"\[redacted:(?: [A-Za-z0-9.]{1,16}){1,6}]")
# A cache of the hashes of texts without secrets. Names and resent conversations recur often.
_clean: set[bytes] = set()
_MOST_CLEAN = 50_000


def find(text: str, check: Check = lambda: None) -> list[Secret]:
    """Return the secrets in `text`, sorted and not overlapping.

    `check` is called now and then, and may raise to cancel the search.
    """
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
    if digest in _clean:
        return []
    marks = [mark.span() for mark in MARK.finditer(text)]
    found = _merged([*blocks.private_spans(text), *_outside(marks, text, check)])
    found = joined(text, found, list(tables.find(text)))
    # The redacted text must be clean when it is searched again. So search between the secrets until
    # nothing more is found.
    more = found
    while more:
        more = list(_outside(marks + [(s.start, s.end) for s in found], text, check))
        found = _merged(found + more)
    if not found:
        if len(_clean) >= _MOST_CLEAN:
            _clean.clear()
        _clean.add(digest)
    return found


def find_in_value(name: str, value: str, check: Check = lambda: None) -> list[Secret]:
    """Return the secrets in a field's value. The field's name, such as "password", is its label."""
    found = find(value, check)
    if name and (labels.names_a_secret(name) or name.lower() in logins.HEADERS):
        for start, end in (f"{name}: ", ""), (f'{name}="', '"'):
            shifted = [
                Secret(kind, max(first - len(start), 0), min(last - len(start), len(value)))
                for kind, first, last in find(start + value + end, check)
            ]
            found = _merged(found + [each for each in shifted if each.start < each.end])
    return found


def joined(text: str, found: list[Secret], more: list[Secret]) -> list[Secret]:
    """Return the secrets of `found` and `more`, two lists for the same text, as one list.

    A secret in `more` is dropped if it overlaps a `[redacted: …]` mark that the text already has.
    """
    if not more:
        return found
    hidden = MARK.sub(lambda mark: "\0" * len(mark[0]), text)
    return _merged(found + [each for each in more if "\0" not in hidden[each.start : each.end]])


def redact(text: str, check: Check = lambda: None) -> str:
    """`text` with `[redacted: KIND]` in the place of each secret. `find` finds nothing in it."""
    return marked(text, find(text, check))


def marked(text: str, found: list[Secret], mark: str = "[redacted: {}]") -> str:
    """Return `text` with each secret in `found` replaced by `mark`, filled in with its kind."""
    parts, at = [], 0
    for secret in found:
        parts += [text[at : secret.start], mark.format(secret.kind)]
        at = secret.end
    return "".join([*parts, text[at:]])


def _outside(spans: list[tuple[int, int]], text: str, check: Check) -> Iterator[Secret]:
    """Yield the secrets in the parts of `text` that lie outside `spans`."""
    at = 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        if stretch := text[at:start]:
            check()
            # If several rules find a secret at the same position, the first one gives its kind.
            for secret in chain(
                blocks.private_keys(stretch),
                shapes.known(stretch, check),
                logins.find(stretch),
                shapes.prefixed(stretch),
                labels.find(stretch),
                numbers.find(stretch),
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
