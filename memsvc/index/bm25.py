"""The BM25 formula, shared by every search."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Memories are short and seldom repeat a word, so K1 and B are lower than is usual for documents.
K1 = 0.9
B = 0.4


def idf(holders: ArrayLike, memories: int) -> NDArray[np.float32]:
    """Return the idf of each term, given how many of all the `memories` contain it."""
    held = np.minimum(np.asarray(holders, np.float32), memories)
    return np.asarray(np.log1p((memories - held + 0.5) / (held + 0.5)), np.float32)


def saturate(counts: ArrayLike, lengths: ArrayLike, mean_length: float) -> NDArray[np.float32]:
    """Return BM25's term-frequency factor for each count of a term and length of a memory."""
    seen = np.asarray(counts, np.float32)
    damping = np.asarray(lengths, np.float32) * (K1 * B / max(mean_length, 1.0)) + K1 * (1 - B)
    return np.asarray(seen * (K1 + 1) / (seen + damping), np.float32)
