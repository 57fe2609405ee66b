"""`memory_brief`: one briefing from several namespaces, all of it within the budget."""

import copy
from typing import Any

from memsvc.mcp.connection import Connection, filled
from memsvc.mcp.fitting import (
    Found,
    Line,
    Match,
    budget_of,
    found_by,
    joined,
    lines_of,
    notes_on_filters,
    with_notes,
)
from memsvc.mcp.format import label, line
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import BriefRequest, Memory

COUNT_TOKENS = 10  # reserved for the note "N more did not fit", in budgets from COUNT_FROM
COUNT_FROM = 150
NOTHING = "no memories to brief on"
NOTHING_FITS = "did not fit; raise max_tokens"


def brief(connection: Connection, arguments: dict[str, Any]) -> str:
    request = connection.request("Brief", filled(arguments))
    budget = budget_of(request)
    room = budget - COUNT_TOKENS if budget >= COUNT_FROM else budget
    matches, stats = briefing(connection, request, room)
    notes = [f"Not read: this API key may not read {label(n)}." for n in stats.denied_namespaces]
    if left_out := stats.did_not_fit:
        notes.insert(0, f"{left_out} more did not fit." if matches else NOTHING_FITS)
    if not matches:
        notes = (notes or [NOTHING]) + notes_on_filters(request)
    return with_notes(joined(matches), notes, budget)


def briefing(
    connection: Connection, request: BriefRequest, budget: int, line: Line = line
) -> Found:
    """Fetch a briefing whose formatted lines fit the budget, retrying with a larger line
    overhead."""
    request = copy.copy(request)
    request.max_tokens, request.overhead_per_memory = budget, estimate(line(Memory(), ""))
    while True:
        matches, stats = found_by(connection, "Brief", request, line)
        if (cost := _cost(matches)) <= budget:
            return Found(matches, stats)
        # Set the overhead from the measured cost of the labels. Raising it by the excess alone
        # would converge slowly when the service left room unused.
        frames = cost - sum(each.memory.tokens for each in matches)
        request.overhead_per_memory = min(frames // len(matches) + 1, budget)


def _cost(matches: list[Match]) -> int:
    """Return the tokens of the matches: the larger of their lines' sum and their joined text's
    count."""
    return max(sum(estimate(each) + 1 for each in lines_of(matches)), estimate(joined(matches)))
