"""Chooses what to send: a knapsack, in which tokens are the weight and the score is the value."""

import math

import numpy as np
from numpy.typing import NDArray

FULL = 0.98  # a choice that uses this share of the token budget counts as full
NEAR_BEST = 0.99  # a choice with this share of the best value is good enough, if it is full
CELLS = 2048  # the width of the knapsack table; a larger budget is counted in bundles of tokens
MOST_SEARCHED = 2000  # with more items than this, each is small and a greedy choice is enough

SURPLUS = 1.25  # the shortlist holds this many times what can be sent
FEWEST = 48  # the least length of a shortlist, as a small budget needs a wide choice too
SPARE = 8  # it also gets this many of the next best and of the smallest items, to fill gaps

SHORTEST_SNIPPET = 32  # tokens: a sentence or two
LIKELIEST, LIKELY_SHARE = 3, 0.2  # each of the best 3 texts may use at least 20% of the budget
WORTH_CUTTING = 2.2  # a text is cut only if it is over this many times as long as its snippet


def snippet_sizes(
    scores: NDArray[np.floating], tokens: NDArray[np.int64], room: int
) -> NDArray[np.int64]:
    """Return the number of tokens to cut each text to, or 0 for a text that stays whole.

    The texts must be sorted best first. Each gets a share of the budget (`room`) equal to its
    chance of holding the answer. So a clear answer comes whole, and a question that many texts bear
    on gets a little of each.
    """
    chances = np.exp(scores - scores.max())
    sizes = np.maximum(room * chances / chances.sum(), SHORTEST_SNIPPET)
    sizes[:LIKELIEST] = sizes[:LIKELIEST].clip(LIKELY_SHARE * room)
    return np.where(tokens > WORTH_CUTTING * sizes, sizes, 0).astype(np.int64)


def shortlist(costs: NDArray[np.int64], room: int, most: int, reach: int) -> NDArray[np.intp]:
    """Return the indexes of the items whose records are worth reading, given estimated costs.

    The items must be sorted best first. `room` is the token budget, and `most` the limit on
    results. A higher `reach` makes the list that many times as long.
    """
    possible = costs <= 2 * room  # another tokenizer may count fewer
    possible[:SPARE] = True  # these may be cut to fit
    indexes = possible.nonzero()[0]
    fits = costs[indexes] <= room
    by_room = int((costs[indexes] * fits).cumsum().searchsorted(SURPLUS * reach * room))
    by_count = int(fits.cumsum().searchsorted(SURPLUS * reach * most))
    end = min(max(by_room, FEWEST), by_count) + SPARE
    rest = indexes[end:]
    return np.concatenate([indexes[:end], rest[np.argsort(costs[rest], kind="stable")[:SPARE]]])


def pack(values: NDArray[np.float64], costs: NDArray[np.int64], room: int, most: int) -> list[int]:
    """Choose at most `most` items whose costs fit in `room`, for a high total value.

    The items must be sorted best first. Returns their indexes in ascending order.
    """
    fitting = (costs <= room).nonzero()[0]
    if costs[fitting[:most]].sum() <= room:
        return list(fitting[:most].tolist())
    by_density = fitting[np.argsort(-values[fitting] / costs[fitting], kind="stable")]
    chosen = _greedy(by_density, costs, room)
    is_full = costs[chosen].sum() >= FULL * room
    # The fractional knapsack gives an upper bound on the value of any choice.
    bound = np.interp(room, costs[by_density].cumsum(), values[by_density].cumsum())
    if len(fitting) <= MOST_SEARCHED and not (
        is_full and values[chosen].sum() >= NEAR_BEST * bound
    ):
        exact = fitting[_search(values[fitting], costs[fitting], room)]
        rest = np.setdiff1d(fitting, exact)
        searched = _greedy(np.concatenate([exact, rest]), costs, room)
        if values[searched].sum() >= NEAR_BEST * values[chosen].sum():
            chosen = searched
    return sorted(chosen) if len(chosen) <= most else _greedy(fitting, costs, room)[:most]


def _greedy(order: NDArray[np.intp], costs: NDArray[np.int64], room: int) -> list[int]:
    """Go through the items in this order, and take each one that still fits."""
    chosen = []
    for index, cost in zip(order.tolist(), costs[order].tolist(), strict=True):
        if cost <= room:
            room -= cost
            chosen.append(index)
    return chosen


def _search(values: NDArray[np.float64], costs: NDArray[np.int64], room: int) -> list[int]:
    """Solve the 0/1 knapsack by dynamic programming, and return the chosen indexes.

    A choice that fills the room is preferred if it is nearly as valuable as the best.
    """
    bundle = math.ceil(room / CELLS)
    cells = room // bundle
    sizes = np.minimum(np.ceil(costs / bundle).astype(np.int64), cells).tolist()
    best = np.full(cells + 1, -np.inf)  # [n]: the highest value that uses exactly n cells
    best[0] = 0
    taken = np.zeros((len(sizes), cells + 1), np.bool_)
    for row, value, size in zip(taken, values.tolist(), sizes, strict=True):
        with_item = best[:-size] + value
        np.greater(with_item, best[size:], out=row[size:])
        np.maximum(best[size:], with_item, out=best[size:])

    full = int(np.ceil(FULL * cells))
    used = full + int(best[full:].argmax())
    if best[used] < NEAR_BEST * best.max():
        used = int(best.argmax())
    chosen = []
    for index in reversed(range(len(sizes))):
        if taken[index, used]:
            chosen.append(index)
            used -= sizes[index]
    return chosen
