"""The ledger of a conversation: a hash, called a mark, of each message that Remember has seen.

It outlives the memories, so resending a conversation does not bring back a memory that was
forgotten, edited or evicted. It is one row in the table META, with the time of its last write, the
marks, and `last_id`, the id of the record of the conversation's last message. The modules `trail`
and `redaction` store their state for a conversation in rows of the same form.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from google.protobuf.empty_pb2 import Empty

from memsvc.api.context import CallContext
from memsvc.api.records import DAY
from memsvc.engine.core import Core
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.storage.base import Table
from memsvc.v1.record_pb2 import LedgerRow

_PREFIX = b"remembered/"
_BYTES = 8  # the size of each time, id and hash
HEAD_BYTES = 2 * _BYTES  # a row's time and `last_id`
HASH_BYTES = 16  # the size of the session id's hash in a key
MESSAGES, TRAIL, SECRETS = b"", b"t", b"s"  # the kinds of ledger, which follow that hash
# Special values of `last_id`, for a last message that was not stored because it was:
AFTER_NOTICE = "f" * 16  # written by a machine
AFTER_FORGET = "e" * 16  # a request to forget, or the answer to one
AFTER_FORGET_QUESTION = "d" * 16  # such an answer that asks back: "Which do you mean?"
FORGOTTEN = b"\xff" * _BYTES  # a special mark: a Forget has removed text of this conversation
MOST_MARKS = 20_000
_ROWS_AT_ONCE = 100  # read at a time; a row may be 160 kilobytes
LIFETIME = 365 * DAY  # a ledger is deleted this long after its last write


class Ledger(NamedTuple):
    marks: list[bytes]
    last_id: str  # the id of the last message's (last) record, or one of the special values


def read(view: ReadView, session_id: str, kind: bytes = MESSAGES) -> Ledger:
    return _parsed(view.read(Table.META, [_key(session_id, kind)])[0] or b"")


def last_ids(view: ReadView, session_ids: Sequence[str]) -> list[str]:
    """The `last_id` of each session's ledger, in one read; "" for a session without one."""
    rows = view.read(Table.META, list(map(_key, session_ids)))
    return [(row or b"")[_BYTES : 2 * _BYTES].hex() for row in rows]


def write(txn: WriteTxn, session_id: str, ledger: Ledger, kind: bytes = MESSAGES) -> None:
    head = txn.now.to_bytes(_BYTES), bytes.fromhex(ledger.last_id).rjust(_BYTES, b"\0")
    txn.write(Table.META, _key(session_id, kind), b"".join([*head, *ledger.marks[-MOST_MARKS:]]))


def mark_forgotten(txn: WriteTxn, session_ids: Iterable[str]) -> None:
    """Note in these sessions' ledgers that a Forget has removed some of their text."""
    sessions = list(session_ids)
    rows = txn.view.read(Table.META, list(map(_key, sessions)))
    for session_id, row in zip(sessions, rows, strict=True):
        if row and FORGOTTEN not in (had := _parsed(row)).marks:
            write(txn, session_id, had._replace(marks=[*had.marks, FORGOTTEN]))


def delete(txn: WriteTxn, session_id: str) -> None:
    for kind in MESSAGES, TRAIL, SECRETS:
        if read(txn.view, session_id, kind).last_id:
            txn.write(Table.META, _key(session_id, kind), None)


def exported(view: ReadView) -> Iterator[LedgerRow]:
    for page in view.storage.pages(view.namespace, Table.META, _PREFIX, _ROWS_AT_ONCE):
        yield from (LedgerRow(key=key.removeprefix(_PREFIX), value=row) for key, row in page)


def restore(txn: WriteTxn, rows: Sequence[LedgerRow]) -> int:
    """Merge exported ledgers with the stored ones. Returns how many added something.

    Of two rows with one key the later wins, but the marks of messages are kept from both.
    """
    keys = [_PREFIX + row.key for row in rows]
    held = dict(zip(keys, txn.view.read(Table.META, keys), strict=True))
    changed = 0
    for key, row in zip(keys, rows, strict=True):
        earlier, later = sorted([row.value, held[key] or b""], key=lambda each: each[:_BYTES])
        if row.key[HASH_BYTES:] == MESSAGES:
            later = _with_marks_of(earlier, later)
        if later != held[key]:
            txn.write(Table.META, key, later)
            held[key] = later
            changed += 1
    return changed


def purge(core: Core, namespace: str, now: int) -> None:
    def is_expired(row: bytes | None) -> bool:
        return row is not None and int.from_bytes(row[:_BYTES]) + LIFETIME <= now

    def decide(txn: WriteTxn) -> Empty:
        for key, row in zip(keys, txn.view.read(Table.META, keys), strict=True):
            if is_expired(row):
                txn.write(Table.META, key, None)
        return Empty()

    pages = core.storage.pages(namespace, Table.META, _PREFIX)
    if keys := [key for page in pages for key, row in page if is_expired(row)]:
        core.mutate(namespace, None, Empty, decide, CallContext())


def _with_marks_of(earlier: bytes, later: bytes) -> bytes:
    marks = _parsed(later).marks
    known = set(marks)
    missing = [mark for mark in _parsed(earlier).marks if mark not in known]
    return later[:HEAD_BYTES] + b"".join([*missing, *marks][-MOST_MARKS:])


def _parsed(row: bytes) -> Ledger:
    marks = [row[at : at + _BYTES] for at in range(HEAD_BYTES, len(row), _BYTES)]
    return Ledger(marks, row[_BYTES : 2 * _BYTES].hex())


def _key(session_id: str, kind: bytes = MESSAGES) -> bytes:
    return _PREFIX + blake2b(session_id.encode(), digest_size=HASH_BYTES).digest() + kind
