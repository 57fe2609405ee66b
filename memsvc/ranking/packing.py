"""Chooses what to send: a knapsack, in which tokens are the weight and the score is the value."""

import numpy as np
from numpy.typing import NDArray

FULL = 0.98  # of the room
NEAR_BEST = 0.99  # of the best possible value; the rest may be given up to fill the room
CELLS = 2048  # in larger rooms the exact search counts tokens in bundles
MOST_SEARCHED = 2000  # among more items than this, each is small and greed is good enough

SURPLUS = 1.25  # the shortlist holds this many times what can be sent
FEWEST = 48  # but a small budget needs as wide a choice as a large one
SPARE = 8  # and so many more of the next best, and of the smallest, to close gaps with

SHORTEST_SNIPPET = 32  # tokens: a sentence or two
LIKELIEST, LIKELY_SHARE = 3, 0.2  # the first so many get at least this share of the room
WORTH_CUTTING = 2.2  # a text is cut if it is so many times as long as its snippet


def snippet_sizes(
    scores: NDArray[np.floating], tokens: NDArray[np.int64], room: int
) -> NDArray[np.int64]:
    """The tokens to which each text is best cut, or 0 if it is short enough. Best first.

    Its share of the room is its chance of holding the answer. So a clear answer comes whole, and
    a question that many texts bear on gets a little of each.
    """
    chances = np.exp(scores - scores.max())
    sizes = np.maximum(room * chances / chances.sum(), SHORTEST_SNIPPET)
    sizes[:LIKELIEST] = sizes[:LIKELIEST].clip(LIKELY_SHARE * room)
    return np.where(tokens > WORTH_CUTTING * sizes, sizes, 0).astype(np.int64)


def shortlist(costs: NDArray[np.int64], room: int, most: int, reach: int) -> NDArray[np.intp]:
    """The indexes of the items worth reading, judged by estimated costs. Items come best first."""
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
    """The indexes, ascending, of at most `most` items that fit. Items come best first."""
    fitting = (costs <= room).nonzero()[0]
    if costs[fitting[:most]].sum() <= room:
        return list(fitting[:most].tolist())
    by_density = fitting[np.argsort(-values[fitting] / costs[fitting], kind="stable")]
    chosen = _greedy(by_density, costs, room)
    is_full = costs[chosen].sum() >= FULL * room
    # Nothing beats the densest items with a fraction of the next one.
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
    chosen = []
    for index, cost in zip(order.tolist(), costs[order].tolist(), strict=True):
        if cost <= room:
            room -= cost
            chosen.append(index)
    return chosen


def _search(values: NDArray[np.float64], costs: NDArray[np.int64], room: int) -> list[int]:
    """The most valuable choice, or one nearly as valuable that fills the room."""
    bundle = -(-room // CELLS)
    cells = room // bundle
    sizes = np.minimum(-(-costs // bundle), cells).tolist()
    best = np.full(cells + 1, -np.inf)  # the highest value that takes exactly so many cells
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
