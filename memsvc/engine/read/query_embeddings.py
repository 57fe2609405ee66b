"""Embeds a recall's queries, with a cache, and the parts of a long prompt in a second thread."""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

from memsvc.engine.core import Core
from memsvc.models.embedding import Embedding


class QueryEmbeddings:
    def __init__(self, core: Core, namespace: str) -> None:
        self._core, self._embedder, self._namespace = core, core.embedder, namespace
        self._ahead: dict[str, Future[Embedding]] = {}

    def expect(self, texts: Iterable[str]) -> None:
        """Start embedding these texts in the background. The model runs without the GIL."""
        with suppress(RuntimeError):  # raised if the store is closing or Python is exiting
            for text in texts:
                self._ahead[text] = self._core.query_thread.submit(self._embed, text)

    def __call__(self, text: str) -> Embedding:
        """The text's embedding, computed here unless the background thread has started on it."""
        ahead = self._ahead.pop(text, None)
        return self._embed(text) if ahead is None or ahead.cancel() else ahead.result()

    def _embed(self, text: str) -> Embedding:
        core, key = self._core, ("query", self._namespace, text)
        embedding: Embedding | None = core.cache.get(key)
        if embedding is None:
            embedding = self._embedder.embed_query(text)
            if not self._embedder.reads(text):
                embedding = replace(embedding, is_foreign=True)
            size = embedding.vectors.nbytes * (len(embedding.token_bits) + 2) + len(text)
            core.cache.put(key, embedding, size)
        return embedding
