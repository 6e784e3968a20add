"""Chained equations: each missing cell predicted from the rest of its row."""

from dataclasses import dataclass

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.jit import kernel
from phenocast.forms.base import ColumnWise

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
        filled = np.ascontiguousarray(np.where(gaps, 0, (X - self.center) / self.scale))
        self.refine(filled, gaps, np.zeros(gaps.sum()), _MOST_ROUNDS)
        return np.where(gaps, np.clip(filled * self.scale + self.center, self.low, self.high), X)

    def predictions(self, Z: Array) -> Array:
        """Every cell of complete standardised rows, as its equation gives it."""
        return Z @ self.basis @ self.loadings.T - Z * self._own() + self.intercept

    def refine(self, Z: Array, gaps: Array, residuals: Array, n_rounds: int) -> None:
        """In place, set each gap of standardised rows to its prediction plus its residual, listed by row."""
        limits = ((self.low - self.center) / self.scale, (self.high - self.center) / self.scale)
        equations = (self.basis, self.loadings, self._own(), self.intercept)
        _refine(Z, np.ascontiguousarray(gaps), residuals, n_rounds, *equations, *limits)

    def _own(self) -> Array:
        return np.einsum("jk,jk->j", self.basis, self.loadings)


@kernel(fastmath={"reassoc", "contract"})
def _refine(
    rows: Array,
    gaps: Array,
    residuals: Array,
    n_rounds: int,
    basis: Array,
    loadings: Array,
    own: Array,
    intercept: Array,
    low: Array,
    high: Array,
) -> None:
    n_columns, rank = basis.shape
    first_gap = 0
    for i in range(len(rows)):
        missing = np.flatnonzero(gaps[i])
        if not len(missing):
            continue
        projected = np.zeros(rank)
        for column in range(n_columns):
            value = rows[i, column]
            for k in range(rank):
                projected[k] += value * basis[column, k]
        for _ in range(n_rounds):
            largest = 0.0
            for position, j in enumerate(missing):
                estimate = intercept[j] - own[j] * rows[i, j] + residuals[first_gap + position]
                for k in range(rank):
                    estimate += projected[k] * loadings[j, k]
                change = min(max(estimate, low[j]), high[j]) - rows[i, j]
                rows[i, j] += change
                for k in range(rank):
                    projected[k] += change * basis[j, k]
                largest = max(largest, abs(change))
            if largest < _SETTLED:
                break
        first_gap += len(missing)
