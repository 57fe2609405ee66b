"""Reversals: the earlier values of the fields that a transaction changes, for Undo."""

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
_SECRET = b"undo secret"  # its name among the store's own values
_SIGNATURE_BYTES = 32
_NAMES = frozenset(Record.DESCRIPTOR.fields_by_name)
_FIELDS = _NAMES - {"id", "changes", "window_starts"}
# Recalls and reviews change these, which is no reason to refuse an undo.
_UNWATCHED = {"referenced_us", "uses", "reviewed", "may_fade"}
_LINKS = {"conflicts_with", "covered_by", "covers", "probably_covers", "restatements", "merged_us"}
_WORDS = {"wordings", "level", "faded_us"}  # each has a meaning only with the others


def signing_key(storage: Storage, namespace: str) -> bytes:
    """What signs a namespace's tokens. It comes from a secret in the store, made at first use.

    That is a commit of its own, so call this outside a transaction.
    """
    while not (secret := meta.read(storage, _SECRET)):
        meta.update(storage, _SECRET, lambda stored: stored or secrets.token_bytes())
    return _signature(secret, namespace.encode())


def token_of(txn: WriteTxn, memory_id: str, key: bytes) -> bytes:
    """A signed token for all that the transaction has changed, from this memory outwards.

    It holds only words that those memories still have, so a Forget of any of them changes a memory
    and ends the token. It is empty if that cannot be, or if it is too large.
    """
    token = UndoToken(made_us=txn.now, reversals=_reversals(txn, memory_id))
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
    """What a token holds, if this key signed it."""
    signature, body = token[:_SIGNATURE_BYTES], token[_SIGNATURE_BYTES:]
    if not hmac.compare_digest(signature, _signature(key, body)):
        raise InvalidArgument(
            "undo_token: give that of an Update or a Split with undoable in this namespace, "
            "unaltered"
        )
    return UndoToken.FromString(body)


def hash_of(record: Record, fields: Collection[str]) -> bytes:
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


def _reversals(txn: WriteTxn, memory_id: str) -> Iterator[Reversal]:
    """A change spreads only along links, so following those finds every record that it reached."""
    seen, ahead = set[str](), {memory_id}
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
