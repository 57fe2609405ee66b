"""The nearest neighbours of the entries of a Store, kept across its retries."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.dedup.judge import MIN_COSINE, NEIGHBOURS
from memsvc.engine.txn.embeddings import Embeddings
from memsvc.engine.txn.read_view import ReadView
from memsvc.models.embedding import unpack_vectors
from memsvc.storage.base import EMPTY, Table
from memsvc.storage.changelog import changes_since

FEW = 16  # for this many texts, searching again is cheaper than reading the log


class Neighbours:
    """For each text of a request, the memories near it: stored ones, and the request's own."""

    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        self._near: dict[str, dict[str, float]] = {}  # text -> stored memory id -> cosine
        self._peers: dict[str, dict[str, float]] = {}  # text -> text of the request -> cosine
        self._head = EMPTY

    def prepare(self, view: ReadView, texts: Sequence[str]) -> None:
        """Search for the new texts, and check the known ones against what the log has added."""
        if self._near and view.head != self._head:
            self._catch_up(view)
        self._head = view.head
        if new := [text for text in dict.fromkeys(texts) if text not in self._near]:
            self._embeddings.prepare(new)
            found = view.search.nearest(self._vectors(new), NEIGHBOURS, view.now)
            for text, pairs in zip(new, found, strict=True):
                self._near[text] = {records.id_text(i): c for i, c in pairs if c >= MIN_COSINE}
            known = list(self._near)
            self._peers = dict(zip(known, self._close(known, self._vectors(known)), strict=True))

    def stored_ids(self) -> set[str]:
        return {each for near in self._near.values() for each in near}

    def of(self, view: ReadView, text: str, written: dict[str, str]) -> dict[str, float]:
        """Memory ids with their cosine, best first. `written` has the request's texts so far."""
        if text not in self._near:
            self.prepare(view, [text])
        near = dict(self._near[text])
        own = ((peer, cosine) for peer, cosine in self._peers[text].items() if peer in written)
        for _, (peer, cosine) in zip(range(NEIGHBOURS), own, strict=False):
            near[written[peer]] = cosine
        return dict(sorted(near.items(), key=lambda pair: -pair[1])[:NEIGHBOURS])

    def _catch_up(self, view: ReadView) -> None:
        changes = None
        if len(self._near) > FEW:
            changes = changes_since(view.storage, view.namespace, self._head)
        if changes is None:
            self._near.clear()
            return
        ids = [records.id_text(number) for number in changes.changed]
        stored = view.read(Table.VECTORS, [records.id_key(each) for each in ids])
        size = self._vectors(list(self._near)[:1]).shape[1]
        firsts = {each: data[:size] for each, data in zip(ids, stored, strict=True) if data}
        added = self._close(list(firsts), unpack_vectors(b"".join(firsts.values()), size))
        for near, more in zip(self._near.values(), added, strict=True):
            near |= more

    def _close(self, names: list[str], vectors: NDArray[np.float32]) -> list[dict[str, float]]:
        """For each known text, the names of those vectors that are near it, best first."""
        found = []
        for cosines in self._vectors(list(self._near)) @ vectors.T:
            places = (cosines >= MIN_COSINE).nonzero()[0]
            places = places[np.argsort(-cosines[places])[: NEIGHBOURS * NEIGHBOURS]]
            pairs = zip(places.tolist(), cosines[places].tolist(), strict=True)
            found.append({names[place]: cosine for place, cosine in pairs})
        return found

    def _vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([self._embeddings[text].vectors[0] for text in texts])
