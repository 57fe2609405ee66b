"""Removes a memory's secrets for Forget, and removes a `kept-secret` tag that no longer applies.

That tag says that a caller stored the memory's secrets on purpose, so they are shown unmasked.
"""

from collections.abc import Iterable

from memsvc.api import records
from memsvc.engine.records import edits
from memsvc.engine.screening import labels_of, texts_of
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.text import secrets
from memsvc.text.secrets.screen import KEPT
from memsvc.v1.record_pb2 import Record


def without_secrets(record: Record) -> list[Record]:
    """Return what is left of a record without the texts that hold a secret.

    Names and metadata belong to all its versions, so a secret there leaves nothing.
    """
    if any(secrets.find(text) for _, text in labels_of(record)):
        return []
    return edits.without_texts(record, lambda text: bool(secrets.find(text)))


def untag_if_new(txn: WriteTxn, record: Record) -> None:
    """Remove the record's `kept-secret` tag if the transaction has given it a new secret.

    The caller agreed to keep only the secrets that the record and its history had before. Without
    the tag, all its secrets are masked when it is read. The record is written if it changes.
    """
    if KEPT not in record.tags:
        return
    ids = [record.id, *record.history]
    stored = txn.view.records(ids)
    kept = {each for old in stored.values() if KEPT in old.tags for each in (old.id, *old.history)}
    if _values(txn.fetch(ids)) <= _values(old for old in stored.values() if old.id in kept):
        return
    for tags in (record.tags, *(sighting.tags for sighting in records.all_sightings(record))):
        tags[:] = [tag for tag in tags if tag != KEPT]
    txn.put(record)


def _values(held: Iterable[Record]) -> set[str]:
    texts = (text for record in held for _, text in texts_of(record))
    return {text[start:end] for text in texts for _, start, end in secrets.find(text)}
