"""Fits the lines of a tool's result into its token budget, labels and notes included."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from memsvc.api import limits
from memsvc.errors import InvalidArgument
from memsvc.mcp.connection import Connection
from memsvc.text.framing import SECTION_TITLES
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import BriefRequest, Memory, RecallRequest, RecallStats

FRAME_TOKENS = 20  # the usual cost of a line's `[id date]`; longer labels are fitted afterwards


class Match(NamedTuple):
    memory: Memory
    line: str


class Found(NamedTuple):
    matches: list[Match]
    stats: RecallStats


Line = Callable[[Memory, str], str]  # formats a memory, given its namespace ("" for the home)


def found_by(
    connection: Connection, rpc: str, request: RecallRequest | BriefRequest, line: Line
) -> Found:
    """Run a Recall or Brief over all readable namespaces, and format each memory with `line`."""
    request.also_read[:] = connection.others
    replies = list(connection.send(rpc, request))
    memories = (each for reply in replies for each in reply.memories)
    matches = [Match(each, line(each, connection.other(each.namespace))) for each in memories]
    return Found(matches, replies[-1].stats)


def budget_of(request: RecallRequest | BriefRequest) -> int:
    budget = request.max_tokens or limits.DEFAULT_BUDGET
    if not 0 < budget <= limits.BUDGET:
        raise InvalidArgument(f"max_tokens: is {budget}; give a value from 1 to {limits.BUDGET:,}")
    return budget


def notes_on_filters(request: RecallRequest | BriefRequest) -> list[str]:
    """Return a note to explain an empty result, if the request's time range is empty."""
    is_empty = (
        request.HasField("after") and request.HasField("before") and request.after == request.before
    )
    return [f"Note: {limits.EMPTY_PERIOD}."] if is_empty else []


def fitting(matches: Sequence[Match], room: int) -> list[Match]:
    """Return the matches whose lines, with their headings, take at most `room` tokens."""
    shown, left = [], room + 1  # the last line has no line break
    for match in matches:
        if (cost := estimate(match.line) + 1) <= left:
            shown.append(match)
            left -= cost
    while shown and (total := estimate(joined(shown))) > room:  # headings were not counted above
        del shown[len(shown) * room // total :]
    return shown if len(shown) == len(matches) else with_corrections(shown)


def with_corrections(matches: Sequence[Match]) -> list[Match]:
    """Drop each rejected turn whose correction is not among the matches."""
    ids = {each.memory.id for each in matches}
    return [m for m in matches if not m.memory.rejected_by or m.memory.rejected_by in ids]


def joined(matches: Iterable[Match]) -> str:
    return "\n".join(lines_of(matches))


def lines_of(matches: Iterable[Match]) -> Iterator[str]:
    """Yield the matches' lines, with a heading before each section of a briefing."""
    for section, run in groupby(matches, lambda match: match.memory.section):
        if section in SECTION_TITLES:
            yield f"{SECTION_TITLES[section]}:"
        yield from (match.line for match in run)


def with_notes(text: str, notes: Iterable[str], budget: int) -> str:
    for note in notes:
        if estimate(longer := f"{text}\n{note}" if text else note) <= budget:
            text = longer
    return text
