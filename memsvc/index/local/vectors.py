"""Vectors in FAISS at one byte per dimension, searched exactly or, once trained, through IVF.

A slot is a vector's position in the order of adding. Slots are never removed, only masked. A
vector's levels are its components, quantized to whole numbers.
"""

import math
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

# Whole numbers from -127 to 127, which FAISS multiplies as integers: four times as fast as floats.
_CODES = faiss.ScalarQuantizer.QT_8bit_direct_signed
# The range of a byte covers this many standard deviations of a component, on each side of zero.
SPREAD = 6
# Up to this many allowed slots, copying them out is cheaper than a masked search.
GATHERED = 1024
# How many vectors IVF compares: THOROUGH for a recall, and QUICK for dedup, whose close matches are
# easy to find.
THOROUGH, QUICK = 30_000, 3000
# A recall also probes at least this share of the lists.
THOROUGH_SHARE = 0.08
TRAINING_POINTS_PER_LIST = 40  # the least that FAISS wants
RETRAIN_GROWTH = 4


class Vectors:
    """The vectors of one index. The caller must not run `add` during any other call."""

    def __init__(self, dimension: int, flat: Any = None, ivf: Any = None) -> None:
        self.dimension = dimension
        self.flat = flat or faiss.IndexScalarQuantizer(
            dimension, _CODES, faiss.METRIC_INNER_PRODUCT
        )
        self.ivf = ivf

    def __len__(self) -> int:
        return int(self.flat.ntotal)

    @property
    def nbytes(self) -> int:
        return len(self) * (self.dimension if self.ivf is None else 2 * self.dimension + 8)

    def add(self, vectors: NDArray[np.float32]) -> None:
        levels = self._levels(vectors)
        self.flat.add(levels)
        if self.ivf is not None:
            self.ivf.add(levels)

    def levels_at(self, slots: NDArray[Any] | slice) -> NDArray[np.float32]:
        """Return the quantized vectors in these slots, as floats that are not normalized."""
        if not len(self):
            return np.empty((0, self.dimension), np.float32)
        codes = faiss.rev_swig_ptr(self.flat.codes.data(), len(self) * self.dimension)
        signed = (codes.reshape(-1, self.dimension)[slots] ^ 0x80).view(np.int8)
        return np.asarray(signed, np.float32)

    def at(self, slots: NDArray[Any]) -> NDArray[np.float32]:
        """The unit vectors in these slots."""
        levels = self.levels_at(slots)
        faiss.normalize_L2(levels)
        return levels

    def search(
        self, queries: NDArray[np.float32], count: int, allowed: NDArray[np.bool_], effort: int
    ) -> NDArray[np.int64]:
        """Return for each query the nearest `count` slots among the `allowed`, best first.

        `effort` is about how many vectors IVF should compare.
        """
        choice = int(np.count_nonzero(allowed))
        count = min(count, choice)
        if not count:
            return np.empty((len(queries), 0), np.int64)
        if choice <= GATHERED and choice * 8 <= len(self):
            slots = allowed.nonzero()[0]
            order = np.argsort(-(queries @ self.levels_at(slots).T), axis=1)
            return np.asarray(slots[order[:, :count]], np.int64)

        faiss.omp_set_num_threads(1)  # holds for the calling thread only
        bitmap = np.packbits(allowed, bitorder="little") if choice < len(self) else None
        selector = None if bitmap is None else faiss.IDSelectorBitmap(bitmap)
        levels = self._levels(queries)
        if probes := self._probes(choice, max(effort, 10 * count)):
            params = faiss.SearchParametersIVF(sel=selector, nprobe=probes)
            found: NDArray[np.int64] = self.ivf.search(levels, count, params=params)[1]
            # A -1 means that the probed lists had too few allowed vectors. Then search exactly.
            if (found >= 0).all():
                return found
        params = None if selector is None else faiss.SearchParameters(sel=selector)
        return np.asarray(self.flat.search(levels, count, params=params)[1], np.int64)

    def _probes(self, choice: int, effort: int) -> int:
        """Return how many IVF lists to search so as to compare about `effort` allowed vectors.

        `choice` is the number of vectors that the filter allows. Returns 0 if the search should be
        exact instead.
        """
        if self.ivf is None:
            return 0
        if effort >= THOROUGH:
            effort = max(effort, int(THOROUGH_SHARE * len(self)))
        return math.ceil(self.ivf.nlist * effort / choice) if choice > effort else 0

    def wants_training(self, ivf_from: int) -> bool:
        if self.ivf is None:
            return len(self) >= ivf_from
        return bool(lists_for(len(self) // RETRAIN_GROWTH) > self.ivf.nlist)

    def training_sample(self) -> NDArray[np.float32]:
        wanted = lists_for(len(self)) * TRAINING_POINTS_PER_LIST
        return self.levels_at(np.random.default_rng(0).choice(len(self), wanted, replace=False))

    def _levels(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        scale = 127 * math.sqrt(self.dimension) / SPREAD
        return np.asarray(np.rint(vectors * scale).clip(-127, 127), np.float32)


def lists_for(size: int) -> int:
    return max(1, min(int(2 * math.sqrt(size)), size // TRAINING_POINTS_PER_LIST))


def train_ivf(sample: NDArray[np.float32]) -> Any:
    """Train an empty IVF index. Vectors added to it in slot order get their slots as ids."""
    faiss.omp_set_num_threads(1)
    dimension, lists = sample.shape[1], len(sample) // TRAINING_POINTS_PER_LIST
    centroids = faiss.IndexFlatIP(dimension)
    ivf = faiss.IndexIVFScalarQuantizer(
        centroids, dimension, lists, _CODES, faiss.METRIC_INNER_PRODUCT, False
    )
    ivf.train(sample)
    return ivf
