"""The service's embedding model, as an embedder for `VectorRetrieval`."""

from collections.abc import Callable
from functools import cache

from memsvc.config import Settings
from memsvc.models.embedder import load_embedder


@cache
def minilm(model: str | None = None) -> Callable[[str], list[float]]:
    """Return an embedder for MiniLM, or another hub name or folder. It averages a long text's
    windows."""
    embedder = load_embedder(model or Settings().embedder)

    def embed(text: str) -> list[float]:
        vector: list[float] = embedder.embed([text])[0].vectors.mean(axis=0).tolist()
        return vector

    return embed
