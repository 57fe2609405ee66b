"""The archive of a vector-retrieval session: its messages, stored with their embeddings."""

import heapq
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import blake2b

import numpy as np
from google.protobuf.empty_pb2 import Empty

from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.sessions.patterns import from_message, to_message
from memsvc.engine.sessions.stored import MESSAGE, VECTORS, StoredSession, find
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import ResourceExhausted
from memsvc.models.embedding import Embedder, pack_vectors, unpack_vectors
from memsvc.patterns.conversation import Message
from memsvc.patterns.vector_retrieval import Match
from memsvc.storage.base import Table
from memsvc.v1.session_pb2 import ChatMessage
from memsvc.v1.session_record_pb2 import SessionVectors


def embed(embedder: Embedder, texts: Iterable[str], call: CallContext) -> dict[str, bytes]:
    """Embed the texts, and return a map from each to its serialized `SessionVectors`."""
    distinct, model = list(dict.fromkeys(texts)), _mark(embedder)
    return {
        text: SessionVectors(model=model, vectors=pack_vectors(made.vectors)).SerializeToString()
        for text, made in zip(distinct, embedder.embed_each(distinct, call.check), strict=True)
    }


class StoredArchive:
    """A session's archived messages, searchable by vector.

    Vectors that are missing after an import or a reindex are computed and saved by the next search.
    """

    def __init__(
        self,
        core: Core,
        stored: StoredSession,
        call: CallContext,
        embedded: Mapping[str, bytes] | None = None,
    ) -> None:
        self._core, self._stored, self._call = core, stored, call
        self._embedded = embedded or {}

    def append(self, msg: Message) -> None:
        message = from_message(msg).SerializeToString()
        self._stored.push({MESSAGE: message, VECTORS: self._embedded.get(msg.content)})

    def nearest(self, text: str, count: int) -> list[Match]:
        if not self._stored.numbers:
            return []
        with self._call.stage("embed"):
            query = self._core.embedder.embed_query(text).vectors[0]
        cosines: dict[int, float] = {}
        for numbers in self._stored.pages(self._call):
            if packed := self._vectors(numbers):
                windows = unpack_vectors(b"".join(packed.values()), len(query)) @ query
                starts = np.cumsum([0, *map(len, packed.values())])[:-1] // len(query)
                cosines.update(zip(packed, np.maximum.reduceat(windows, starts), strict=True))
        best = heapq.nlargest(count, cosines, key=lambda number: (cosines[number], number))
        return [(msg, float(cosines[number])) for number, msg in self._messages(best).items()]

    def _messages(self, numbers: list[int]) -> dict[int, Message]:
        stored = self._stored.read(MESSAGE, numbers)
        return {n: to_message(ChatMessage.FromString(value)) for n, value in stored.items()}

    def _vectors(self, numbers: range) -> dict[int, bytes]:
        model = _mark(self._core.embedder)

        def current(values: dict[int, bytes]) -> dict[int, bytes]:
            rows = ((number, SessionVectors.FromString(value)) for number, value in values.items())
            return {number: row.vectors for number, row in rows if row.model == model}

        packed = current(self._stored.read(VECTORS, numbers))
        if missing := self._messages([number for number in numbers if number not in packed]):
            made = embed(self._core.embedder, (msg.content for msg in missing.values()), self._call)
            values = {number: made[msg.content] for number, msg in missing.items()}
            with suppress(ResourceExhausted):  # a full store can still be read
                self._save(values)
            packed |= current(values)
        return packed

    def _save(self, values: dict[int, bytes]) -> None:
        def decide(txn: WriteTxn) -> Empty:
            if now := find(txn.view, self._stored.session.session_id):
                unchanged = range(now.numbers.start, now.first_new_part(self._stored.head))
                for number, value in values.items():
                    if number in unchanged:
                        txn.write(Table.SESSION_PARTS, now.part_key(VECTORS, number), value)
            return Empty()

        self._core.mutate(self._stored.view.namespace, None, Empty, decide, self._call)


def _mark(embedder: Embedder) -> bytes:
    return blake2b(embedder.identity.encode(), digest_size=8).digest()
