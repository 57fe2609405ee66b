"""Reads the model-written, model-labelled conversations and notes in `data/statements/`.

A line that starts with `==` opens a conversation. `U:` and `A:` open the user's and the assistant's
turns, and `F:` those of a friend or colleague; further lines are indented by two spaces. `U!:`
rejects or corrects the assistant's last turn, `U~:` asks to forget, and `N:` is a note that stands
alone. `{{kind|…}}` marks a lasting span, and `{{kind^|…}}` one that leans on the sentence or
question before it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from memsvc.capture.turns import Turn
from memsvc.patterns.sentences import Span

FOLDER = Path(__file__).with_name("data") / "statements"

_SPEAKERS = {"A:": "assistant", "F:": "friend"}
_ENTRY = re.compile(r"^(==|[UAFN][!~]?:) ?(.*(?:\n(?:  .*|(?=\n+  )))*)", re.MULTILINE)
_LASTING = re.compile(r"\{\{(rule|fact|user|fix)\^?\|(.*?)\}\}(?!\})", re.DOTALL)


@dataclass(frozen=True)
class Labelled:
    """A turn or a note, with its labels."""

    turn: Turn
    before: Turn | None
    kinds: dict[Span, str]  # of its lasting spans
    conversation: int  # each note is one of its own
    is_note: bool
    is_correction: bool
    asks_to_forget: bool

    def kind_at(self, span: Span) -> str | None:
        """The kind of the first lasting span that this one overlaps."""
        overlapping = (
            k for (start, end), k in self.kinds.items() if start < span[1] and span[0] < end
        )
        return next(overlapping, None)


def labelled_talk() -> list[Labelled]:
    """Every turn and note, in the order of the files' names."""
    found: list[Labelled] = []
    conversation, before = 0, None
    for path in sorted(FOLDER.glob("*.txt")):
        for mark, marked in _ENTRY.findall(path.read_text(encoding="utf-8")):
            if mark in ("==", "N:"):
                conversation, before = conversation + 1, None
            if mark == "==":
                continue
            text, kinds = _unmarked(marked.replace("\n  ", "\n").strip())
            turn = Turn(_SPEAKERS.get(mark, "user"), text, mark == "F:", mark == "A:")
            flags = mark == "N:", mark == "U!:", mark == "U~:"
            found.append(Labelled(turn, before, kinds, conversation, *flags))
            before = turn
    return found


def forgetting(name: str) -> list[str]:
    """The lines of a file in `data/forgetting/`: requests to forget, or others that look so."""
    return (FOLDER.with_name("forgetting") / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def _unmarked(marked: str) -> tuple[str, dict[Span, str]]:
    text, kinds, at = "", {}, 0
    for span in _LASTING.finditer(marked):
        text += marked[at : span.start()]
        kinds[len(text), len(text) + len(span[2])] = span[1]
        text, at = text + span[2], span.end()
    return text + marked[at:], kinds


def labelled_prompts() -> list[tuple[str, str]]:
    """Each line of `data/prompts.txt`: its intent, and the prompt."""
    lines = FOLDER.with_name("prompts.txt").read_text(encoding="utf-8").splitlines()
    return [(intent, prompt) for intent, _, prompt in (line.partition(": ") for line in lines)]
