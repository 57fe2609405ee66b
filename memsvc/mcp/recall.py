"""`memory_recall`: one answer from several namespaces, all of it within the budget."""

import copy
import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from memsvc.errors import PermissionDenied
from memsvc.mcp.connection import Connection, filled
from memsvc.mcp.fitting import (
    FRAME_TOKENS,
    Match,
    budget_of,
    fitting,
    joined,
    notes_on_filters,
    with_notes,
)
from memsvc.mcp.format import label, line
from memsvc.ranking.relevance import CLEAR, FLOOR
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import RecallRequest

FEWEST = 8  # memories in an answer that has no clear match
TRIES = 3  # to have the best memory cut so that it fits with its real frame
NOTE_TOKENS = 60  # kept free for the notes, in a budget that can spare them
NOTES_FROM = 500

# The first of each that fits is said.
NOTHING_FOUND = (
    "nothing found. Try other words, fewer filters or no min_relevance.",
    "nothing found",
    "none",
)
NOTHING_FITS = (
    "Memories matched, but did not fit. Raise max_tokens.",
    "matches did not fit",
    "did not fit",
)
NO_CLEAR_MATCH = "No clear match: these weak ones may be about something else."
SETTLE = (
    "To settle a conflict, call memory_update on the right memory, with the other in supersedes "
    "or both_true."
)


@dataclass
class Found:
    """What one namespace gave."""

    matches: list[Match] = field(default_factory=list)
    did_not_fit: int = 0
    too_weak: int = 0


def recall(connection: Connection, arguments: dict[str, Any]) -> str:
    given = filled(arguments)
    shows_weak = "min_relevance" not in given
    defaults = {"min_relevance": FLOOR, "min_results": FEWEST} if shows_weak else {}
    request = connection.request("Recall", defaults | given)
    budget = budget_of(request)
    room = request.max_tokens = budget - (NOTE_TOKENS if budget >= NOTES_FROM else 0)

    found, notes = [search(connection, request)], []
    for namespace in connection.others:
        try:
            found.append(search(connection, request, namespace))
        except PermissionDenied:
            notes.append(f"Not searched: this API key may not read {label(namespace)}.")

    every = merged(found)
    kept = _with_few_weak(every) if shows_weak else every
    matches = kept[: request.max_results or None]
    shown = fitting(matches, room)
    left_out = len(matches) - len(shown) + sum(each.did_not_fit for each in found)
    if not shown:
        wordings = NOTHING_FITS if left_out else NOTHING_FOUND
        text = next((each for each in wordings if estimate(each) <= budget), "")
        return with_notes(text, notes + notes_on_filters(request), budget)
    if shows_weak and all(each.memory.relevance < CLEAR for each in shown):
        weaker = len(every) - len(kept) + sum(each.too_weak for each in found)
        notes.append(NO_CLEAR_MATCH + f" Left out: {weaker} weaker ones." * bool(weaker))
    if any(each.memory.conflicts_with for each in shown):
        notes.append(SETTLE)
    if left_out and len(shown) != request.max_results:
        notes.append(f"{left_out} more did not fit max_tokens.")
    return with_notes(joined(shown), notes, budget)


def _with_few_weak(matches: list[Match]) -> list[Match]:
    """Those under the floor only make up a short answer that has no clear match."""
    passing = [each for each in matches if each.memory.relevance >= FLOOR]
    if any(each.memory.relevance >= CLEAR for each in passing):
        return passing
    return [each for at, each in enumerate(matches) if at < FEWEST or each in passing]


def search(connection: Connection, request: RecallRequest, other: str = "") -> Found:
    request = copy.copy(request)
    request.namespace = other or request.namespace
    request.overhead_per_memory = FRAME_TOKENS
    for _ in range(TRIES):
        found = Found()
        for reply in connection.send("Recall", request):
            for memory in reply.memories:
                is_weak = bool(request.min_results) and memory.relevance < CLEAR
                found.matches.append(Match(memory, line(memory, other, is_weak=is_weak)))
            found.did_not_fit = reply.stats.did_not_fit
            found.too_weak = reply.stats.below_min_relevance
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


def merged(found: Sequence[Found]) -> list[Match]:
    """Relevance compares across namespaces, and each keeps its own order."""
    streams = (each.matches for each in found)
    return list(heapq.merge(*streams, key=lambda match: -match.memory.relevance))
