"""What an embedding model gives, and how it is stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

VECTOR_ENCODING = "int8"


@dataclass(frozen=True)
class Embedding:
    vectors: NDArray[np.float32]  # a unit row for each window of the text, at least one
    token_bits: NDArray[np.uint8]  # a row of packed sign bits for each token worth matching
    # Only a query has these: the floats behind each row of bits, and the whole word of its token.
    token_vectors: NDArray[np.float32] | None = None
    token_words: Sequence[str] = ()
    is_foreign: bool = False  # the query is in a language that the model cannot read
    window_starts: Sequence[int] = ()  # in characters, if there are several windows


class Embedder(Protocol):
    """Thread-safe. A text's embedding never depends on the texts beside it."""

    name: str  # the hub name or folder, for people
    identity: str  # equal for the same weights, wherever they came from
    dimension: int

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        """Embed texts to store, yielding the cores to queries."""

    def embed_each(self, texts: Sequence[str], check: Callable[[], None]) -> Iterator[Embedding]:
        """`embed`, working a few texts ahead of its reader. It calls `check` for each window."""

    def embed_query(self, text: str) -> Embedding:
        """Embed one query on the calling thread, as one window."""

    def reads(self, text: str) -> bool:
        """False if the text is in a language that the model does not know."""

    def windows(self, text: str) -> list[tuple[int, int]]:
        """The character span behind each of the vectors that `embed` gives."""

    def close(self) -> None: ...


def pack_vectors(vectors: NDArray[np.float32]) -> bytes:
    """Scale each unit row to fill a signed byte. No scale is kept: unpacking normalizes again."""
    peak = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    return bytes(np.rint(vectors * (127 / peak)).astype(np.int8).tobytes())


def unpack_vectors(data: bytes, dimension: int) -> NDArray[np.float32]:
    vectors = np.frombuffer(data, np.int8).reshape(-1, dimension).astype(np.float32)
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
    return vectors
