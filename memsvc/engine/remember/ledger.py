"""The ledger of a conversation: a hash (mark) of each message that Remember has processed.

It outlives the memories, so resending a conversation does not bring back a memory that was
forgotten, edited or evicted. It is one row in META: the time of its last write, `last_id`, and the
marks.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

from google.protobuf.empty_pb2 import Empty

from memsvc.api.context import CallContext
from memsvc.api.records import DAY
from memsvc.engine.core import Core
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.storage.base import Table

_PREFIX = b"remembered/"
_BYTES = 8  # the size of each time, id and hash
# Special values of `last_id`, for a last message that was not stored because it was:
AFTER_NOTICE = "f" * 16  # written by a machine
AFTER_FORGET = "e" * 16  # a request to forget, or the answer to one
AFTER_FORGET_QUESTION = "d" * 16  # such an answer that asks back: "Which do you mean?"
FORGOTTEN = b"\xff" * _BYTES  # a special mark: a Forget has removed text of this conversation
MOST_MARKS = 20_000
LIFETIME = 365 * DAY  # a ledger is deleted this long after its last write


class Ledger(NamedTuple):
    marks: list[bytes]
    last_id: str  # the id of the last message's (last) record, or one of the special values


def mark_of(*parts: object) -> bytes:
    return blake2b(ascii(parts).encode(), digest_size=_BYTES).digest()


def of_secrets(session_id: str) -> str:
    """The name of the extra ledger in which `redaction` keeps its state for a session."""
    return f"\0secrets {session_id}"


def of_trail(session_id: str) -> str:
    """The name of the ledger that holds a session's `trail`."""
    return f"\0trail {session_id}"


def read(view: ReadView, session_id: str) -> Ledger:
    return _parsed(view.read(Table.META, [_key(session_id)])[0] or b"")


def last_ids(view: ReadView, session_ids: Sequence[str]) -> list[str]:
    """The `last_id` of each session's ledger, in one read; "" for a session without one."""
    rows = view.read(Table.META, list(map(_key, session_ids)))
    return [(row or b"")[_BYTES : 2 * _BYTES].hex() for row in rows]


def write(txn: WriteTxn, session_id: str, ledger: Ledger) -> None:
    head = txn.now.to_bytes(_BYTES), bytes.fromhex(ledger.last_id).rjust(_BYTES, b"\0")
    txn.write(Table.META, _key(session_id), b"".join([*head, *ledger.marks[-MOST_MARKS:]]))


def mark_forgotten(txn: WriteTxn, session_ids: Iterable[str]) -> None:
    """Note in these sessions' ledgers that a Forget has removed some of their text."""
    sessions = list(session_ids)
    rows = txn.view.read(Table.META, list(map(_key, sessions)))
    for session_id, row in zip(sessions, rows, strict=True):
        if row and FORGOTTEN not in (had := _parsed(row)).marks:
            write(txn, session_id, had._replace(marks=[*had.marks, FORGOTTEN]))


def delete(txn: WriteTxn, session_id: str) -> None:
    for name in session_id, of_secrets(session_id), of_trail(session_id):
        if read(txn.view, name).last_id:
            txn.write(Table.META, _key(name), None)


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


def _parsed(row: bytes) -> Ledger:
    marks = [row[at : at + _BYTES] for at in range(2 * _BYTES, len(row), _BYTES)]
    return Ledger(marks, row[_BYTES : 2 * _BYTES].hex())


def _key(session_id: str) -> bytes:
    return _PREFIX + blake2b(session_id.encode(), digest_size=16).digest()
