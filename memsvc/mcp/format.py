"""Formats a memory for a model: `[id date marks] text`.

Only memsvc starts a line. Each further line of a text starts with `|`, and a name that is not a
plain word is quoted, so nothing that is stored can pose as another memory or as a note.
"""

import json
import re

from google.protobuf.timestamp_pb2 import Timestamp

from memsvc.v1.memory_pb2 import Memory, Related
from memsvc.v1.record_pb2 import KIND_NONE, KIND_UNSPECIFIED, LEVEL_FULL

CONTINUATION = "\n| "
EXCERPT_CHARACTERS = 300
PLAIN = re.compile(r"[\w.:/@#+-]+")


def line(memory: Memory, namespace: str = "", *, is_weak: bool = False) -> str:
    """Format a memory as `[id date marks] text`. A `namespace` is shown as one of the marks."""
    # Omit the usual marks of a statement in a briefing: its heading says what it is, and nearly all
    # are the user's.
    is_under_heading = bool(memory.section) and is_statement(memory)
    source = "" if is_under_heading and memory.source == "user" else memory.source
    named = {"key": memory.key, "source": source, "namespace": namespace}
    marks = [memory.id, day(memory.occurred_at)]
    marks += [f"{name}={label(value)}" for name, value in named.items() if value]
    if is_weak:
        marks.append("weak")
    if memory.conflicts_with:
        marks.append(f"conflicts_with={','.join(memory.conflicts_with)}")
    if memory.outdated_by:
        marks.append("probably_outdated")
    if memory.rejected_by:
        marks.append(f"rejected_by={memory.rejected_by}")
    if memory.captured and not is_under_heading:
        marks.append("captured")
    if memory.shortened:
        marks.append("shortened")
    if memory.level > LEVEL_FULL and not memory.original_text:
        marks.append("faded")
    return f"[{' '.join(marks)}] {continued(memory.text)}"


def excerpt_line(memory: Memory, namespace: str = "") -> str:
    """Format a memory with its text cut to an excerpt. The memory itself is modified."""
    if len(memory.text) > EXCERPT_CHARACTERS:
        memory.text, memory.shortened = excerpt(memory.text), True
    return line(memory, namespace)


def is_statement(memory: Memory) -> bool:
    return memory.captured and memory.kind not in (KIND_UNSPECIFIED, KIND_NONE)


def related_line(related: Related) -> str:
    key = f" key={label(related.key)}" if related.key else ""
    return f"[{related.id}{key}] {continued(related.text)}"


def continued(text: str) -> str:
    return CONTINUATION.join(text.splitlines())


def excerpt(text: str) -> str:
    return text[:EXCERPT_CHARACTERS]


def day(time: Timestamp) -> str:
    return time.ToDatetime().date().isoformat()


def label(name: str) -> str:
    """Format a key, source, tag or namespace: as it is if it is a plain word, otherwise quoted."""
    return name if PLAIN.fullmatch(name) else json.dumps(name, ensure_ascii=not name.isprintable())
