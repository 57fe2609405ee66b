"""A session's layout in storage: one head, and any number of parts.

The head is a row of bounded size, with the session's options, summaries and recent turns. A part is
a row with one archived message, its vectors, or an episode. Parts are numbered in the order of
writing, and only the last `capacity` numbers are kept.
"""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b

from memsvc.api.context import CallContext
from memsvc.api.records import SECOND
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import NotFound
from memsvc.storage.base import Table
from memsvc.v1.session_pb2 import Session
from memsvc.v1.session_record_pb2 import SessionHead

MESSAGE, VECTORS, EPISODE = b"m", b"v", b"e"
KEY_BYTES = 16
KIND, NUMBER = slice(-9, -8), slice(-8, None)  # where these are in a part's key
HEADS_AT_ONCE = 32  # read at a time; a head may be a few megabytes
PARTS_AT_ONCE = 200  # read at a time; a part may be a few hundred kilobytes


def session_key(session_id: str) -> bytes:
    """The session's storage key: a hash, since an id may be longer than a key can be."""
    return blake2b(session_id.encode(), digest_size=KEY_BYTES).digest()


def is_live(session: Session, now: int) -> bool:
    return not session.HasField("expires_at") or session.expires_at.ToMicroseconds() > now


class StoredSession:
    """A session as it was read. Changes to `head`, and new parts, are written by `save`."""

    def __init__(self, view: ReadView, head: SessionHead) -> None:
        self.view, self.head, self.session = view, head, head.session
        self.key = session_key(head.session.session_id)
        self._writes: dict[bytes, bytes | None] = {}

    @property
    def numbers(self) -> range:
        """The numbers of the parts that the session keeps: the last `capacity` of them."""
        end = self.head.next_part
        return range(max(end - self.session.options.capacity, 0), end)

    def part_key(self, kind: bytes, number: int) -> bytes:
        return self.key + self.head.incarnation.to_bytes(8) + kind + number.to_bytes(8)

    def keeps(self, part_key: bytes) -> bool:
        number = int.from_bytes(part_key[NUMBER])
        return number in self.numbers and part_key == self.part_key(part_key[KIND], number)

    def first_new_part(self, earlier: SessionHead) -> int:
        """Return the lowest part number that may have been written since the head was `earlier`.

        It is 0 if the session was deleted and created again meanwhile.
        """
        if self.head.incarnation != earlier.incarnation:
            return 0
        return earlier.next_part - (self.head.pop_count - earlier.pop_count)

    def read(self, kind: bytes, numbers: Sequence[int]) -> dict[int, bytes]:
        """The parts of this kind with these numbers, by number. Missing parts are left out."""
        values = self.view.read(Table.SESSION_PARTS, [self.part_key(kind, n) for n in numbers])
        return {number: value for number, value in zip(numbers, values, strict=True) if value}

    def pages(self, call: CallContext, first: int = 0) -> Iterator[range]:
        """Yield the part numbers from `first` on, in pages, newest first."""
        numbers = range(max(self.numbers.start, first), self.numbers.stop)[::-1]
        for start in range(0, len(numbers), PARTS_AT_ONCE):
            call.check()
            yield numbers[start : start + PARTS_AT_ONCE]

    def push(self, values: Mapping[bytes, bytes | None]) -> None:
        """Add parts (kind -> value) under the next number, and drop the oldest if over capacity."""
        number = self.head.next_part
        for kind, value in values.items():
            self._writes[self.part_key(kind, number)] = value
            if (oldest := number - self.session.options.capacity) >= 0:
                self._writes[self.part_key(kind, oldest)] = None
        self.head.next_part += 1

    def pop(self) -> None:
        """Take back the last archived message."""
        self.head.next_part -= 1
        self.head.pop_count += 1
        for kind in (MESSAGE, VECTORS):
            self._writes[self.part_key(kind, self.head.next_part)] = None

    def save(self, txn: WriteTxn) -> None:
        self.session.updated_at.FromMicroseconds(txn.now)
        if self.session.ttl_seconds:
            self.session.expires_at.FromMicroseconds(txn.now + self.session.ttl_seconds * SECOND)
        txn.write(Table.SESSIONS, self.key, self.head.SerializeToString())
        for key, value in self._writes.items():
            txn.write(Table.SESSION_PARTS, key, value)


def find(view: ReadView, session_id: str) -> StoredSession | None:
    """The session, if it is live."""
    return at_key(view, session_key(session_id))


def at_key(view: ReadView, key: bytes) -> StoredSession | None:
    (stored,) = view.read(Table.SESSIONS, [key])
    if stored is None:
        return None
    head = SessionHead.FromString(stored)
    return StoredSession(view, head) if is_live(head.session, view.now) else None


def require(view: ReadView, session_id: str) -> StoredSession:
    if found := find(view, session_id):
        return found
    raise NotFound("session_id: names no session, or one that has expired; create it first")


def scan(view: ReadView, after: bytes = b"") -> Iterator[StoredSession]:
    """Every session with a key above `after`, expired or not."""
    while rows := view.storage.scan(view.namespace, Table.SESSIONS, after, HEADS_AT_ONCE):
        yield from (StoredSession(view, SessionHead.FromString(value)) for _, value in rows)
        after = rows[-1][0]


def part_keys(view: ReadView, key: bytes) -> Iterator[bytes]:
    """The keys of all parts under a session's key, including any from an interrupted import."""
    for page in view.storage.pages(view.namespace, Table.SESSION_PARTS, key, PARTS_AT_ONCE):
        yield from (part for part, _ in page)
