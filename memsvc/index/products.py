"""Dot products of unit vectors, computed on the calling thread.

NumPy's matrix product wakes BLAS threads that spin and slow down other recalls. FAISS can be
limited to one thread.
"""

import faiss
import numpy as np
from numpy.typing import NDArray


def of_all(rows: NDArray[np.float32], columns: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the matrix of dot products of each vector in `rows` with each vector in `columns`."""
    faiss.omp_set_num_threads(1)  # holds for the calling thread only
    return np.asarray(1 - faiss.pairwise_distances(rows, columns) / 2)


def of_partners(vectors: NDArray[np.float32], partners: NDArray[np.int64]) -> NDArray[np.float32]:
    """Return a matrix whose [i, j] is the dot product of vectors `i` and `partners[i, j]`.

    Where the partner is -1, the entry is meaningless.
    """
    faiss.omp_set_num_threads(1)
    vectors = np.ascontiguousarray(vectors, np.float32)
    partners = np.ascontiguousarray(partners, np.int64)
    found = np.empty(partners.shape, np.float32)
    pointers = map(faiss.swig_ptr, (found, vectors, vectors, partners))
    faiss.fvec_inner_products_by_idx(*pointers, vectors.shape[1], *partners.shape)
    return found
