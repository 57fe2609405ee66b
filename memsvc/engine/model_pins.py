"""The commit and weights file that a model's name means in a store, so that replicas agree."""

from hashlib import blake2b

from memsvc.engine import store_info
from memsvc.models import download
from memsvc.models.embedder import load_embedder
from memsvc.models.embedding import Embedder
from memsvc.models.references import name_of
from memsvc.storage import meta
from memsvc.storage.base import Storage
from memsvc.v1.record_pb2 import StoreInfo


def open_embedder(storage: Storage, name: str, *, reindexing: bool = False) -> Embedder:
    """Load what the name means in this store, and record it if the store may take that model."""
    info = store_info.read(storage, reindexing=reindexing)
    with download.loading(name):
        pin = download.pinned_model(embedder_of(storage, info, name))
    embedder = load_embedder(pin)
    embedder.name = name
    if reindexing or info is None or info.embedder_identity == embedder.identity:
        _record(storage, _embedder_role(embedder.identity), name, pin)
    return embedder


def embedder_of(storage: Storage, info: StoreInfo | None, name: str) -> str:
    """The recorded pin, or else the name."""
    return _read(storage, _embedder_role(info.embedder_identity), name) if info else name


def _embedder_role(identity: str) -> str:
    """Pins are kept by identity, so they change with the store's embedder, in the same commit."""
    return f"embedder {identity}"


def _read(storage: Storage, role: str, name: str) -> str:
    return name if download.is_path(name) else meta.read(storage, _key(role, name)).decode() or name


def _record(storage: Storage, role: str, name: str, pin: str) -> None:
    if not download.is_path(name):
        for each in {name, name_of(name)}:
            meta.update(storage, _key(role, each), lambda _: pin.encode())


def _key(role: str, name: str) -> bytes:
    """Hashed, since a name may be longer than a key."""
    return b"pin/" + blake2b(f"{role}\0{name}".encode(errors="replace"), digest_size=16).digest()
