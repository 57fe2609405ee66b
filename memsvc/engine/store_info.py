"""A store's format version and embedding model, and the checks that refuse a mismatch.

A store also records a pin for its model: the exact revision and weights file that the model's name
resolved to, so that all replicas load the same one.
"""

from hashlib import blake2b

from memsvc.api.records import FORMAT
from memsvc.errors import FailedPrecondition
from memsvc.models import download
from memsvc.models.embedder import load_embedder
from memsvc.models.embedding import VECTOR_ENCODING, Embedder
from memsvc.models.references import name_of
from memsvc.storage import meta
from memsvc.storage.base import Storage
from memsvc.v1.record_pb2 import StoreInfo

_KEY = b"info"


def read(storage: Storage, *, reindexing: bool = False) -> StoreInfo | None:
    """The store's info, or None for a new store that has no embedder yet.

    Raises if its format is too new, or if a reindex was interrupted and this is not `reindexing`.
    """
    if not (stored := meta.read(storage, _KEY)):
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
    meta.update(storage, _KEY, lambda _: info.SerializeToString())


def upgrade(storage: Storage) -> None:
    """Mark an older store with the current format, so that older releases refuse to open it.

    They would lose data. Formats 2 and 3 only add fields and a table, so no record is rewritten.
    """

    def marked(stored: bytes) -> bytes:
        info = StoreInfo.FromString(stored)
        info.format = max(info.format, FORMAT)
        return info.SerializeToString() if stored else stored

    meta.update(storage, _KEY, marked)


def claim(storage: Storage, embedder: Embedder) -> StoreInfo:
    """Record this embedder in a new store, or check that an existing store was made with it."""
    if (info := read(storage)) is None:
        mine = describe(embedder)
        meta.update(storage, _KEY, lambda stored: stored or mine.SerializeToString())
        info = read(storage) or mine
    check_embedder(info, embedder.name, embedder.identity)
    return info


def check_embedder(info: StoreInfo, name: str, identity: str) -> None:
    if info.embedder_identity != identity:
        raise FailedPrecondition(
            f"the store was embedded with {info.embedder} ({info.embedder_identity[:12]}), not "
            f"{name} ({identity[:12]}); set `embedder` to the first (as `name@revision` if the "
            f"hub's has changed), or move the store with `memsvc reindex --embedder {name}`"
        )


def open_embedder(storage: Storage, name: str, *, reindexing: bool = False) -> Embedder:
    """Load the embedder `name`, at the revision that the store has pinned, if any.

    Records the pin if the store is new, already uses this model, or is being reindexed.
    """
    info = read(storage, reindexing=reindexing)
    with download.loading(name):
        pin = download.pinned_model(embedder_of(storage, info, name))
    embedder = load_embedder(pin)
    embedder.name = name
    is_taken = reindexing or info is None or info.embedder_identity == embedder.identity
    if is_taken and not download.is_path(name):
        for each in {name, name_of(name)}:
            meta.update(storage, _pin_key(embedder.identity, each), lambda _: pin.encode())
    return embedder


def embedder_of(storage: Storage, info: StoreInfo | None, name: str) -> str:
    """Return what to load for the model `name`: the revision that the store has pinned for it.

    If the store has no pin for it, or `name` is a local path, `name` is returned unchanged.
    """
    if info is None or download.is_path(name):
        return name
    return meta.read(storage, _pin_key(info.embedder_identity, name)).decode() or name


def _pin_key(identity: str, name: str) -> bytes:
    """The key of a model name's pin.

    It includes the model's identity, so the commit that changes the store's embedder also switches
    its pins.
    """
    whole = f"embedder {identity}\0{name}".encode(errors="replace")  # may be longer than a key
    return b"pin/" + blake2b(whole, digest_size=16).digest()
