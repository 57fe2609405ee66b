"""Finds secrets between an opening and a closing marker: private keys and `<private>` spans."""

import re
from collections.abc import Iterator

from memsvc.text.secrets.values import Secret, is_digest, is_random

PRIVATE = "private span"

_TAG = re.compile(r"""<(/?)private(?:\s++[\w-]++=(?:"[^"<]*+"|'[^'<]*+'))*+\s*+>""", re.IGNORECASE)
_ARMOR = re.compile(
    r"[-–—]{1,5} ?(?:(BEGIN)|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?[-–—]{0,5}"
    r"|(Private-Lines): \d+"  # PuTTY
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}")
# The body of a key whose END line is missing. Its lines may be broken up as they are in JSON, in
# source code or in quoted mail.
_BODY = re.compile(
    r"""
    (?:
        (?: [\s"'>\#,] | \\++[nr]? | \+(?=\s) )*+
        (?: (?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,80}+ | (?:[A-Za-z0-9+/=]|\\/){16,}+ )
    )++
    (?: (?:\s|\\++[nr])++ [A-Za-z0-9+/=]++ (?= [\r\n"'\\…] | \.\.\. | \Z ) )?
    """,
    re.VERBOSE,
)


def private_spans(text: str) -> Iterator[Secret]:
    depth = start = 0
    for tag in _TAG.finditer(text):
        if not tag[1]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield Secret(PRIVATE, start, tag.end())
    if depth:
        yield Secret(PRIVATE, start, len(text))


def without_tags(span: str) -> str:
    return _TAG.sub("", span)


def private_keys(text: str) -> Iterator[Secret]:
    """Yield each private key block, even a truncated one. A BEGIN line alone is no secret."""
    lines = list(_ARMOR.finditer(text))
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if not line.lastindex:
            continue
        limit = following.start() if following else len(text)
        if following and not following.lastindex and _has_key(text[line.end() : limit]):
            yield Secret("private key", line.start(), following.end())
        elif (body := _BODY.match(text, line.end(), limit)) and _has_key(body[0]):
            yield Secret("private key", line.start(), body.end())


def _has_key(body: str) -> bool:
    return any(is_random(run) and not is_digest(run) for run in _BASE64.findall(body))
