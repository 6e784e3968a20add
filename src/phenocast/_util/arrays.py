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
