"""Compaction: shrinks a store, and erases from its files what was forgotten before it began."""

from memsvc.api.context import CallContext
from memsvc.config import Settings
from memsvc.engine import store_info
from memsvc.engine.core import Core
from memsvc.engine.maintenance.reindex import discard_staged
from memsvc.index.local import snapshots
from memsvc.storage import open_storage
from memsvc.v1.memory_pb2 import CompactRequest, CompactResponse


def compact(core: Core, request: CompactRequest, call: CallContext) -> CompactResponse:
    storage = core.storage
    with call.stage("compact"):
        discard_staged(storage, core.settings)
        snapshots.start_generation(storage)
        before, after = storage.compact()
        storage.erase_server_log()
    return CompactResponse(bytes_before=before, bytes_after=after)


def compact_offline(settings: Settings) -> tuple[int, int]:
    """Compact a store that nobody has open. Returns the bytes before and after. Loads no model."""
    with open_storage(settings) as storage, storage.exclusive():
        info = store_info.read(storage, reindexing=True)
        if not (info and info.swapping):
            discard_staged(storage, settings)
        sizes = storage.compact()
        storage.erase_server_log()
        return sizes
