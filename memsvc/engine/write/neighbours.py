"""The nearest neighbours of the entries of a Store, kept across its retries."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.dedup.judge import MIN_COSINE, NEIGHBOURS
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.txn.read_view import ReadView
from memsvc.models.embedding import unpack_vectors
from memsvc.storage.base import EMPTY, Table
from memsvc.storage.changelog import changes_since

FEW = 16  # up to this many texts, searching again is cheaper than reading the change log


class Neighbours:
    """Finds the memories nearest to each text of a request, including its earlier entries."""

    def __init__(self, embeddings: Embeddings, check: Callable[[], None]) -> None:
        self._embeddings, self._check = embeddings, check
        self._near: dict[str, dict[str, float]] = {}  # text -> stored memory id -> cosine
        self._head = EMPTY
        self._own: list[str] = []  # the texts that this attempt has written so far
        self._own_vectors = np.empty((0, 0), np.float32)  # their vectors, plus spare rows

    def begin(self, view: ReadView) -> None:
        """Start an attempt: update the cached neighbours with the commits since the last one."""
        if self._near and view.head != self._head:
            self._catch_up(view)
        self._head, self._own = view.head, []

    def prepare(self, view: ReadView, texts: Sequence[str]) -> set[str]:
        """Search for the texts not yet cached. Returns the ids of all the texts' neighbours."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._near]:
            found = view.search.nearest(self._vectors(new), NEIGHBOURS, view.now)
            for text, pairs in zip(new, found, strict=True):
                self._near[text] = {records.id_text(i): c for i, c in pairs if c >= MIN_COSINE}
        return {each for text in texts for each in self._near[text]}

    def of(self, view: ReadView, text: str, written: dict[str, str]) -> dict[str, float]:
        """The text's nearest memories, as id -> cosine, best first.

        `written` maps the texts that the request has written so far to their memories' ids.
        """
        if text not in self._near:
            self.prepare(view, [text])
        near = dict(self._near[text])
        if written:
            self._follow(written)
            cosines = self._cosines(self._own_vectors[: len(self._own)], text)
            near |= {written[peer]: cosine for peer, cosine in _closest(self._own, cosines)}
        return dict(sorted(near.items(), key=lambda pair: -pair[1])[:NEIGHBOURS])

    def _follow(self, written: dict[str, str]) -> None:
        for text in islice(written, len(self._own), None):
            vector, row = self._embeddings[text].vectors[0], len(self._own)
            if row == len(self._own_vectors):
                self._own_vectors = np.resize(self._own_vectors, (2 * row + FEW, len(vector)))
            self._own_vectors[row] = vector
            self._own.append(text)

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
        names, added = list(firsts), unpack_vectors(b"".join(firsts.values()), size)
        for text, near in self._near.items():
            self._check()
            near.update(_closest(names, self._cosines(added, text), NEIGHBOURS * NEIGHBOURS))

    def _cosines(self, vectors: NDArray[np.float32], text: str) -> NDArray[np.float32]:
        """The cosine of each vector with the text's vector.

        This avoids `@`, whose BLAS threads busy-wait on cores that the embedding model needs.
        """
        return np.asarray(np.einsum("ij,j->i", vectors, self._embeddings[text].vectors[0]))

    def _vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([self._embeddings[text].vectors[0] for text in texts])


def _closest(
    names: list[str], cosines: NDArray[np.float32], count: int = NEIGHBOURS
) -> list[tuple[str, float]]:
    """Up to `count` (name, cosine) pairs whose cosine reaches MIN_COSINE, best first."""
    least = np.partition(cosines, -count)[-count] if len(cosines) > count else MIN_COSINE
    # Every vector may pass MIN_COSINE, so sort only the best `count`.
    places = (cosines >= max(least, MIN_COSINE)).nonzero()[0]
    places = places[np.argsort(-cosines[places], kind="stable")[:count]]
    return [(names[place], float(cosines[place])) for place in places.tolist()]
