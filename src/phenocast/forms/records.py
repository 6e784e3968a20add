"""A form for the sparse summaries of patient records."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast.forms.base import ColumnWise


@dataclass(frozen=True, eq=False)
class FourthRoot(ColumnWise):
    """With the value's sign, so that a first record counts for more than a tenth. Sparse stays sparse."""

    kind = "fourth-root"

    def apply(self, X: Matrix) -> Matrix:
        if not sparse.issparse(X):
            return _root(X)
        X = sparse.csr_array(X)
        return sparse.csr_array((_root(X.data), X.indices, X.indptr), X.shape)


def _root(values: Array) -> Array:
    roots = np.abs(values)
    return np.copysign(np.sqrt(np.sqrt(roots, roots), roots), values, roots)
