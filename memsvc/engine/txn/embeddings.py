"""The embeddings of one mutation, computed once however often it is retried."""

from collections.abc import Iterable

from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.models.embedding import Embedding

EMBEDDED_AT_ONCE = 256  # between looks at whether the caller still waits


class Embeddings:
    def __init__(self, core: Core, call: CallContext) -> None:
        self._core, self._call = core, call
        self._known: dict[str, Embedding] = {}

    def prepare(self, texts: Iterable[str]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        for start in range(0, len(new), EMBEDDED_AT_ONCE):
            part = new[start : start + EMBEDDED_AT_ONCE]
            with self._call.stage("embed"):
                self._known |= zip(part, self._core.embedder.embed(part), strict=True)

    def __getitem__(self, text: str) -> Embedding:
        if text not in self._known:
            self.prepare([text])
        return self._known[text]
