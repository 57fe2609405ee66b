"""Formats the text that a hook adds to the assistant's context."""

import json
from collections.abc import Sequence

import click
import regex

from memsvc.api.records import ASSISTANTS
from memsvc.mcp.fitting import Match, joined, with_corrections
from memsvc.mcp.format import continued, day, label
from memsvc.text.framing import framed
from memsvc.v1.memory_pb2 import SECTION_HANDOFF, Memory

# In bytes of JSON. Claude Code takes 10,000 characters, and Codex 2,500 tokens of 4 bytes each.
LONGEST_OUTPUT = 9_900
NOTED = (
    "memsvc noted this as lasting, and will give it to later sessions: {rules}. "
    'If that is wrong, call memory_update with its id and kind "none".'
)
# The note for a rule that was moved to the personal namespace. There it counts as stored on
# purpose, and is briefed whatever its kind, so it must be forgotten.
MOVED = (
    "memsvc noted this as lasting, and will give it to later sessions of every project: {rules}. "
    "If that is wrong, call memory_forget with its id and namespace {namespace}."
)
LONGEST_NOTED = 120  # characters of a rule's text that a note quotes

# Control characters, and those that reorder or hide text. Joiners stay: many scripts need them.
_UNSEEN = regex.compile(r"[[\p{Cc}\p{Bidi_Control}\U000e0000-\U000e007f]--\n]", regex.V1)


def short_line(memory: Memory, namespace: str = "") -> str:
    """Format a memory as a briefing line: no id, and only labels that affect how to read it."""
    is_turn = memory.section == SECTION_HANDOFF
    names_source = is_turn or memory.source in ASSISTANTS
    named = {"key": memory.key, "source": memory.source if names_source else ""}
    marks = [day(memory.occurred_at)] if is_turn else []
    marks += [f"{name}={label(value)}" for name, value in named.items() if value]
    if namespace:
        marks.append(f"namespace={label(namespace)}")
    if memory.outdated_by:
        marks.append("probably_outdated")
    if memory.shortened:
        marks.append("shortened")
    start = f"[{' '.join(marks)}]" if marks else "-"
    return f"{start} {continued(memory.text)}"


def note_on(rules: Sequence[Memory], namespace: str = "") -> str:
    """Return the line that tells the assistant which rules were noted, or moved to `namespace`."""
    listed = "; ".join(f"{each.id} {_quoted(each.text)}" for each in rules)
    return (MOVED if namespace else NOTED).format(rules=listed, namespace=label(namespace))


def output(matches: Sequence[Match], notes: Sequence[str] = ()) -> tuple[str, list[Match]]:
    """Return the text to add to the context, and the matches that fit within its size limit."""

    def text(shown: list[Match]) -> str:
        lines = "\n".join(filter(None, [joined(shown), *notes]))
        return framed(_UNSEEN.sub("", click.unstyle(lines).expandtabs(4)))

    shown: list[Match] = []
    for each in matches:
        if len(json.dumps(text([*shown, each]), ensure_ascii=False).encode()) <= LONGEST_OUTPUT:
            shown.append(each)
    shown = with_corrections(shown)
    return text(shown) if shown or notes else "", shown


def _quoted(text: str) -> str:
    words = " ".join(text.split())
    return f'"{words}"' if len(words) <= LONGEST_NOTED else f'"{words[:LONGEST_NOTED]}…"'
