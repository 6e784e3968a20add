"""Chained equations: each missing cell predicted from the rest of its row."""

from dataclasses import dataclass

import numpy as np

from phenocast.arrays import Array, Matrix, dense
from phenocast.forms.base import ColumnWise
from phenocast.jit import kernel

_MOST_ROUNDS = 30
_SETTLED = 1e-4  # in standardised units


@dataclass(frozen=True, eq=False)
class ChainedEquations(ColumnWise):
    """One linear equation for each standardised column, applied in turn to a row's gaps until they settle.

    Column j's coefficients are `basis @ loadings[j]`, less its own. So a wide table needs two arrays of its
    own size, not one of columns x columns. Estimates stay within `low` and `high`, the training range.
    """

    kind = "chained-equations"
    center: Array
    scale: Array
    low: Array
    high: Array
    basis: Array  # columns x rank
    loadings: Array  # columns x rank
    intercept: Array

    def apply(self, X: Matrix) -> Array:
        X = dense(X)
        gaps = np.isnan(X)
        if not gaps.any():
            return X
        filled = self.settle(np.where(gaps, 0, (X - self.center) / self.scale), gaps)
        return np.where(gaps, np.clip(filled * self.scale + self.center, self.low, self.high), X)

    def settle(self, start: Array, gaps: Array) -> Array:
        """Standardised rows with their gaps refined from the values in `start`."""
        filled = np.array(start, order="C")
        low, high = (self.low - self.center) / self.scale, (self.high - self.center) / self.scale
        _settle(filled, np.ascontiguousarray(gaps), self.basis, self.loadings, self.intercept, low, high)
        return filled


@kernel(fastmath={"reassoc", "contract"})
def _settle(
    rows: Array, gaps: Array, basis: Array, loadings: Array, intercept: Array, low: Array, high: Array
) -> None:
    n_columns, rank = basis.shape
    own = np.zeros(n_columns)
    for j in range(n_columns):
        for k in range(rank):
            own[j] += basis[j, k] * loadings[j, k]
    for i in range(len(rows)):
        missing = np.flatnonzero(gaps[i])
        if not len(missing):
            continue
        projected = np.zeros(rank)
        for j in range(n_columns):
            value = rows[i, j]
            for k in range(rank):
                projected[k] += value * basis[j, k]
        for _ in range(_MOST_ROUNDS):
            largest = 0.0
            for j in missing:
                estimate = intercept[j] - own[j] * rows[i, j]
                for k in range(rank):
                    estimate += projected[k] * loadings[j, k]
                change = min(max(estimate, low[j]), high[j]) - rows[i, j]
                rows[i, j] += change
                for k in range(rank):
                    projected[k] += change * basis[j, k]
                largest = max(largest, abs(change))
            if largest < _SETTLED:
                break
