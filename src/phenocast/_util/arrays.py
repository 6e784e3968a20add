"""Names for the array types that pass between rooms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Array = NDArray[Any]
type Matrix = Any  # samples x columns: a dense array or a SciPy CSR array


def dense(X: Matrix) -> Array:
    """The same values as a dense float64 array."""
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def per_class(scores: Array) -> Array:
    """Widen probabilities from one column (the second of two classes) to one column per class."""
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


def compact(probabilities: Array) -> Array:
    """The inverse of `per_class`: two classes need only the second one's column."""
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


def has_values(X: Matrix) -> Array:
    """Whether each row has a cell that is not missing."""
    if not sparse.issparse(X):
        return ~np.isnan(X).all(axis=1)
    X = sparse.csr_array(X)
    return np.diff(np.searchsorted(np.flatnonzero(np.isnan(X.data)), X.indptr)) < X.shape[1]


def with_gaps(X: sparse.csr_array, rows: Array) -> sparse.csr_array:
    """These rows, where -1 is a row whose every cell is missing."""
    if (rows < 0).any():
        X = sparse.vstack([X, sparse.csr_array(np.full((1, X.shape[1]), np.nan))], format="csr")
    return X[rows]
