"""`memory_brief`: one briefing from several namespaces, all of it within the budget."""

import copy
from typing import Any

from memsvc.errors import PermissionDenied
from memsvc.mcp.connection import Connection, filled
from memsvc.mcp.fitting import (
    FRAME_TOKENS,
    Match,
    budget_of,
    joined,
    notes_on_filters,
    with_notes,
)
from memsvc.mcp.format import label, line
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import BriefRequest

OTHERS_SHARE = 1 / 3  # of the budget, unless the home namespace leaves more
NOTHING = "no memories to brief on"
NOTHING_FITS = "did not fit; raise max_tokens"


def brief(connection: Connection, arguments: dict[str, Any]) -> str:
    request = connection.request("Brief", filled(arguments))
    budget = budget_of(request)
    matches, notes = briefing(connection, request, budget)
    return with_notes(
        joined(matches),
        notes if matches else (notes or [NOTHING]) + notes_on_filters(request),
        budget,
    )


def briefing(
    connection: Connection, request: BriefRequest, budget: int
) -> tuple[list[Match], list[str]]:
    """The lines, and notes. The other namespaces come first, since they change less."""
    notes: dict[str, None] = {}

    def of(names: list[str], room: int, most: int) -> list[Match]:
        found: list[Match] = []
        for left, name in zip(range(len(names), 0, -1), names, strict=True):
            try:
                share = (room - _cost(found)) // left, -((len(found) - most) // left)
                found += _of_namespace(connection, request, name, *share, notes)
            except PermissionDenied:
                if not name:
                    raise
                notes[f"Not read: this API key may not read {label(name)}."] = None
        return found

    most = request.max_results or budget
    others = of(connection.others, int(OTHERS_SHARE * budget), int(OTHERS_SHARE * most))
    home = of([""], budget - _cost(others), most - len(others))
    matches = of(connection.others, budget - _cost(home), most - len(home)) + home
    while estimate(joined(matches)) > budget:  # counts do not add across joins
        matches.remove(min(matches, key=lambda each: (each.memory.pinned, bool(each.memory.key))))
    return matches, [note for note in notes if note != NOTHING_FITS or not matches]


def _of_namespace(
    connection: Connection,
    request: BriefRequest,
    other: str,
    room: int,
    most: int,
    notes: dict[str, None],
) -> list[Match]:
    request = copy.copy(request)
    request.namespace, request.max_results = other or request.namespace, most
    request.max_tokens, request.overhead_per_memory = room, FRAME_TOKENS
    while room > 0 and most:  # the overhead grows each time, until the lines fit or there are none
        replies = list(connection.send("Brief", request))
        found = [Match(each, line(each, other)) for reply in replies for each in reply.memories]
        if replies[-1].stats.did_not_fit:
            notes[NOTHING_FITS] = None
        if _cost(found) <= room:
            return found
        # By the frames and not by the excess, which is small when the service left room unused.
        frames = _cost(found) - sum(each.memory.tokens for each in found)
        request.overhead_per_memory = min(frames // len(found) + 1, room)
    return []


def _cost(matches: list[Match]) -> int:
    return sum(estimate(each.line) + 1 for each in matches)
