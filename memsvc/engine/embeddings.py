"""The embeddings of one mutation, computed once however often it is retried."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.capture.classifier import Classifier, Vector
from memsvc.decay import levels
from memsvc.engine.core import Core
from memsvc.engine.txn.read_view import ReadView
from memsvc.models.embedding import Embedding, unpack_vectors
from memsvc.storage.base import Table
from memsvc.v1.record_pb2 import LEVEL_FULL, Record


class Embeddings:
    def __init__(self, core: Core, call: CallContext) -> None:
        self._core, self._call = core, call
        self._known: dict[str, Embedding] = {}
        # Pending text -> its result stream.
        self._coming: dict[str, Iterator[tuple[str, Embedding]]] = {}

    def expect(self, texts: Iterable[str]) -> None:
        """Queue these texts as one batch. Embedding starts when the first result is needed."""
        new = [t for t in dict.fromkeys(texts) if t not in self._known and t not in self._coming]
        if new:
            made = self._core.embedder.embed_each(new, self._call.check)
            self._coming |= dict.fromkeys(new, zip(new, made, strict=True))

    def start(self, texts: Sequence[str]) -> None:
        """Queue these texts and embed the first now, which starts the model on the rest."""
        self.expect(texts)
        self.prepare(texts[:1])

    def prepare(self, texts: Iterable[str]) -> None:
        if missing := [text for text in texts if text not in self._known]:
            with self._call.stage("embed"):
                self.expect(missing)
                for text in missing:
                    while text not in self._known:
                        arrived, embedding = next(self._coming[text])
                        self._known[arrived] = embedding
                        del self._coming[arrived]

    @cached_property
    def classifier(self) -> Classifier:
        """The classifier of kinds and statements, set up to use these cached embeddings."""
        return Classifier(self._core.embedder.identity, self._vectors)

    def _vectors(self, texts: Sequence[str]) -> list[Vector]:
        vectors = []
        for text in texts:
            self._call.check()
            vectors.append(self[text].vectors[0])
        return vectors

    def of(self, record: Record) -> Embedding:
        """The embedding to store with a record."""
        return levels.embedding_of(record, [self[text] for text in records.embedded_texts(record)])

    def __getitem__(self, text: str) -> Embedding:
        if text not in self._known:
            self.prepare([text])
        return self._known[text]


def stored_embedding(view: ReadView, record: Record) -> Embedding | None:
    """Read the embedding of a record's shown text from storage, or return None if there is none.

    It is also None for a record that is faded, is long or has probable wordings, since the stored
    vectors then stand for something other than that one whole text.
    """
    if record.level != LEVEL_FULL or record.window_starts or records.probable_wordings(record):
        return None
    key = records.id_key(record.id)
    [vector], [bits] = view.read(Table.VECTORS, [key]), view.read(Table.TOKEN_BITS, [key])
    if not (vector and bits):
        return None
    rows = np.frombuffer(bits, np.uint8).reshape(-1, math.ceil(len(vector) / 8))
    return Embedding(unpack_vectors(vector, len(vector)), rows)
