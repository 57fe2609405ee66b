"""The interface of an embedder, its result, and how vectors are stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

VECTOR_ENCODING = "int8"


@dataclass(frozen=True)
class Embedding:
    vectors: NDArray[np.float32]  # a unit row for each window of the text, at least one
    token_bits: NDArray[np.uint8]  # the packed signs of each token's vector, punctuation left out
    # Only a query has these two: each token's float vector, and the whole word that it is part of.
    token_vectors: NDArray[np.float32] | None = None
    token_words: Sequence[str] = ()
    is_foreign: bool = False  # the query is in a language that the model cannot read
    window_starts: Sequence[int] = ()  # in characters, if there are several windows


class Embedder(Protocol):
    """Turns texts into vectors.

    Thread-safe.

    A text's embedding never depends on the other texts in its batch.
    """

    name: str  # the hub name or folder, for people
    identity: str  # equal for the same weights, wherever they came from
    dimension: int

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        """Embed texts that will be stored. A batch runs at a lower priority than queries."""

    def embed_each(self, texts: Sequence[str], check: Callable[[], None]) -> Iterator[Embedding]:
        """Like `embed`, but yield each result while the next few are computed.

        `check` is called for each window, and may raise to cancel.
        """

    def embed_query(self, text: str) -> Embedding:
        """Embed one query on the calling thread, as one window."""

    def reads(self, text: str) -> bool:
        """False if the text is in a language that the model does not know."""

    def windows(self, text: str) -> list[tuple[int, int]]:
        """Return the character span of the text for each vector that `embed` gives."""

    def close(self) -> None: ...


def pack_vectors(vectors: NDArray[np.float32]) -> bytes:
    """Quantize unit vectors to signed bytes, scaling each so that its largest component is ±127.

    The scale is not stored, because `unpack_vectors` normalizes again.
    """
    peak = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    return bytes(np.rint(vectors * (127 / peak)).astype(np.int8).tobytes())


def unpack_vectors(data: bytes, dimension: int) -> NDArray[np.float32]:
    vectors = np.frombuffer(data, np.int8).reshape(-1, dimension).astype(np.float32)
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
    return vectors
