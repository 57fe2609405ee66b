"""Finds the fix of an error that was met before: the answer that followed it.

An error that the user pasted is in a turn, and is found by a recall. A tool's output is never
stored, so the answer that dealt with its error gets a tag with a hash of the error's line.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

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
MOST_LINES = 4  # of an output: the first two that report an error, and the last two
LONGEST_LINE = 300
ENDS = 20_000  # characters that are read at each end of an output
FEWEST_WORDS = 2  # of a line that tells one error from another, beside those that all errors have
# The least relevance of a memory that has the error's very message, of an answer that explains a
# problem like it, and of a turn that tells of it in other words.
SAME_ERROR, LIKELY_FIX, SAME_PROBLEM = 0.3, 0.5, 0.8
MAY_BE_FIX = 0.05  # a probability: only the very same error brings a tagged answer back
FOLLOWING = 12  # memories that are read after a problem, to find its answer

_REPORTS_ERROR = re.compile(
    r"err(?:or|no)?\b|exception|fail|fatal|panic|denied|refused|invalid|unable|can(?:not|'t)"
    r"|could(?: not|n't)|not (?:found|defined|allowed)|no such|timed out|\bkilled\b",
    re.I,
)
_FRAME = re.compile(r'\s*(?:at \S.*[:(]|File ".*", line \d|\d+\s*\||Exit code\b)')
# What differs between two runs: a path, a number, a hash.
_VARYING = re.compile(r"\S*[/\\]\S*|\S+\.\w+:\d\S*|\b[\da-f]*\d[\da-f]*(?:m?s)?\b")
_BETWEEN_MESSAGES = re.compile(r'[:.;] |["{}()]')
_WORD = re.compile(r"[^\W\d_]\w+")
_OF_ALL_ERRORS = STOP_WORDS.union(
    ("error", "errors", "err", "fail", "failed", "failing", "failure", "failures", "fatal"),
    ("test", "tests", "passed", "skipped", "total", "files", "suites", "warning", "warnings"),
    ("exit", "exited", "code", "status", "command", "build", "npm", "make", "found", "elifecycle"),
)


def error_lines(output: str) -> list[str]:
    """The lines that say what went wrong, if they say more than that something did."""
    ends = output if len(output) <= 2 * ENDS else f"{output[:ENDS]}\n{output[-ENDS:]}"
    lines = [each.strip()[:LONGEST_LINE] for each in click.unstyle(ends).splitlines()]
    telling = {_words(each): each for each in lines if not _FRAME.match(each)}
    lines = [line for words, line in telling.items() if len(words) >= FEWEST_WORDS]
    found = list(filter(_REPORTS_ERROR.search, lines)) or lines[-1:]
    return list(dict.fromkeys([*found[: MOST_LINES // 2], *found[-MOST_LINES // 2 :]]))


def tags_for(answer: str, errors: Iterable[str]) -> list[str]:
    """A tag for each of the errors that the answer speaks of, or for all if it gives a remedy."""
    said, is_fix = set(_words(answer)), tells_of_fix(answer, MAY_BE_FIX)
    met = (each for each in errors if is_fix or len(said.intersection(_words(each))) > 1)
    return list(dict.fromkeys(map(_tag, met)))


def for_errors(context: Context, errors: list[str], query: str) -> list[Match]:
    """What mended these errors of a tool before. `query` has them as they may be sent."""
    found = context.recall(query)
    notes = [each for each in found if not each.memory.captured and _has(each.memory, errors)]
    return notes or _fix(context, errors, found)


def for_problem(context: Context, prompt: str, found: Sequence[Match]) -> list[Match]:
    """What mended the problem that a prompt tells of. `found` is what the prompt recalled."""
    errors = error_lines(prompt)
    if "\n" not in prompt:  # so nothing was pasted after the user's words
        errors = list(filter(_REPORTS_ERROR.search, errors))
    is_problem = tells_of_problem(prompt) or any(map(_REPORTS_ERROR.search, errors))
    return _fix(context, errors, found, is_problem=is_problem)


def _fix(
    context: Context, errors: list[str], found: Sequence[Match], *, is_problem: bool = True
) -> list[Match]:
    """By the error's tag, else by a turn that told of it, else by an answer that explains it."""
    tagged = context.listed(tags=map(_tag, errors), latest_first=True) if errors else []
    latest = [each for each in tagged if each.occurred_at == tagged[0].occurred_at]
    if latest:
        return _given(context, sorted(latest, key=lambda each: each.id))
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


def _answer_to(context: Context, problem: Memory) -> list[Memory]:
    """The pieces of the answer after it. One that was rejected counts only if it has a remedy."""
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
    """An answer in its original words, after its corrections. Of a long one, only the remedy."""
    pieces = [each for each in answer if not each.turn_ids] or list(answer)
    pieces = [whole for each in pieces if (whole := context.get(each.id))]
    pieces = [each for each in pieces if tells_of_fix(each.text)] or pieces
    corrections = map(context.get, dict.fromkeys(filter(None, (p.rejected_by for p in pieces))))
    return [Match(each, line(each)) for each in (*corrections, *pieces) if each]


def _has(memory: Memory, errors: Sequence[str]) -> bool:
    """Whether a recalled memory has one of the errors' messages, such as "conn busy"."""
    if memory.relevance < SAME_ERROR:
        return False
    held = " ".join(["", *_words(memory.text), ""])
    messages = (_words(part) for error in errors for part in _BETWEEN_MESSAGES.split(error))
    return any(len(words) >= FEWEST_WORDS and f" {' '.join(words)} " in held for words in messages)


def _tag(error: str) -> str:
    return TAG + digest(" ".join(_words(error)))


def _words(text: str) -> tuple[str, ...]:
    """The words that tell an error from others."""
    words = _WORD.findall(_VARYING.sub(" ", text.lower()))
    return tuple(word for word in words if word not in _OF_ALL_ERRORS)
