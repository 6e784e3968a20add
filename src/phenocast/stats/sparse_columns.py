"""Each column of a sparse matrix against some residuals, without centring it."""

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array


class SparseColumns:
    def __init__(self, X: sparse.csr_array) -> None:
        self.X = X
        squares = sparse.csr_array((X.data**2, X.indices, X.indptr), X.shape)
        self.mean, mean_square = (np.full(X.shape[0], 1 / X.shape[0]) @ part for part in (X, squares))
        variance = mean_square - self.mean**2
        self.spread = np.where(variance > 1e-9 * mean_square, np.sqrt(np.abs(variance)), np.inf)

    def covariances(self, residuals: Array) -> Array:
        """Columns x outputs: the sums of the residuals times each standardised column."""
        return (self.X.T @ residuals - np.outer(self.mean, residuals.sum(axis=0))) / self.spread[:, None]
