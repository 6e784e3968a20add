"""Choosing columns without the outcome: by position, or by how often they are missing."""

from typing import Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Share, parameters
from phenocast.base import Step
from phenocast.forms.columns import Take


@parameters
class KeepColumns(Step):
    """Keep some columns.

    Parameters
    ----------
    columns
        Their positions.
    """

    columns: tuple[int, ...] = (0,)

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self._training_matrix(X)
        self.form_ = Take(np.array(self.columns, dtype=np.intp))
        return self


@parameters
class DropIncomplete(Step):
    """Drop the columns that are often missing, but never all.

    Parameters
    ----------
    max_missing
        The largest share of training rows that a kept column may lack.
    """

    max_missing: Share = 0.7

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        missing = np.isnan(dense(self._training_matrix(X))).mean(axis=0)
        self.form_ = Take(np.flatnonzero(missing <= max(self.max_missing, missing.min())))
        return self
