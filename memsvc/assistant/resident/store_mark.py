"""Tells the store that an outbox was filled for from a new one in its place."""

import os
from contextlib import suppress

from memsvc.assistant.paths import Place, save
from memsvc.storage import meta
from memsvc.storage.base import Storage

_KEY = b"outbox"


def is_new(place: Place, storage: Storage) -> bool:
    """Whether the store lacks the mark of the one that was opened here last."""
    with suppress(FileNotFoundError):
        return place.store_mark.read_text() != meta.read(storage, _KEY).hex()
    return False


def keep(place: Place, storage: Storage) -> None:
    """Give the store a random mark if it has none, and save that beside the outbox."""
    meta.update(storage, _KEY, lambda mark: mark or os.urandom(8))
    save(place.store_mark, meta.read(storage, _KEY).hex())
