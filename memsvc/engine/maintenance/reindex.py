"""Moves a store to another embedding model.

First every memory is embedded into the table `STAGED`, beside the vectors in use. An interruption
leaves the store usable, and the next run resumes. Then the staged vectors are swapped in, which
needs no model. Only an interrupted swap makes the store unusable until a run finishes it.
"""

import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from hashlib import blake2b

from memsvc.api import records
from memsvc.config import Settings
from memsvc.decay.levels import embedding_of
from memsvc.engine import store_info
from memsvc.errors import FailedPrecondition
from memsvc.index.opening import open_searches
from memsvc.models.embedding import Embedder, Embedding, pack_vectors
from memsvc.storage import open_storage
from memsvc.storage.base import EMPTY, Batch, Head, Storage, Table
from memsvc.storage.changelog import new_batch
from memsvc.v1.record_pb2 import Record

PAGE = 256  # memories in each commit

# A staged row is this header (a digest of the input, the size of the vectors), then the vectors,
# then the token bits.
_HEADER = struct.Struct(">16sI")

Progress = Callable[[int, int], None]  # called with (memories done, total)


def reindex(
    settings: Settings, progress: Progress | None = None, *, embedder: Embedder | None = None
) -> int:
    """Move the store to `settings.embedder`. Returns how many memories have new vectors."""
    with ExitStack() as stack:
        storage = stack.enter_context(open_storage(settings))
        stack.enter_context(storage.exclusive())
        old = store_info.read(storage, reindexing=True)
        embedder = embedder or stack.enter_context(
            closing(store_info.open_embedder(storage, settings.embedder, reindexing=True))
        )
        new = store_info.describe(embedder)
        is_same = old is None or old.embedder_identity == new.embedder_identity
        if old and old.swapping and not is_same:
            raise FailedPrecondition(
                f"a reindex to {old.embedder} was interrupted; finish it first, with "
                f"`memsvc reindex --embedder {old.embedder}`"
            )
        if not is_same:
            _stage_all(storage, embedder, progress or (lambda done, total: None))
            new.swapping = True
            store_info.write(storage, new)
        elif not (old and old.swapping):
            # The model is the same. Embedding again would only lose the vectors that faded memories
            # keep of their original text.
            discard_staged(storage, settings)
        moved = sum(_swap(storage, namespace) for namespace in storage.all_namespaces())
        new.swapping = False
        store_info.write(storage, new)
        if moved:
            _index_all(storage, new.dimension, settings)
        return moved


def discard_staged(storage: Storage, settings: Settings) -> None:
    """Delete the vectors that an abandoned reindex staged, which may be of forgotten memories."""

    def build(head: Head) -> Batch | None:
        batch = new_batch(head, settings.log_entries)
        batch.clear.add(Table.STAGED)
        return None if head == EMPTY else batch

    for namespace in storage.all_namespaces():
        if storage.scan(namespace, Table.STAGED, b"", 1):
            storage.commit(namespace, build)


def _stage_all(storage: Storage, embedder: Embedder, progress: Progress) -> None:
    done, total = 0, sum(len(page) for _, page in _pages(storage))
    progress(done, total)
    for namespace, page in _pages(storage):
        staged = storage.read(namespace, Table.STAGED, [key for key, _ in page])
        due = {}
        for (key, stored), row in zip(page, staged, strict=True):
            record = Record.FromString(stored)
            if not (row and row.startswith(_digest(embedder, record))):
                due[key] = record
        if due:
            texts = [text for record in due.values() for text in records.embedded_texts(record)]
            embedded = dict(zip(texts, embedder.embed(texts), strict=True))
            rows = {key: _row(embedder, record, embedded) for key, record in due.items()}
            _commit(storage, namespace, {Table.STAGED: rows})
        done += len(page)
        progress(done, total)


def _pages(storage: Storage) -> Iterator[tuple[str, list[tuple[bytes, bytes]]]]:
    for namespace in storage.all_namespaces():
        for page in storage.pages(namespace, Table.RECORDS, size=PAGE):
            yield namespace, page


def _digest(embedder: Embedder, record: Record) -> bytes:
    """A hash of the model and the record's texts, to tell whether a staged row is still valid.

    Between two runs the record may change, and the second run may be for another model.
    """
    made_from = f"{embedder.identity}\0{record.level}\0{records.embedded_texts(record)}"
    return blake2b(made_from.encode(), digest_size=16).digest()


def _row(embedder: Embedder, record: Record, embedded: Mapping[str, Embedding]) -> bytes:
    embedding = embedding_of(record, [embedded[text] for text in records.embedded_texts(record)])
    vectors = pack_vectors(embedding.vectors)
    header = _HEADER.pack(_digest(embedder, record), len(vectors))
    return header + vectors + embedding.token_bits.tobytes()


def _swap(storage: Storage, namespace: str) -> int:
    moved = 0
    for page in storage.pages(namespace, Table.STAGED, size=PAGE):
        keys = [key for key, _ in page]
        vectors: dict[bytes, bytes | None] = {}
        bits: dict[bytes, bytes | None] = {}
        rewritten: dict[bytes, bytes | None] = {}
        for (key, row), record in zip(
            page, storage.read(namespace, Table.RECORDS, keys), strict=True
        ):
            if record:
                end = _HEADER.size + _HEADER.unpack_from(row)[1]
                vectors[key], bits[key] = row[_HEADER.size : end], row[end:] or None
                # The window starts are those of the old model.
                if (decoded := Record.FromString(record)).window_starts:
                    decoded.ClearField("window_starts")
                    rewritten[key] = decoded.SerializeToString()
        writes = {Table.VECTORS: vectors, Table.TOKEN_BITS: bits, Table.STAGED: dict.fromkeys(keys)}
        _commit(storage, namespace, writes | {Table.RECORDS: rewritten})
        moved += len(vectors)
    return moved


def _index_all(storage: Storage, dimension: int, settings: Settings) -> None:
    """Build every namespace's index now, so that no first recall has to wait for it."""
    with closing(open_searches(storage, lambda: dimension, settings)) as searches:
        for namespace in storage.all_namespaces():
            searches.get().search(namespace, storage.head(namespace))


def _commit(
    storage: Storage, namespace: str, writes: Mapping[Table, Mapping[bytes, bytes | None]]
) -> None:
    def build(head: Head) -> Batch:
        batch = new_batch(head, keep=1, reset=True)
        for table, rows in writes.items():
            batch.writes[table].update(rows)
        return batch

    storage.commit(namespace, build)
