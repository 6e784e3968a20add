"""Choosing columns without the outcome: by position, or by how often they are missing."""

from typing import Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.base import Step
from phenocast.forms.columns import Take


class KeepColumns(Step):
    """Keep the columns at these positions."""

    def __init__(self, columns: tuple[int, ...] = (0,)) -> None:
        self.columns = columns

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        self._training_matrix(X)
        self.form_ = Take(np.array(self.columns, dtype=np.intp))
        return self


class DropIncomplete(Step):
    """Drop the columns that are missing in more than `max_missing` of the training rows, but never all."""

    def __init__(self, max_missing: float = 0.7) -> None:
        self.max_missing = max_missing

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        missing = np.isnan(dense(self._training_matrix(X))).mean(axis=0)
        self.form_ = Take(np.flatnonzero(missing <= max(self.max_missing, missing.min())))
        return self
