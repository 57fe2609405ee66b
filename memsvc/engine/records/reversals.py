"""Makes and verifies undo tokens, which let a caller reverse a change with the Undo RPC.

A token is signed, and has a reversal for each record that the change touched: the values that the
changed fields had before, and a hash of their values after.
"""

import hmac
import secrets
from collections.abc import Collection, Iterator
from hashlib import blake2b

from memsvc.api import limits, records
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument
from memsvc.storage import meta
from memsvc.storage.base import Storage
from memsvc.v1.record_pb2 import Record, Reversal, UndoToken

TOKEN_BYTES = 512 * limits.KIB
_SECRET = b"undo secret"  # the key of the signing secret in the store's metadata
_SIGNATURE_BYTES = 32
_NAMES = frozenset(Record.DESCRIPTOR.fields_by_name)
_FIELDS = _NAMES - {"id", "changes", "window_starts"}
# Recalls and reviews change these fields, so a change in them does not block an undo.
_UNWATCHED = {"referenced_us", "uses", "reviewed", "may_fade"}
_LINKS = {"conflicts_with", "covered_by", "covers", "probably_covers", "restatements", "merged_us"}
_WORDS = {"wordings", "level", "faded_us"}  # these depend on each other, so are undone together


def signing_key(storage: Storage, namespace: str) -> bytes:
    """The key that signs a namespace's undo tokens, derived from a secret in the store.

    The first call creates the secret in a commit of its own, so call this outside a transaction.
    """
    while not (secret := meta.read(storage, _SECRET)):
        meta.update(storage, _SECRET, lambda stored: stored or secrets.token_bytes())
    return _signature(secret, namespace.encode())


def token_of(txn: WriteTxn, memory_ids: Collection[str], key: bytes) -> bytes:
    """A signed token that undoes the transaction's changes to these memories and linked ones.

    Undo must never bring back forgotten text. So the token holds only texts that the changed
    records still have: forgetting one changes its record, which invalidates the token. Returns b""
    if the undo would need any other text, or if the token would be too large.
    """
    token = UndoToken(made_us=txn.now, reversals=_reversals(txn, memory_ids))
    changed = txn.fetch(reversal.before.id for reversal in token.reversals)
    held = {edit.text for record in changed for edit in record.edits}.union(*map(_words, changed))
    for before in (reversal.before for reversal in token.reversals):
        if not _words(before) <= held:
            return b""
        edits = [edit for edit in before.edits if edit.text in held]
        del before.edits[:]
        before.edits.extend(edits)
    body = token.SerializeToString()
    return _signature(key, body) + body if len(body) <= TOKEN_BYTES else b""


def verified(token: bytes, key: bytes) -> UndoToken:
    """Parse an undo token. Raises InvalidArgument unless it was signed with `key`."""
    signature, body = token[:_SIGNATURE_BYTES], token[_SIGNATURE_BYTES:]
    if not hmac.compare_digest(signature, _signature(key, body)):
        raise InvalidArgument(
            "undo_token: give that of an Update or a Split with undoable in this namespace, "
            "unaltered"
        )
    return UndoToken.FromString(body)


def hash_of(record: Record, fields: Collection[str]) -> bytes:
    """A hash of these fields of the record, by which Undo detects a later change to them."""
    watched = _only(record, {"id", "replaced_by", *fields} - _UNWATCHED)
    return blake2b(watched.SerializeToString(deterministic=True), digest_size=16).digest()


def copy_fields(source: Record, target: Record, fields: Collection[str]) -> None:
    for name in fields:
        target.ClearField(name)
    target.MergeFrom(_only(source, fields))


def _signature(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


def _words(record: Record) -> set[str]:
    return {records.words_of(wording) for wording in record.wordings if records.has_words(wording)}


def _reversals(txn: WriteTxn, memory_ids: Collection[str]) -> Iterator[Reversal]:
    """A Reversal for each record that the transaction changed, starting at this memory.

    A change spreads only along links, so following the links finds every changed record.
    """
    seen, ahead = set[str](), set(memory_ids)
    while ahead:
        seen |= ahead
        stored, reached = txn.view.records(ahead), set[str]()
        for after in txn.fetch(sorted(ahead)):
            before = stored.get(after.id)
            if fields := _changed(before, after):
                earlier = _only(before or Record(id=after.id), {"id", *fields})
                yield Reversal(
                    before=earlier,
                    fields=sorted(fields),
                    after_hash=hash_of(after, fields),
                    is_new=before is None,
                )
                reached.update(_mentioned(after), _mentioned(before or after))
        ahead = reached - seen


def _changed(before: Record | None, after: Record) -> set[str]:
    if before is None:
        return set(_FIELDS - _LINKS)
    old, new = ({field.name: value for field, value in r.ListFields()} for r in (before, after))
    fields = {name for name in _FIELDS if old.get(name) != new.get(name)}
    return fields | _WORDS if fields & _WORDS else fields


def _mentioned(record: Record) -> list[str]:
    return [*records.linked_ids(record), *record.distinct_from, *record.history]


def _only(record: Record, fields: Collection[str]) -> Record:
    part = Record()
    part.CopyFrom(record)
    for name in _NAMES.difference(fields):
        part.ClearField(name)
    return part
