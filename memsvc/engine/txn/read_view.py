"""A read view of one namespace, for one call."""

from collections.abc import Iterable, Sequence

from memsvc.api import records
from memsvc.index.search import Search, Searches
from memsvc.storage.base import Head, Storage, Table
from memsvc.v1.record_pb2 import Record


class ReadView:
    """Reads a namespace as of the commit `head` or later. It is not a snapshot."""

    def __init__(
        self, storage: Storage, searches: Searches, namespace: str, head: Head, now: int
    ) -> None:
        self.storage, self.namespace, self.head, self.now = storage, namespace, head, now
        self._searches = searches
        self._search: Search | None = None

    @property
    def search(self) -> Search:
        if self._search is None:
            self._search = self._searches.search(self.namespace, self.head)
        return self._search

    def read(self, table: Table, keys: Sequence[bytes]) -> list[bytes | None]:
        return self.storage.read(self.namespace, table, keys) if keys else []

    def records(self, ids: Iterable[str]) -> dict[str, Record]:
        """The records with these ids, live or not, in order. Unknown or invalid ids are skipped."""
        keys = [records.id_key(each) for each in dict.fromkeys(ids) if records.is_id(each)]
        found = map(Record.FromString, filter(None, self.read(Table.RECORDS, keys)))
        return {record.id: record for record in found}

    def live(self, ids: Iterable[str]) -> dict[str, Record]:
        found = self.records(ids).values()
        return {record.id: record for record in found if records.is_live(record, self.now)}

    def is_current(self) -> bool:
        """True if nothing was committed since `head`, so all reads so far are consistent."""
        return self.storage.head(self.namespace) == self.head

    def is_empty(self, *tables: Table) -> bool:
        return not any(self.storage.scan(self.namespace, table, b"", 1) for table in tables)
