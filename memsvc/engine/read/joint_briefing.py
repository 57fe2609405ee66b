"""One briefing of one or more namespaces, each of which has a share of the budget."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memsvc.api.context import CallContext
from memsvc.engine.read.briefing import Briefing, Line
from memsvc.engine.read.params import Budget
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.search import Scope

HOME_SHARE = 2 / 3


class Part(NamedTuple):
    """What one namespace adds to a briefing."""

    namespace: str
    budget: Budget
    briefing: Briefing
    lines: list[Line]


def parts_of(
    views: Sequence[ReadView], home: ReadView, scope: Scope, budget: Budget, call: CallContext
) -> list[Part]:
    """Build a briefing for each namespace, within one shared budget.

    In a first pass each namespace gets a share of the budget. In a second, each may also use what
    the others left. The part of `home`, the request's own namespace, is returned last.
    """
    parts: dict[ReadView, Part] = {}

    def take(view: ReadView, share: float) -> None:
        others = [line for each, part in parts.items() if each is not view for line in part.lines]
        tokens = int(share * (budget.tokens - cost_of(others, budget)))
        own = replace(budget, tokens=tokens, most=math.ceil(share * (budget.most - len(others))))
        if view in parts and parts[view].budget == own:
            return
        briefing = Briefing(view, scope, own, call, [line.record for line in others])
        parts[view] = Part(view.namespace, own, briefing, briefing.lines())

    for place, view in enumerate(views):
        waiting = len(views) - place
        take(view, HOME_SHARE if view is home and waiting > 1 else 1 / waiting)
    for view in views:
        take(view, 1)
    return sorted(parts.values(), key=lambda part: part.namespace == home.namespace)


def cost_of(lines: Sequence[Line], budget: Budget) -> int:
    return sum(line.tokens + budget.overhead for line in lines)
