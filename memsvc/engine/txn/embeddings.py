"""The embeddings of one mutation, computed once however often it is retried."""

from collections.abc import Iterable, Iterator

from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.models.embedding import Embedding


class Embeddings:
    def __init__(self, core: Core, call: CallContext) -> None:
        self._core, self._call = core, call
        self._known: dict[str, Embedding] = {}
        self._coming: dict[str, Iterator[tuple[str, Embedding]]] = {}  # where each will arrive

    def expect(self, texts: Iterable[str]) -> None:
        """Once the first of these is asked for, the model works ahead on the next ones."""
        new = [t for t in dict.fromkeys(texts) if t not in self._known and t not in self._coming]
        if new:
            made = self._core.embedder.embed_each(new, self._call.check)
            self._coming |= dict.fromkeys(new, zip(new, made, strict=True))

    def prepare(self, texts: Iterable[str]) -> None:
        if missing := [text for text in texts if text not in self._known]:
            with self._call.stage("embed"):
                self.expect(missing)
                for text in missing:
                    while text not in self._known:
                        arrived, embedding = next(self._coming[text])
                        self._known[arrived] = embedding
                        del self._coming[arrived]

    def __getitem__(self, text: str) -> Embedding:
        if text not in self._known:
            self.prepare([text])
        return self._known[text]
