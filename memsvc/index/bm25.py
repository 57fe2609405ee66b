"""The BM25 formula, shared by every search."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Memories are short and say a thing once, so repeats and length count for less than in documents.
K1 = 0.9
B = 0.4


def idf(holders: ArrayLike, memories: int) -> NDArray[np.float32]:
    """The weight of terms that so many of the memories hold."""
    held = np.minimum(np.asarray(holders, np.float32), memories)
    return np.asarray(np.log1p((memories - held + 0.5) / (held + 0.5)), np.float32)


def saturate(counts: ArrayLike, lengths: ArrayLike, mean_length: float) -> NDArray[np.float32]:
    """What a term that occurs so often in memories of these lengths adds, before its weight."""
    seen = np.asarray(counts, np.float32)
    damping = np.asarray(lengths, np.float32) * (K1 * B / max(mean_length, 1.0)) + K1 * (1 - B)
    return np.asarray(seen * (K1 + 1) / (seen + damping), np.float32)
