"""Replies kept under their `request_id`, so that a retry changes nothing twice.

A key starts with the day of the request. A receipt is looked for under today and yesterday, so it
lasts at least a day, and old ones sort first, where each new one clears a few away.
"""

from collections.abc import Collection, Iterator
from hashlib import blake2b
from typing import NamedTuple

from google.protobuf.message import Message

from memsvc.api import validation
from memsvc.api.records import DAY
from memsvc.engine.txn.read_view import View
from memsvc.engine.txn.write_txn import Draft
from memsvc.errors import InvalidArgument, NotFound
from memsvc.storage.base import Table
from memsvc.v1.memory_pb2 import Memory
from memsvc.v1.record_pb2 import Receipt

TABLES = (Table.RECEIPTS, Table.QUOTES)
SWEPT_BY_A_WRITE = 4


class Ticket(NamedTuple):
    key: bytes
    request_hash: bytes


def ticket_of(request: Message | None) -> Ticket | None:
    request_id = getattr(request, "request_id", "")
    validation.name("request_id", request_id)
    if request is None or not request_id or getattr(request, "dry_run", False):
        return None
    body = request.DESCRIPTOR.name.encode() + request.SerializeToString(deterministic=True)
    return Ticket(_hash(request_id.encode()), _hash(body))


def replay(view: View, ticket: Ticket) -> bytes | None:
    """The first reply to this request, if it was made before."""
    keys = [_day(view.now + days * DAY) + ticket.key for days in (0, -1, 1)]  # clocks differ
    stored = next((row for table in TABLES for row in view.read(table, keys) if row), None)
    if stored is None:
        return None
    receipt = Receipt.FromString(stored)
    if receipt.request_hash != ticket.request_hash:
        raise InvalidArgument("request_id: was used for another request; give each its own")
    if not receipt.HasField("reply"):
        raise NotFound("this request was carried out, and its memory has been forgotten since")
    return receipt.reply


def keep(draft: Draft, ticket: Ticket, reply: Message) -> None:
    shown = [value for _, value in reply.ListFields() if isinstance(value, Memory)]
    quotes = {memory.id for memory in shown} | {v.id for memory in shown for v in memory.versions}
    receipt = Receipt(
        request_hash=ticket.request_hash, reply=reply.SerializeToString(), quotes=sorted(quotes)
    )
    table = Table.QUOTES if quotes else Table.RECEIPTS
    _sweep(draft, table, SWEPT_BY_A_WRITE)
    draft.write(table, _day(draft.now) + ticket.key, receipt.SerializeToString())


def withdraw(draft: Draft, ids: Collection[str]) -> None:
    """Erase the kept replies that quote these memories."""
    for key, receipt in _quoting(draft, ids):
        emptied = Receipt(request_hash=receipt.request_hash)
        draft.write(Table.QUOTES, key, emptied.SerializeToString())


def share(draft: Draft, memory_id: str, parts: Collection[str]) -> None:
    """Words of a memory have moved to these parts, so its kept replies quote those too."""
    for key, receipt in _quoting(draft, [memory_id]):
        receipt.quotes.extend(parts)
        draft.write(Table.QUOTES, key, receipt.SerializeToString())


def purge(draft: Draft, limit: int = 500) -> int:
    """Remove up to `limit` receipts of each table that have had their day. Returns how many."""
    return sum(_sweep(draft, table, limit) for table in TABLES)


def _quoting(draft: Draft, ids: Collection[str]) -> Iterator[tuple[bytes, Receipt]]:
    for page in draft.view.storage.pages(draft.view.namespace, Table.QUOTES):
        for key, stored in page:
            receipt = Receipt.FromString(stored)
            if any(each in ids for each in receipt.quotes):
                yield key, receipt


def _sweep(draft: Draft, table: Table, limit: int) -> int:
    oldest = draft.view.storage.scan(draft.view.namespace, table, b"", limit)
    spent = [key for key, _ in oldest if key < _day(draft.now - DAY)]
    for key in spent:
        draft.write(table, key, None)
    return len(spent)


def _day(moment: int) -> bytes:
    return max(moment // DAY, 0).to_bytes(4)


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
