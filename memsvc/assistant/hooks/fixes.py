"""Finds the fix for an error that was seen before: the assistant's answer that followed it.

An error that the user pasted is stored in a turn, so a recall finds it. A tool's output is never
stored, so the answer after a tool's error is tagged with a hash of each error line.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

import click

from memsvc.api.records import ASSISTANTS
from memsvc.assistant.hooks.context import Context
from memsvc.assistant.paths import digest
from memsvc.capture.statements import tells_of_fix, tells_of_problem
from memsvc.mcp.fitting import Match
from memsvc.mcp.format import line
from memsvc.text.analyzer import STOP_WORDS
from memsvc.v1.memory_pb2 import Memory

TAG = "error:"
MOST_LINES = 2  # error lines taken from one output; the cause is usually first or second
LONGEST_LINE = 300
ENDS = 20_000  # characters that are read at each end of an output
FEWEST_WORDS = 2  # distinctive words that a line needs in order to identify an error
# The minimum relevance of, in order: a memory with the error's tag or its exact message; an answer
# that explains a similar problem; a turn that describes the problem in other words.
SAME_ERROR, LIKELY_FIX, SAME_PROBLEM = 0.3, 0.5, 0.8
MAY_BE_FIX = 0.35  # the least probability that an answer with the error's tag is a fix
FOLLOWING = 12  # how many memories after a problem are read to find its answer

_REPORTS_ERROR = re.compile(
    r"err(?:or|no)?\b|exception|fail|fatal|panic|denied|refused|invalid|unable|can(?:not|'t)"
    r"|could(?: not|n't)|not (?:found|defined|allowed)|no such|timed out|\bkilled\b",
    re.I,
)
_DIAGNOSTIC = re.compile(
    r"(?:error|exception|fatal|panic)(?:\[\w+\]| \[?[A-Z_]+\d*\]?)?: "  # as in `error[E0432]: `
    r"|^\s*(?:(?-i:E) {3}|● (?!Console)|(?-i:e): )"  # the marks of pytest, Jest and Kotlin
    r"|^\s*\S+\.\w+(?::\d+)+: (?!in )",  # as in `main.c:12:5: `
    re.I,
)
_WARNING = re.compile(r"warn(?:ing)?\b|\bnote:", re.I)
# A line of a stack trace or of quoted source, such as `File "a.py", line 3`, or an exit code.
_FRAME = re.compile(r'\s*(?:at \S.*[:(]|File ".*", line \d|\d+\s*\||Exit code\b)')
# What differs between two runs: a path, a number, a hash.
_VARYING = re.compile(r"\S*[/\\]\S*|\S+\.\w+:\d\S*|\b[\da-f]*\d[\da-f]*(?:m?s)?\b")
_BETWEEN_MESSAGES = re.compile(r'[:.;] |["{}()]')
_WORD = re.compile(r"[^\W\d_]\w+")
_OF_ALL_ERRORS = STOP_WORDS.union(
    ("error", "errors", "err", "fail", "failed", "failing", "failure", "failures", "fatal"),
    ("assert", "assertion", "assertionerror"),
    ("test", "tests", "passed", "skipped", "total", "files", "suites", "warning", "warnings"),
    ("exit", "exited", "code", "status", "command", "build", "npm", "make", "found", "elifecycle"),
)


def error_lines(output: str) -> list[str]:
    """Return up to `MOST_LINES` lines of a tool's output that say specifically what went wrong.

    It prefers diagnostics such as `error: ...`, then lines with words such as "failed", then the
    last line.
    """
    ends = output if len(output) <= 2 * ENDS else f"{output[:ENDS]}\n{output[-ENDS:]}"
    lines = [each[:LONGEST_LINE] for each in click.unstyle(ends).splitlines() if each.strip()]
    # Gradle gives the cause below the error, after a `>`.
    causes = {b for a, b in pairwise(lines) if b.startswith("> ") and _REPORTS_ERROR.search(a)}
    diagnostics = [each for each in lines if each in causes or _DIAGNOSTIC.search(each)]
    # Skip indented lines, which mostly quote the source code.
    reports = [each for each in lines if _REPORTS_ERROR.search(each) and not each[0].isspace()]
    last = _telling(lines[-2:])[-1:]  # try two, as a remark or a count may come last
    return (_telling(diagnostics) or _telling(reports) or last)[:MOST_LINES]


def _telling(lines: Iterable[str]) -> list[str]:
    """Return the lines with enough distinctive words, without duplicates, frames and warnings."""
    messages = (each for each in lines if not (_FRAME.match(each) or _WARNING.search(each)))
    by_words = {_words(each): each.strip() for each in messages}
    return [line for words, line in by_words.items() if len(words) >= FEWEST_WORDS]


def tags_for(errors: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(TAG + digest(" ".join(_words(each))) for each in errors))


def for_errors(context: Context, errors: list[str], query: str) -> list[Match]:
    """Return the notes or earlier answer that fixed these tool errors. `query` is their safe
    text."""
    found = context.recall(query)
    notes = [each for each in found if not each.memory.captured and _has(each.memory, errors)]
    return notes or _fix(context, errors, found)


def for_problem(context: Context, prompt: str, found: Sequence[Match]) -> list[Match]:
    """Return the earlier fix for a problem that a prompt describes. `found` is the prompt's
    recall."""
    errors = error_lines(prompt)
    if "\n" not in prompt:  # a one-line prompt has no pasted output
        errors = list(filter(_REPORTS_ERROR.search, errors))
    is_problem = tells_of_problem(prompt) or any(map(_REPORTS_ERROR.search, errors))
    return _fix(context, errors, found, is_problem=is_problem)


def _fix(
    context: Context, errors: list[str], found: Sequence[Match], *, is_problem: bool = True
) -> list[Match]:
    """Find the answer that fixed a problem.

    It tries, in order: an answer tagged with the error, the answer to a user's turn about the same
    problem, and a recalled answer that explains a fix.
    """
    if errors and (answer := _tagged(context, errors, found)):
        return _given(context, answer)
    talk = [each.memory for each in found if each.memory.captured]
    for turn in (each for each in talk if each.source not in ASSISTANTS):
        is_alike = is_problem and turn.relevance >= SAME_PROBLEM and tells_of_problem(turn.text)
        if (is_alike or _has(turn, errors)) and (answer := _answer_to(context, turn)):
            return _given(context, answer)
    for turn in (each for each in talk if each.source in ASSISTANTS):
        is_alike = turn.relevance >= (LIKELY_FIX if is_problem else SAME_PROBLEM)
        if (is_alike or _has(turn, errors)) and tells_of_fix(turn.text):
            return _given(context, [turn])
    return []


def _tagged(context: Context, errors: list[str], found: Sequence[Match]) -> list[Memory]:
    """Return the memories of the latest answer tagged with these errors that is relevant or a
    fix."""
    near = {each.memory.id for each in found if each.memory.relevance >= SAME_ERROR}
    tagged = context.listed(all_tags=tags_for(errors), latest_first=True)
    mending = (each for each in tagged if each.id in near or tells_of_fix(each.text, MAY_BE_FIX))
    if not (last := next(mending, None)):
        return []
    return sorted((m for m in tagged if m.occurred_at == last.occurred_at), key=lambda m: m.id)


def _answer_to(context: Context, problem: Memory) -> list[Memory]:
    """Return the memories of the assistant's answer to the turn `problem`.

    If the user rejected that answer, return the parts of it and of the next answer that describe a
    fix.
    """
    if not (whole := context.get(problem.id)):
        return []
    said = max(whole.sightings, key=lambda each: each.occurred_at.ToNanoseconds())
    later = context.listed(session_id=said.session_id, after=said.occurred_at, page_size=FOLLOWING)
    turns = (each for each in later if each.id > problem.id and not each.turn_ids)
    runs = groupby(turns, lambda each: each.source in ASSISTANTS)
    first, second, *_ = [list(run) for is_answer, run in runs if is_answer] + [[], []]
    if not any(each.rejected_by for each in first):
        return first
    return [each for each in first + second if tells_of_fix(each.text)]


def _given(context: Context, answer: Sequence[Memory]) -> list[Match]:
    """Return an answer's memories in their original text, preceded by the user's corrections.

    If some of its parts describe a fix, only those are returned.
    """
    pieces = [each for each in answer if not each.turn_ids] or list(answer)
    pieces = [whole for each in pieces if (whole := context.get(each.id))]
    pieces = [each for each in pieces if tells_of_fix(each.text)] or pieces
    corrections = map(context.get, dict.fromkeys(filter(None, (p.rejected_by for p in pieces))))
    return [Match(each, line(each)) for each in (*corrections, *pieces) if each]


def _has(memory: Memory, errors: Sequence[str]) -> bool:
    """True if a recalled memory is relevant and contains an error's message, such as "conn
    busy"."""
    if memory.relevance < SAME_ERROR:
        return False
    held = " ".join(["", *_words(memory.text), ""])
    messages = (_words(part) for error in errors for part in _BETWEEN_MESSAGES.split(error))
    return any(len(words) >= FEWEST_WORDS and f" {' '.join(words)} " in held for words in messages)


def _words(text: str) -> tuple[str, ...]:
    """Return a text's distinctive words: no paths, numbers, stop words or words like "error"."""
    words = _WORD.findall(_VARYING.sub(" ", text.lower()))
    return tuple(word for word in words if word not in _OF_ALL_ERRORS)
