"""Makes retries safe: a reply is stored as a receipt under its `request_id`, and replayed.

A receipt's key starts with the day of the request. A retry looks under today and yesterday, so a
receipt lasts at least a day. Old receipts sort first, and each new one deletes a few of them.
"""

import copy
from collections.abc import Collection, Iterator
from hashlib import blake2b
from typing import NamedTuple

from google.protobuf.message import Message

from memsvc.api import validation
from memsvc.api.records import DAY
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument, NotFound
from memsvc.storage.base import Table
from memsvc.v1.memory_pb2 import Memory, StoreResponse
from memsvc.v1.record_pb2 import Receipt
from memsvc.v1.session_pb2 import PopMessageResponse

TABLES = (Table.RECEIPTS, Table.TEXT_RECEIPTS)
SWEPT_BY_A_WRITE = 4


class RequestKey(NamedTuple):
    key: bytes
    request_hash: bytes


def request_key(request: Message | None) -> RequestKey | None:
    request_id = getattr(request, "request_id", "")
    validation.name("request_id", request_id)
    if request is None or not request_id or getattr(request, "dry_run", False):
        return None
    body = request.DESCRIPTOR.name.encode() + request.SerializeToString(deterministic=True)
    return RequestKey(_hash(request_id.encode()), _hash(body))


def replay(view: ReadView, retry_key: RequestKey) -> bytes | None:
    """The stored reply to this request if it was made before, or else None."""
    keys = [_day(view.now + days * DAY) + retry_key.key for days in (0, -1, 1)]  # +1: clock skew
    stored = next((row for table in TABLES for row in view.read(table, keys) if row), None)
    if stored is None:
        return None
    receipt = Receipt.FromString(stored)
    if receipt.request_hash != retry_key.request_hash:
        raise InvalidArgument("request_id: was used for another request; give each its own")
    if not receipt.HasField("reply"):
        raise NotFound("this request was carried out, and its memory has been forgotten since")
    return receipt.reply


def keep(txn: WriteTxn, retry_key: RequestKey, reply: Message) -> None:
    shown = [value for _, value in reply.ListFields() if isinstance(value, Memory)]
    quotes = {memory.id for memory in shown} | {v.id for memory in shown for v in memory.versions}
    kept = _without_quoted_text(reply).SerializeToString()
    receipt = Receipt(request_hash=retry_key.request_hash, reply=kept, quotes=sorted(quotes))
    table = Table.TEXT_RECEIPTS if quotes else Table.RECEIPTS
    _sweep(txn, table, SWEPT_BY_A_WRITE, txn.now)
    txn.write(table, _day(txn.now) + retry_key.key, receipt.SerializeToString())


def withdraw(txn: WriteTxn, ids: Collection[str]) -> None:
    """Erase the stored replies that quote these memories. Their receipts stay, without text."""
    for key, receipt in _quoting(txn, ids):
        emptied = Receipt(request_hash=receipt.request_hash)
        txn.write(Table.TEXT_RECEIPTS, key, emptied.SerializeToString())


def share(txn: WriteTxn, memory_id: str, parts: Collection[str]) -> None:
    """Note that some of a memory's text has moved to the records in `parts`.

    Forgetting any of them then erases the stored replies that quoted the memory.
    """
    for key, receipt in _quoting(txn, [memory_id]):
        receipt.quotes.extend(parts)
        txn.write(Table.TEXT_RECEIPTS, key, receipt.SerializeToString())


def purge(txn: WriteTxn, now: int, limit: int = 500) -> int:
    """Delete up to `limit` expired receipts from each table. Returns how many were deleted."""
    return sum(_sweep(txn, table, limit, now) for table in TABLES)


def _without_quoted_text(reply: Message) -> Message:
    """The reply to store, without the text of related memories or of a popped message.

    That text may be forgotten later, and the reply must still be there for a retry.
    """
    if isinstance(reply, PopMessageResponse):
        return PopMessageResponse(session=reply.session)
    if isinstance(reply, StoreResponse):
        reply = copy.copy(reply)
        for related in (each for result in reply.results for each in result.related):
            related.key = related.text = ""
    return reply


def _quoting(txn: WriteTxn, ids: Collection[str]) -> Iterator[tuple[bytes, Receipt]]:
    for page in txn.view.storage.pages(txn.view.namespace, Table.TEXT_RECEIPTS):
        for key, stored in page:
            receipt = Receipt.FromString(stored)
            if any(each in ids for each in receipt.quotes):
                yield key, receipt


def _sweep(txn: WriteTxn, table: Table, limit: int, now: int) -> int:
    oldest = txn.view.storage.scan(txn.view.namespace, table, b"", limit)
    expired = [key for key, _ in oldest if key < _day(now - DAY)]
    for key in expired:
        txn.write(table, key, None)
    return len(expired)


def _day(moment: int) -> bytes:
    return max(moment // DAY, 0).to_bytes(4)


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
