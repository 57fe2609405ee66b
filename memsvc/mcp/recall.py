"""`memory_recall`: one answer from several namespaces, all of it within the budget."""

import copy
from typing import Any

from memsvc.mcp.connection import Connection, filled
from memsvc.mcp.fitting import (
    FRAME_TOKENS,
    Found,
    Match,
    budget_of,
    fitting,
    found_by,
    joined,
    notes_on_filters,
    with_notes,
)
from memsvc.mcp.format import label, line
from memsvc.ranking.relevance import CLEAR, FLOOR
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import Memory, RecallRequest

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


def recall(connection: Connection, arguments: dict[str, Any]) -> str:
    given = filled(arguments)
    shows_weak = "min_relevance" not in given
    defaults = {"min_relevance": FLOOR, "min_results": FEWEST} if shows_weak else {}
    request = connection.request("Recall", defaults | given)
    budget = budget_of(request)
    room = request.max_tokens = budget - (NOTE_TOKENS if budget >= NOTES_FROM else 0)

    # The lines are fitted by rank, so only then are they put in order of time.
    oldest_first, request.oldest_first = request.oldest_first, False
    every, stats = search(connection, request)
    notes = [
        f"Not searched: this API key may not read {label(n)}." for n in stats.denied_namespaces
    ]

    matches = _with_few_weak(every) if shows_weak else every
    shown = fitting(matches, room)
    left_out = len(matches) - len(shown) + stats.did_not_fit
    if not shown:
        wordings = NOTHING_FITS if left_out else NOTHING_FOUND
        text = next((each for each in wordings if estimate(each) <= budget), "")
        return with_notes(text, notes + notes_on_filters(request), budget)
    if shows_weak and all(each.memory.relevance < CLEAR for each in shown):
        weaker = len(every) - len(matches) + stats.below_min_relevance
        notes.append(NO_CLEAR_MATCH + f" Left out: {weaker} weaker ones." * bool(weaker))
    if any(each.memory.conflicts_with for each in shown):
        notes.append(SETTLE)
    if left_out and len(shown) != request.max_results:
        notes.append(f"{left_out} more did not fit max_tokens.")
    if oldest_first:
        shown.sort(key=lambda each: (each.memory.occurred_at.ToNanoseconds(), each.memory.id))
        shown = fitting(shown, room)  # another order may count a token more
    return with_notes(joined(shown), notes, budget)


def _with_few_weak(matches: list[Match]) -> list[Match]:
    """Those under the floor only make up a short answer that has no clear match."""
    passing = [each for each in matches if each.memory.relevance >= FLOOR]
    if any(each.memory.relevance >= CLEAR for each in passing):
        return passing
    return [each for at, each in enumerate(matches) if at < FEWEST or each in passing]


def search(connection: Connection, request: RecallRequest) -> Found:
    request = copy.copy(request)
    request.overhead_per_memory = FRAME_TOKENS

    def marked(memory: Memory, namespace: str) -> str:
        is_weak = bool(request.min_results) and memory.relevance < CLEAR
        return line(memory, namespace, is_weak=is_weak)

    for _ in range(TRIES):
        found = found_by(connection, "Recall", request, marked)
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
