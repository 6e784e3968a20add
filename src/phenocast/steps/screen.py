"""Narrowing a wide, sparse table to what a model for dense ones can take."""

from typing import Self

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Count, parameters
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.forms.records import FourthRoot
from phenocast.stats.losses import Loss
from phenocast.stats.sparse_columns import SparseColumns

_MOST_CELLS, _FEWEST_COLUMNS = 15_000_000, 30


@parameters
class Screen(Step):
    """Keep the columns whose fourth roots are each most associated with the outcome.

    Parameters
    ----------
    n_columns
        At most this many, and fewer where they would make a dense matrix of over 15 million cells.
    """

    supervised = True
    n_columns: Count = 300

    def fit(self, X: Matrix, y: Array) -> Self:
        columns = SparseColumns(FourthRoot().apply(sparse.csr_array(self._training_matrix(X))))
        strength = (columns.covariances(Loss.of(y).residuals()) ** 2).sum(axis=1)
        n_kept = min(self.n_columns, max(_FEWEST_COLUMNS, _MOST_CELLS // len(y)))
        self.form_ = Take(np.sort(np.argsort(-strength, kind="stable")[:n_kept]))
        return self
