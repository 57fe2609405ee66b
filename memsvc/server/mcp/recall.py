"""`memory_recall`: one answer from several namespaces, all of it within the budget."""

import copy
import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memsvc.api import limits
from memsvc.errors import InvalidArgument, PermissionDenied
from memsvc.recall.relevance import FLOOR
from memsvc.server.mcp.connection import Connection, filled
from memsvc.server.mcp.format import label, line
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import Memory, RecallRequest

FRAME_TOKENS = 20  # an id, a date and their brackets; lines with more marks are fitted afterwards
TRIES = 3  # to have the best memory cut so that it fits with its real frame
NOTE_TOKENS = 50  # kept free for the notes, in a budget that can spare them
NOTES_FROM = 10 * NOTE_TOKENS

# The first of each that fits is said.
NOTHING_FOUND = (
    "nothing found. Try other words or fewer filters; min_relevance 0 also shows weak matches.",
    "nothing found",
    "none",
)
NOTHING_FITS = (
    "Memories matched, but did not fit. Raise max_tokens.",
    "matches did not fit",
    "did not fit",
)
SETTLE = (
    "To settle a conflict, call memory_update on the right memory, with the other in supersedes "
    "or both_true."
)


class Match(NamedTuple):
    memory: Memory
    line: str


@dataclass
class Found:
    """What one namespace gave."""

    matches: list[Match] = field(default_factory=list)
    did_not_fit: int = 0


def recall(connection: Connection, arguments: dict[str, Any]) -> str:
    request = connection.request("Recall", {"min_relevance": FLOOR} | filled(arguments))
    budget = request.max_tokens or limits.DEFAULT_BUDGET
    if not 0 < budget <= limits.BUDGET:
        raise InvalidArgument(f"max_tokens: is {budget}; give a value from 1 to {limits.BUDGET:,}")
    room = request.max_tokens = budget - (NOTE_TOKENS if budget >= NOTES_FROM else 0)

    found, notes = [_search(connection, request)], []
    for namespace in connection.others:
        try:
            found.append(_search(connection, request, namespace))
        except PermissionDenied:
            notes.append(f"Not searched: this API key may not read {label(namespace)}.")

    matches = _merged(found)[: request.max_results or None]
    shown = _fitting(matches, room)
    left_out = len(matches) - len(shown) + sum(each.did_not_fit for each in found)
    if not shown:
        wordings = NOTHING_FITS if left_out else NOTHING_FOUND
        text = next((each for each in wordings if estimate(each) <= budget), "")
        return _with_notes(text, notes, budget)
    if any(each.memory.conflicts_with for each in shown):
        notes.append(SETTLE)
    if left_out and len(shown) != request.max_results:
        notes.append(f"{left_out} more did not fit max_tokens.")
    return _with_notes(_joined(shown), notes, budget)


def _search(connection: Connection, request: RecallRequest, other: str = "") -> Found:
    request = copy.copy(request)
    request.namespace = other or request.namespace
    request.overhead_per_memory = FRAME_TOKENS
    for _ in range(TRIES):
        found = Found()
        for reply in connection.send("Recall", request):
            found.matches += [Match(memory, line(memory, other)) for memory in reply.memories]
            found.did_not_fit = reply.stats.did_not_fit
        if not found.matches:
            break
        best = found.matches[0]
        cost = estimate(best.line)
        if cost <= request.max_tokens:
            break
        # A frame grows with the lines of its text, so a long one shrinks with the next cut.
        share = (cost - best.memory.tokens) / cost
        request.overhead_per_memory = max(
            round(share * request.max_tokens), request.overhead_per_memory + FRAME_TOKENS // 2
        )
    return found


def _merged(found: Sequence[Found]) -> list[Match]:
    """Relevance compares across namespaces, and each keeps its own order."""
    streams = (each.matches for each in found)
    return list(heapq.merge(*streams, key=lambda match: -match.memory.relevance))


def _fitting(matches: Iterable[Match], room: int) -> list[Match]:
    shown, left = [], room + 1  # the last line has no line break
    for match in matches:
        if (cost := estimate(match.line) + 1) <= left:
            shown.append(match)
            left -= cost
    while (total := estimate(_joined(shown))) > room:  # counts do not add across joins
        del shown[max(len(shown) * room // total, 1) :]
    return shown


def _joined(matches: Iterable[Match]) -> str:
    return "\n".join(match.line for match in matches)


def _with_notes(text: str, notes: Iterable[str], budget: int) -> str:
    for note in notes:
        if estimate(longer := f"{text}\n{note}") <= budget:
            text = longer
    return text
