"""An exact knapsack, against which the packing of a recall is checked."""

import numpy as np


def knapsack(items: list[tuple[float, int]], room: int) -> float:
    """The highest value that fits."""
    best = np.zeros(max(room, 0) + 1)
    for value, cost in items:
        if cost <= room:
            best[cost:] = np.maximum(best[cost:], best[:-cost] + value)
    return float(best[-1])
