"""What a call of memsvc is timed against, on the texts and vectors of a store, with its model."""

from contextlib import ExitStack
from pathlib import Path

import faiss
import numpy as np

from bench import stores
from bench.interfaces import TEN, Interface
from bench.texts import Exchange
from memsvc.api import records
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.models.embedding import unpack_vectors
from memsvc.storage.base import Table

TOP = 50


class _Peer(Interface):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        engine = stack.enter_context(Engine(Settings(store=str(folder), entailment="off")))
        self._embedder = engine.core.embedder
        self._texts = [records.text_of(record) for record in stores.stored_records(engine)]
        rows = (
            row for page in engine.storage.pages(stores.NAMESPACE, Table.VECTORS) for row in page
        )
        first_windows = [unpack_vectors(data, self._embedder.dimension)[0] for _, data in rows]
        self._vectors = np.array(first_windows)


class Floor(_Peer):
    """The model and an exact search in this process, and nothing else."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        faiss.omp_set_num_threads(1)
        self._index = faiss.IndexFlatIP(self._embedder.dimension)
        self._index.add(self._vectors)

    def recall(self, query: str) -> int:
        return len(self._index.search(self._embedder.embed_query(query).vectors, TOP)[1][0])

    def remember(self, exchange: Exchange) -> int:
        return len(self._embedder.embed(exchange))


class Chroma(_Peer):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        import chromadb

        super().__init__(stack, folder)
        settings = chromadb.Settings(anonymized_telemetry=False)
        client = chromadb.PersistentClient(str(folder / "chroma"), settings)
        self._collection = client.create_collection(
            "bench", embedding_function=None, metadata={"hnsw:space": "cosine"}
        )
        for start in range(0, len(self._texts), 1000):
            part = self._texts[start : start + 1000]
            self._collection.add(
                ids=[str(start + place) for place in range(len(part))],
                documents=part,
                embeddings=self._vectors[start : start + len(part)],
            )

    def recall_ten(self, query: str) -> int:
        vector = self._embedder.embed_query(query).vectors
        return len(self._collection.query(query_embeddings=vector, n_results=TEN)["documents"][0])
