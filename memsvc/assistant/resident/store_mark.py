"""A random mark, kept in the store and beside the outbox, that reveals a recreated store."""

import os
from contextlib import suppress

from memsvc.assistant.paths import Place, save
from memsvc.storage import meta
from memsvc.storage.base import Storage

_KEY = b"outbox"


def is_new(place: Place, storage: Storage) -> bool:
    """True if the store's mark differs from the one saved when a store was last opened here."""
    with suppress(FileNotFoundError):
        return place.store_mark.read_text() != meta.read(storage, _KEY).hex()
    return False


def keep(place: Place, storage: Storage) -> None:
    """Give the store a random mark if it has none, and save that beside the outbox."""
    meta.update(storage, _KEY, lambda mark: mark or os.urandom(8))
    save(place.store_mark, meta.read(storage, _KEY).hex())
