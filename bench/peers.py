"""What memsvc is timed against. Each gets the same texts and vectors, and embeds its own query."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import faiss
import numpy as np

from bench.stores import NARROW_EVERY
from memsvc.models.embedding import Embedder

os.environ["ANONYMIZED_TELEMETRY"] = "False"

TOP = 50
Ask = Callable[[str], Sequence[object]]


def floor(embedder: Embedder, vectors: np.ndarray) -> Ask:
    """Embed on one thread, then exact search in this process, and nothing else."""
    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatIP(embedder.dimension)
    index.add(vectors)
    return lambda query: index.search(embedder.embed_query(query).vectors, TOP)[1][0]


def chroma(embedder: Embedder, texts: list[str], vectors: np.ndarray, folder: Path) -> list[Ask]:
    """Embedded: plain, with a filter that every row passes, and with one that few pass."""
    import chromadb

    settings = chromadb.Settings(anonymized_telemetry=False)
    collection = chromadb.PersistentClient(str(folder), settings).create_collection(
        "bench", embedding_function=None, metadata={"hnsw:space": "cosine"}
    )
    for start in range(0, len(texts), 1000):
        part = texts[start : start + 1000]
        collection.add(
            ids=[str(start + place) for place in range(len(part))],
            documents=part,
            embeddings=vectors[start : start + 1000],
            metadatas=[{"tag": "all", "rare": at % NARROW_EVERY == 0} for at in range(len(part))],
        )

    def ask(query: str, where: dict[str, object] | None = None) -> list[str]:
        vector = embedder.embed_query(query).vectors
        return collection.query(query_embeddings=vector, n_results=TOP, where=where)["documents"][0]

    return [ask, partial(ask, where={"tag": "all"}), partial(ask, where={"rare": True})]


def lancedb_hybrid(embedder: Embedder, texts: list[str], vectors: np.ndarray, folder: Path) -> Ask:
    import lancedb

    rows = [{"text": text, "vector": vector} for text, vector in zip(texts, vectors, strict=True)]
    table = lancedb.connect(folder).create_table("bench", rows)
    table.create_fts_index("text")

    def ask(query: str) -> list[str]:
        vector = embedder.embed_query(query).vectors[0]
        search = table.search(query_type="hybrid").vector(vector).text(query)
        return search.limit(TOP).to_arrow()["text"].to_pylist()

    return ask
