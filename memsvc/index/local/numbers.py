"""The numbers and dates in the metadata of the indexed memories, for range filters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsvc.index.search import Range

_ENTRY = np.dtype([("name", np.int64), ("value", np.float64), ("row", np.int32)])


class Numbers:
    """One entry for each value; most memories have none. Not thread-safe."""

    def __init__(self, entries: NDArray[Any] | None = None) -> None:
        self._entries = np.empty(0, _ENTRY) if entries is None else entries
        self._size = len(self._entries)

    @property
    def entries(self) -> NDArray[Any]:
        return self._entries[: self._size]

    def add(self, first_row: int, numbers: Sequence[Mapping[int, float]]) -> None:
        new = [(*pair, row) for row, each in enumerate(numbers, first_row) for pair in each.items()]
        size = self._size + len(new)
        if size > len(self._entries):
            self._entries = np.resize(self._entries, size + size // 4)
        self._entries[self._size : size] = new
        self._size = size

    def rows_in(self, wanted: Range) -> NDArray[np.int32]:
        names, values, rows = (self.entries[column] for column in ("name", "value", "row"))
        return np.asarray(
            rows[(names == wanted.name) & (values >= wanted.low) & (values <= wanted.high)]
        )
