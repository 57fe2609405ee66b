"""`memory_brief`: one briefing from several namespaces, all of it within the budget."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

from memsvc.errors import PermissionDenied
from memsvc.mcp.connection import Connection, filled
from memsvc.mcp.fitting import (
    Match,
    budget_of,
    joined,
    lines_of,
    notes_on_filters,
    with_notes,
)
from memsvc.mcp.format import label, line
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import BriefRequest, Memory

OTHERS_SHARE = 1 / 3  # of the budget, unless the home namespace leaves more
COUNT_TOKENS = 10  # kept free to say how many were left out, in a budget that can spare them
COUNT_FROM = 150
NOTHING = "no memories to brief on"
NOTHING_FITS = "did not fit; raise max_tokens"

Line = Callable[[Memory, str], str]  # from a memory, and its namespace if that is not the home one


class Briefing(NamedTuple):
    matches: list[Match]
    left_out: int
    unread: list[str]  # the namespaces that the API key may not read


def brief(connection: Connection, arguments: dict[str, Any]) -> str:
    request = connection.request("Brief", filled(arguments))
    budget = budget_of(request)
    room = budget - COUNT_TOKENS if budget >= COUNT_FROM else budget
    matches, left_out, unread = briefing(connection, request, room)
    notes = [f"Not read: this API key may not read {label(name)}." for name in unread]
    if left_out:
        notes.insert(0, f"{left_out} more did not fit." if matches else NOTHING_FITS)
    if not matches:
        notes = (notes or [NOTHING]) + notes_on_filters(request)
    return with_notes(joined(matches), notes, budget)


def briefing(
    connection: Connection, request: BriefRequest, budget: int, line: Line = line
) -> Briefing:
    """By section. Within one the other namespaces come first, since they change less."""
    left_out: dict[str, int] = {}
    unread: set[str] = set()

    def of(names: list[str], room: int, most: int) -> list[Match]:
        found: list[Match] = []
        for left, name in zip(range(len(names), 0, -1), names, strict=True):
            try:
                share = (room - _cost(found)) // left, -((len(found) - most) // left)
                lines, left_out[name] = _of_namespace(connection, request, name, line, *share)
                found += lines
            except PermissionDenied:
                if not name:
                    raise
                unread.add(name)
        return found

    most = request.max_results or budget
    others = of(connection.others, int(OTHERS_SHARE * budget), int(OTHERS_SHARE * most))
    home = of([""], budget - _cost(others), most - len(others))
    matches = of(connection.others, budget - _cost(home), most - len(home)) + home
    matches.sort(key=lambda each: each.memory.section)
    chosen = len(matches)
    while estimate(joined(matches)) > budget:  # counts do not add across joins
        matches.remove(max(matches, key=lambda each: (each.memory.section, not each.memory.pinned)))
    return Briefing(matches, sum(left_out.values()) + chosen - len(matches), sorted(unread))


def _of_namespace(
    connection: Connection, request: BriefRequest, other: str, line: Line, room: int, most: int
) -> tuple[list[Match], int]:
    """The lines, and how many memories were left out."""
    request = copy.copy(request)
    request.namespace, request.max_results = other or request.namespace, most
    request.max_tokens, request.overhead_per_memory = room, estimate(line(Memory(), other))
    while room > 0 and most:  # the overhead grows each time, until the lines fit or there are none
        replies = list(connection.send("Brief", request))
        found = [Match(each, line(each, other)) for reply in replies for each in reply.memories]
        if _cost(found) <= room:
            return found, replies[-1].stats.did_not_fit
        # By the frames and not by the excess, which is small when the service left room unused.
        frames = _cost(found) - sum(each.memory.tokens for each in found)
        request.overhead_per_memory = min(frames // len(found) + 1, room)
    return [], 0


def _cost(matches: list[Match]) -> int:
    return sum(estimate(each) + 1 for each in lines_of(matches))
