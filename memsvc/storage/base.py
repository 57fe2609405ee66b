"""The interface of a storage backend: for each namespace, ordered tables and a change log.

Backends know nothing of what the bytes mean. They are thread-safe, and raise only memsvc's errors.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Self

SYSTEM = ""  # the namespace of the store's own tables, which no request can name
WHOLE_LOG = 2**31 - 1  # a `limit` that reads every log entry
CLOSED = "the store is closed"
IN_USE = "another process has the store open; stop it, then try again"
LOCKED_OUT = "the store is being compacted or reindexed; try again when that has finished"


class Table(StrEnum):
    """The key-value tables of a namespace. Keys are 1 to 128 bytes; values are never empty."""

    RECORDS = "records"  # memory id -> Record
    VECTORS = "vectors"  # memory id -> one quantized vector for each window
    TOKEN_BITS = "token_bits"  # memory id -> the sign bits of its token vectors
    STAGED = "staged"  # the embeddings that an unfinished reindex has computed
    RECEIPTS = "receipts"  # day, request id -> Receipt
    TEXT_RECEIPTS = "quotes"  # like RECEIPTS, for replies that hold a memory's text
    REVIEW_QUEUE = "review_queue"  # memory id -> a mark, while it waits for the entailment model
    SESSIONS = "sessions"  # session -> its head record
    SESSION_PARTS = "session_parts"  # session, key -> one part of the session's content
    META = "meta"  # single values by name, such as the decay policy and hashes of seen messages
    API_KEYS = "api_keys"  # only in the SYSTEM namespace


class Head(NamedTuple):
    """The revision and stamp of a namespace's last commit.

    The stamp is a random id of the commit. It lets a reader notice that a namespace was removed and
    written again, or restored from a backup, even if the revision is the same.
    """

    revision: int
    stamp: int  # below 2**63


EMPTY = Head(0, 0)


@dataclass
class Batch:
    """One atomic commit. It takes the next revision and appends `entry` to the log."""

    stamp: int
    entry: bytes
    keep: int  # how many log entries remain afterwards, this one included
    clear: set[Table] = field(default_factory=set)  # emptied before the writes
    # A value of None deletes the key.
    writes: defaultdict[Table, dict[bytes, bytes | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    drop: bool = False  # remove the whole namespace, and ignore the other fields

    def insertions(self) -> list[tuple[Table, bytes, bytes]]:
        return [
            (table, key, value)
            for table, rows in self.writes.items()
            for key, value in rows.items()
            if value is not None
        ]

    def deletions(self) -> list[tuple[Table, bytes]]:
        return [
            (table, key)
            for table, rows in self.writes.items()
            for key, value in rows.items()
            if value is None
        ]


class Storage(ABC):
    """A storage backend. Every read sees every commit that any process has acknowledged."""

    snapshots: Path | None = None  # a private folder for saved indexes, if they are worth saving
    is_remote = False  # whether reads go over the network

    @abstractmethod
    def head(self, namespace: str) -> Head:
        """Return the namespace's last commit, or `EMPTY` if the namespace does not exist."""

    @abstractmethod
    def log(self, namespace: str, after: int, limit: int = WHOLE_LOG) -> list[tuple[int, bytes]]:
        """Return up to `limit` (revision, entry) pairs of the change log after revision `after`."""

    @abstractmethod
    def read(self, namespace: str, table: Table, keys: Sequence[bytes]) -> list[bytes | None]:
        """Return the value of each key, in order, with `None` for a missing key."""

    @abstractmethod
    def scan(
        self, namespace: str, table: Table, after: bytes, limit: int
    ) -> list[tuple[bytes, bytes]]:
        """The first `limit` rows with a key above `after`, in byte order."""

    @abstractmethod
    def namespaces(self, after: str, limit: int) -> list[str]:
        """Return up to `limit` namespace names after `after`, in UTF-8 byte order.

        `SYSTEM` is the empty name, so it is never listed.
        """

    @abstractmethod
    def commit(self, namespace: str, build: Callable[[Head], Batch | None]) -> bool:
        """Lock out the namespace's other writers, and durably apply what `build` returns.

        `build` gets the current head, runs on the calling thread, and may read from this storage.
        If it returns `None` or raises, nothing is written. Returns whether a batch was applied.
        """

    @abstractmethod
    def exclusive(self) -> AbstractContextManager[None]:
        """Keep other processes out, or raise `FailedPrecondition` if one has the store open."""

    @abstractmethod
    def compact(self) -> tuple[int, int]:
        """Give back free space, and erase the saved indexes and all that has been deleted so far.

        Other threads may read and write meanwhile. Raises if it cannot be sure that the bytes are
        gone. Returns the size before and after.
        """

    def check(self) -> None:
        """Raise `Unavailable` if the store cannot be read, or would refuse a write."""
        self.head(SYSTEM)

    def erase_server_log(self) -> None:  # noqa: B027
        """Erase deleted data from the database server's write-ahead log. Only Postgres does so."""

    @abstractmethod
    def close(self) -> None:
        """Release the store. Later calls raise `Unavailable`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def pages(
        self, namespace: str, table: Table, prefix: bytes = b"", size: int = 500
    ) -> Iterator[list[tuple[bytes, bytes]]]:
        """Yield the rows whose key extends `prefix`, in pages. Commits may happen between pages."""
        after = prefix
        while True:
            page = self.scan(namespace, table, after, size)
            rows = [row for row in page if row[0].startswith(prefix)]
            if rows:
                yield rows
            if len(rows) < size:
                return
            after = rows[-1][0]

    def all_namespaces(self, after: str = "") -> Iterator[str]:
        while names := self.namespaces(after, 500):
            yield from names
            after = names[-1]
