"""Deletes sessions: on request, after they expire, and after an interrupted import."""

from functools import partial

from memsvc.api.context import CallContext
from memsvc.api.records import DAY, NEVER
from memsvc.engine.core import Core
from memsvc.engine.sessions import stored as store
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.storage.base import Table
from memsvc.v1.session_pb2 import DeleteSessionResponse

# An import writes a session's head last. Until then, only a row in META with this prefix shows that
# the session's parts exist.
IMPORTING = b"importing/"
IMPORT_PATIENCE = DAY  # an import counts as abandoned this long after its last part


def delete_session(txn: WriteTxn, session_id: str) -> bool:
    """Delete everything stored under this session id. True if the session was live."""
    was_live = store.at_key(txn.view, key := store.session_key(session_id)) is not None
    _delete(txn, key)
    return was_live


def count_sessions(view: ReadView) -> int:
    return sum(1 for each in store.scan(view) if store.is_live(each.session, view.now))


def mark_import(txn: WriteTxn, key: bytes) -> None:
    txn.write(Table.META, IMPORTING + key, txn.now.to_bytes(8))


def purge_expired_sessions(core: Core, namespace: str, until: int = NEVER) -> int:
    """Delete expired sessions and abandoned imports, one commit each. Returns how many.

    A session that expired after `until` stays.
    """
    view = core.view(namespace)
    until = min(until, view.now)
    keys = {each.key for each in store.scan(view) if not store.is_live(each.session, until)}
    for page in core.storage.pages(namespace, Table.META, IMPORTING):
        keys.update(mark.removeprefix(IMPORTING) for mark, _ in page)
    replies = [
        core.mutate(namespace, None, DeleteSessionResponse, partial(_purge, key), CallContext())
        for key in keys
    ]
    return sum(1 for reply in replies if reply.deleted)


def _purge(key: bytes, txn: WriteTxn) -> DeleteSessionResponse:
    (mark,) = txn.view.read(Table.META, [IMPORTING + key])
    if live := store.at_key(txn.view, key):  # imported, or created again meanwhile
        txn.write(Table.META, IMPORTING + key, None)
        for part in store.part_keys(txn.view, key):
            if not live.keeps(part):
                txn.write(Table.SESSION_PARTS, part, None)
    elif not mark or int.from_bytes(mark) + IMPORT_PATIENCE <= txn.now:
        _delete(txn, key)
        return DeleteSessionResponse(deleted=True)
    return DeleteSessionResponse()


def _delete(txn: WriteTxn, key: bytes) -> None:
    for table, row in ((Table.SESSIONS, key), (Table.META, IMPORTING + key)):
        if any(txn.view.read(table, [row])):
            txn.write(table, row, None)
    for part in store.part_keys(txn.view, key):
        txn.write(Table.SESSION_PARTS, part, None)
