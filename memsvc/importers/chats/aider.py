"""Reads Aider's `.aider.chat.history.md`.

Aider starts a prompt's lines with `####` and its own output with `>`, and ends both with two
spaces. The spaces distinguish them from headings and quotations in an answer, unless an editor has
trimmed them.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from memsvc.importers.chats.conversation import Conversation, ExportedMessage, Report, message
from memsvc.importers.chats.fences import fenced
from memsvc.importers.chats.source import Source

FILE_NAME = ".aider.chat.history.md"

_SESSION = re.compile(r"^# aider chat started at (.*)$", re.MULTILINE)
# A prompt that is a command to Aider, such as `/add main.py` or `!ls`.
_COMMAND = re.compile(r"/[a-z-]+(?:\s|\Z)|!|<blank>\Z")
_CHAT_COMMAND = re.compile(r"\A/(?:ask|code|architect|context|help)\s+")
# What /lint and /help send to the model.
_OWN_PROMPT = re.compile(
    r"# Fix any errors below, if possible\.|# Question: .*^# Relevant docs:", re.DOTALL | re.M
)
_THINKING = re.compile(r"\A<(thinking-content-\w+)>.*?(?:</\1>|\Z)", re.DOTALL)
_PROMPT, _OUTPUT, _COST, _BREAK = "####", ">", "> Tokens: ", "  "


def recognises(source: Source, head: str) -> bool:
    is_named = source.path.name == FILE_NAME
    return bool(_SESSION.search(head) if is_named else _SESSION.match(head.lstrip()))


def read(source: Source, report: Report) -> Iterator[Conversation]:
    """Yield a conversation for each Aider session. All its messages get the session's start
    time."""
    before, *sessions = _SESSION.split(source.text())
    if before.strip():
        report.passed["text before the first session"] += 1
    for time, text in zip(sessions[::2], sessions[1::2], strict=True):
        messages: list[ExportedMessage] = []
        has_prompt = False
        for role, lines in groupby(_roles(text.split("\n")), lambda pair: pair[0]):
            words = "\n".join(line for _, line in lines).strip()
            has_prompt |= role == "user"
            if role == "user":
                words = _CHAT_COMMAND.sub("", words)
            elif role == "assistant":
                words = _THINKING.sub("", words)
            if not words:
                continue
            if role == "tool" or not has_prompt:
                report.passed["tool output"] += 1
            elif role == "user" and (_COMMAND.match(words) or _OWN_PROMPT.match(words)):
                report.passed["command"] += 1
            elif role == "user" and messages and messages[-1]["content"].split() == words.split():
                # /ask repeats its question as a prompt, and /architect repeats its answer.
                report.passed["doubled turn"] += 1
            else:
                messages += message(role, words, time, report.passed)
        yield Conversation("", messages)


def _roles(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield (role, text) for each line: "user", "assistant", or "tool" for Aider's own output."""
    is_exact = any(line.startswith(_OUTPUT) and line.endswith(_BREAK) for line in lines)
    has_costs = any(line.startswith(_COST) for line in lines)
    code, continued = fenced(lines), _continued(lines) if is_exact else set()
    is_answering = False
    for place, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        prefix = line.partition(" ")[0]
        # A `####` line inside an answer is a heading if the cost line that ends the answer is still
        # to come, or if text follows directly, which never happens after a prompt.
        goes_on = is_exact and following and not following.startswith((_PROMPT, _OUTPUT))
        is_heading = is_answering and (has_costs or goes_on)
        if is_exact:
            is_aiders = line.endswith(_BREAK) and not (place in code and is_answering)
            is_aiders |= line.startswith(_COST)
        else:
            is_aiders = place not in code
        if place in continued or (is_aiders and prefix == _OUTPUT) or line.startswith("Cost: $"):
            is_answering = False
            yield "tool", line
        elif is_aiders and prefix == _PROMPT and not is_heading:
            is_answering = False
            yield "user", line.partition(" ")[2].rstrip()
        else:
            is_answering |= bool(line.strip())
            yield "assistant", line


def _continued(lines: list[str]) -> set[int]:
    """Return the indexes of the lines in Aider's multi-line output.

    Only the first line of such output has the `>` prefix, and only the last has the two spaces.
    """
    places: set[int] = set()
    start, follows_aider = None, True
    for place, line in enumerate(lines):
        is_prefixed = line.startswith((f"{_OUTPUT} ", f"{_PROMPT} "))
        if line.endswith(_BREAK):
            if start is not None and not is_prefixed:
                places.update(range(start, place + 1))
            start, follows_aider = None, is_prefixed or start is not None
        elif line.startswith(_COST) or (follows_aider and line.startswith(f"{_OUTPUT} ")):
            start, follows_aider = place, False
        elif line.strip():
            follows_aider = False
    return places
