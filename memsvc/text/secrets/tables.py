"""Finds secrets in a table's column by its header, in Markdown, CSV, TSV or aligned text."""

import re
from collections.abc import Iterator
from itertools import islice

from memsvc.text.secrets import labels, languages, numbers, words
from memsvc.text.secrets.values import Secret, is_random, is_variable, may_be_secret

_LINE = re.compile(r"[^\r\n]*+(?:\r?\n|\Z)|\r")
# A possible header: a line of names with a separator such as "|", a tab or a comma between them.
_HEADER = re.compile(
    r"^(?=[ \t|│]*+[^\n|│\t;,]{0,40}?(?:[|│\t;,]|  ))[\w ./#()|│\t;,\"'`*-]{3,500}+\r?\n",
    re.MULTILINE,
)
_SEPARATORS = [re.compile(each) for each in (r"[|│]", r"\t", ";", ",", r"(?<=\S) {2,}+(?=\S)")]
_QUOTED = re.compile(r'(?<![^,;\t\n])"[^"\r\n]*+"(?![^,;\t\r\n])')  # a cell of CSV
_REMARK = re.compile(r" ?\([^()]*\)$")
_OF_ITS_USE = re.compile(
    r"(?:has|needs?|requires?|uses?|reset|change|last|forgot)\b", re.IGNORECASE
)
_HEADING = re.compile(r"[\w ./#()-]{0,40}")
_RULE = re.compile(r"[-+|:=─┼├┤│ \t\r\n]*+")
_PADDING = " \t\r\n\"'`*"

Span = tuple[int, int]


def find(text: str) -> Iterator[Secret]:
    at = 0
    for header in _HEADER.finditer(text):
        if header.start() < at or not labels.names_a_secret(header[0]):
            continue
        for separator in _SEPARATORS:
            if kinds := _kinds_of_columns(header, separator):
                for row in _rows(header, separator, len(kinds)):
                    yield from _secrets_in(text, row, kinds, header[0])
                    at = row[-1][1]
                break


def _kinds_of_columns(header: re.Match[str], separator: re.Pattern[str]) -> list[str]:
    """Return the kind of secret that each column holds, with "" for a harmless column.

    The list is empty if the line is no header, or if no column holds secrets.
    """
    names = [name.strip(_PADDING) for name in separator.split(header[0])]
    is_ruled = names[0] == names[-1] == ""  # between bars, a single column is a table too
    if (len(names) - names.count("") < 2 and not is_ruled) or not all(
        map(_HEADING.fullmatch, names)
    ):
        return []
    kinds = list(map(_kind, names))
    return kinds if any(kinds) else []


def _kind(name: str) -> str:
    name = _REMARK.sub("", name)
    if len(name.split()) > 3 or _OF_ITS_USE.match(name):
        return ""
    if any(label.end() == len(name) for label in numbers.PIN_LABEL.finditer(name)):
        return "PIN"
    for label in labels.labels_in(name):
        is_verb = name.lower() == "pass"  # as in "Pass | Fail"
        if label.end() == len(name) and not (is_verb or labels.is_of_no_secret(label)):
            return labels.kind_of(label)
    return ""


def _rows(header: re.Match[str], separator: re.Pattern[str], width: int) -> Iterator[list[Span]]:
    """Yield the cell spans of each line under a header, until a line has not `width` cells."""
    text = header.string
    for line in _LINE.finditer(text, header.end()):
        if line[0].strip() and _RULE.fullmatch(line[0]):
            continue
        bare = _QUOTED.sub(lambda cell: "_" * len(cell[0]), line[0])
        gaps = list(islice(separator.finditer(bare), width))
        if len(gaps) != width - 1:
            return
        edges = [
            line.start(),
            *(line.start() + at for gap in gaps for at in gap.span()),
            line.end(),
        ]
        yield list(zip(edges[::2], edges[1::2], strict=True))


def _secrets_in(text: str, row: list[Span], kinds: list[str], header: str) -> Iterator[Secret]:
    may_be_prose = ", " in header
    for kind, (start, end) in zip(kinds, row, strict=True):
        value = text[start:end].strip(_PADDING)
        if may_be_prose and not re.search("[0-9]", value):
            continue
        if kind and may_be_secret(value) and _is_of_kind(value, kind, header):
            start = text.index(value, start)
            yield Secret(kind, start, start + len(value))


def _is_of_kind(value: str, kind: str, header: str) -> bool:
    if kind == "PIN":
        return value.isdigit() and not numbers.is_postal(value, header)
    if " " in value:
        return kind == "password" and words.is_passphrase(value) and not labels.labels_in(value)
    if kind == "password":
        is_remark = value.isalpha() and (words.is_talk(value) or languages.is_label(value))
        return not (is_remark or is_variable(value))
    return len(value) >= 16 and is_random(value)
