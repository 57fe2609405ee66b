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

FEWEST = 8  # weak matches fill an answer up to this many, if none is clear
TRIES = 3  # attempts to have the best memory cut so that its whole line fits
NOTE_TOKENS = 60  # reserved for notes, in budgets from NOTES_FROM
NOTES_FROM = 500

# Alternative messages, longest first. The first that fits the budget is used.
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

    # Fit the lines in rank order, and only then sort them by time.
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
        notes.append(NO_CLEAR_MATCH + (f" Left out: {weaker} weaker ones." if weaker else ""))
    if any(each.memory.conflicts_with for each in shown):
        notes.append(SETTLE)
    if left_out and len(shown) != request.max_results:
        notes.append(f"{left_out} more did not fit max_tokens.")
    if oldest_first:
        shown.sort(key=lambda each: (each.memory.occurred_at.ToNanoseconds(), each.memory.id))
        shown = fitting(shown, room)  # reordering may add a token
    return with_notes(joined(shown), notes, budget)


def _with_few_weak(matches: list[Match]) -> list[Match]:
    """Drop matches below `FLOOR`, but keep the first `FEWEST` if no match is clear."""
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
        # The overhead grows with the text's line count, so scale it to the size that will fit.
        share = (cost - best.memory.tokens) / cost
        request.overhead_per_memory = max(
            round(share * request.max_tokens), request.overhead_per_memory + FRAME_TOKENS // 2
        )
    return found
