"""A store's format version and embedding model, and the refusal to open it with others."""

from memsvc.errors import FailedPrecondition
from memsvc.models.embedding import VECTOR_ENCODING, Embedder
from memsvc.storage.base import SYSTEM, Batch, Head, Storage, Table
from memsvc.storage.changelog import new_batch
from memsvc.v1.record_pb2 import StoreInfo

FORMAT = 1
_KEY = b"info"


def read(storage: Storage, *, reindexing: bool = False) -> StoreInfo | None:
    """`None` for a store that no model has claimed yet."""
    (stored,) = storage.read(SYSTEM, Table.META, [_KEY])
    if stored is None:
        return None
    info = StoreInfo.FromString(stored)
    if info.format > FORMAT:
        raise FailedPrecondition(
            f"the store has format {info.format} and this memsvc reads up to {FORMAT}; "
            "run `pip install --upgrade memsvc`"
        )
    if info.swapping and not reindexing:
        raise FailedPrecondition(
            f"a reindex was interrupted; finish it with `memsvc reindex --embedder {info.embedder}`"
        )
    return info


def describe(embedder: Embedder) -> StoreInfo:
    return StoreInfo(
        format=FORMAT,
        embedder=embedder.name,
        embedder_identity=embedder.identity,
        dimension=embedder.dimension,
        vector_encoding=VECTOR_ENCODING,
    )


def write(storage: Storage, info: StoreInfo) -> None:
    storage.commit(SYSTEM, lambda head: _batch(head, info))


def claim(storage: Storage, embedder: Embedder) -> StoreInfo:
    """Tie a new store to this model, or check that an old one was made with it."""
    if (info := read(storage)) is None:
        mine = describe(embedder)
        storage.commit(SYSTEM, lambda head: None if read(storage) else _batch(head, mine))
        info = read(storage) or mine
    if info.embedder_identity != embedder.identity:
        raise FailedPrecondition(
            f"the store was embedded with {info.embedder} ({info.embedder_identity[:12]}), not "
            f"{embedder.name} ({embedder.identity[:12]}); set `embedder` to the first, or move "
            f"the store with `memsvc reindex --embedder {embedder.name}`"
        )
    return info


def _batch(head: Head, info: StoreInfo) -> Batch:
    batch = new_batch(head, keep=1)
    batch.writes[Table.META][_KEY] = info.SerializeToString()
    return batch
