"""The attributes of the indexed memories, as NumPy columns.

Rows are only appended. A changed memory gets a new row, and its old one is marked absent.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsvc.api.records import NEVER
from memsvc.index.documents import IndexDocument
from memsvc.index.search import Range, Scope

FROM_DOCUMENT = {  # copied from `IndexDocument`; Postgres has these columns too
    **dict.fromkeys(("id", "session", "first", "last", "expires", "replaced"), np.int64),
    **dict.fromkeys(("length", "level", "tokens", "size", "folded"), np.int32),
    "usage": np.int8,
}
COLUMNS: dict[str, Any] = {
    **FROM_DOCUMENT,
    "stamp": np.int64,  # of the commit at which the record was last seen to change
    "present": np.bool_,
    "live_until": np.int64,  # `expires`, or `_GONE` if it is absent or replaced
    "slot": np.int32,  # of its first vector
    "windows": np.int32,
    "previous": np.int32,  # the row written before it in its session, or -1
    "next": np.int32,
}
_ENTRY = np.dtype([("name", np.int64), ("value", np.float64), ("row", np.int32)])
_GONE = -NEVER
_LOOKUP_BYTES = 110  # what an entry in `row_of` costs


class Columns:
    """A table with a row for each version of a memory.

    Not thread-safe.

    `row_of` maps a memory's id to its current row.
    """

    def __init__(self, columns: Mapping[str, NDArray[Any]] | None = None) -> None:
        self._columns = {
            name: columns[name] if columns else np.empty(0, kind) for name, kind in COLUMNS.items()
        }
        self._size = len(self._columns["id"])
        present = self["present"].nonzero()[0]
        self.row_of = dict(zip(self["id"][present].tolist(), present.tolist(), strict=True))
        self.total_length = int(self["length"][present].sum())
        ends = present[(self["next"][present] < 0) & (self["session"][present] != 0)]
        self._latest = dict(zip(self["session"][ends].tolist(), ends.tolist(), strict=True))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self._size]

    @property
    def nbytes(self) -> int:
        lookups = _LOOKUP_BYTES * (len(self.row_of) + len(self._latest))
        return lookups + sum(column.nbytes for column in self._columns.values())

    def add(
        self, documents: Sequence[IndexDocument], windows: Sequence[int], slot: int, stamp: int
    ) -> None:
        """Append a row for each document, and mark any earlier row of the same memory absent.

        `windows` has each document's number of vectors. All these vectors lie one after another in
        the index's `Vectors`, starting at position `slot`.
        """
        start = self._size
        self._grow(len(documents))
        new = {name: self[name][start:] for name in COLUMNS}
        for name in FROM_DOCUMENT:
            new[name][:] = [getattr(document, name) for document in documents]
        new["stamp"][:] = stamp
        new["present"][:] = True
        new["live_until"][:] = np.where(new["replaced"] == NEVER, new["expires"], _GONE)
        new["windows"][:] = windows
        new["slot"][:] = slot + new["windows"].cumsum() - new["windows"]
        new["previous"][:] = new["next"][:] = -1
        for row, document in enumerate(documents, start):
            if document.session:
                self._link(row, document)
            self.remove([document.id])
            self.row_of[document.id] = row
            self.total_length += document.length

    def remove(self, ids: Iterable[int]) -> None:
        columns = self._columns
        for memory_id in ids:
            if (row := self.row_of.pop(memory_id, None)) is None:
                continue
            columns["present"][row] = False
            columns["live_until"][row] = _GONE
            self.total_length -= int(columns["length"][row])
            if session := int(columns["session"][row]):
                self._join(session, int(columns["previous"][row]), int(columns["next"][row]))

    def touch(self, ids: Iterable[int], stamp: int) -> None:
        self["stamp"][[self.row_of[each] for each in ids if each in self.row_of]] = stamp

    def live(self, now: int) -> NDArray[np.bool_]:
        return self["live_until"] > now

    def within(self, scope: Scope) -> NDArray[np.bool_]:
        """Return a mask of the rows in the scope, ignoring the scope's facets and ranges."""
        if scope.history:
            mask = self["present"].copy()
        elif scope.as_of is None:
            mask = self.live(scope.now)
        else:
            mask = self["present"] & (self["expires"] > scope.now)
            mask &= (self["first"] <= scope.as_of) & (self["replaced"] > scope.as_of)
        if scope.after is not None:
            mask &= self["last"] >= scope.after
        if scope.before is not None:
            mask &= self["first"] < scope.before
        if scope.older_than is not None:
            mask &= self["last"] < scope.older_than
        if scope.level:
            mask &= self["level"] == scope.level
        if scope.only_ids:
            named = np.zeros_like(mask)
            named[[self.row_of[each] for each in scope.only_ids if each in self.row_of]] = True
            mask &= named
        if scope.exclude_ids:
            mask[[self.row_of[each] for each in scope.exclude_ids if each in self.row_of]] = False
        return mask

    def around(self, rows: NDArray[Any]) -> NDArray[np.int32]:
        """Return for each row the two rows before it and the two after it in its session, or -1."""
        previous, following = self["previous"], self["next"]
        found = np.empty((len(rows), 4), np.int32)
        found[:, 1] = before = previous[rows]
        found[:, 2] = after = following[rows]
        found[:, 0] = np.where(before < 0, -1, previous[before])
        found[:, 3] = np.where(after < 0, -1, following[after])
        return found

    def _link(self, row: int, document: IndexDocument) -> None:
        """Insert the row into its session's doubly linked list, which is ordered by id."""
        ids, previous = self._columns["id"], self._columns["previous"]
        before, after = self._latest.get(document.session, -1), -1
        old = self.row_of.get(document.id)
        if old is not None and self._columns["session"][old] == document.session:
            before, after = int(previous[old]), old
        while before >= 0 and ids[before] > document.id:
            before, after = int(previous[before]), before
        self._join(document.session, before, row)
        self._join(document.session, row, after)

    def _join(self, session: int, before: int, after: int) -> None:
        if before >= 0:
            self._columns["next"][before] = after
        if after >= 0:
            self._columns["previous"][after] = before
        elif before >= 0:
            self._latest[session] = before
        else:
            del self._latest[session]

    def _grow(self, more: int) -> None:
        size = self._size + more
        if size > len(self._columns["id"]):
            for name, column in self._columns.items():
                self._columns[name] = np.empty(size + size // 4, column.dtype)
                self._columns[name][: self._size] = column[: self._size]
        self._size = size


class Numbers:
    """The (name, value, row) of each number and date in metadata, for ranges. Not thread-safe."""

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
