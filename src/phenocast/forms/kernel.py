"""Scores that are weighted sums of similarities to stored rows."""

from dataclasses import dataclass

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form

_BLOCK_CELLS = 2**22


def radial_kernel(X: Array, points: Array, gamma: float) -> Array:
    """exp(-gamma * squared distance) from each row to each point, in the inputs' precision."""

    def widened(rows: Array, norm_first: bool) -> Array:
        norms = -gamma * np.square(rows).sum(axis=1)
        extra = (norms, np.ones_like(norms))
        return np.column_stack([(2 * gamma) ** 0.5 * rows, *(extra if norm_first else extra[::-1])])

    # With the norms as two more columns, one product gives the whole exponent.
    exponent = widened(X, True) @ widened(points, False).T
    return np.exp(exponent, out=exponent)


@dataclass(frozen=True, eq=False)
class Radial(Form):
    """The radial kernel between a row and `points`, times `weights`, plus an intercept."""

    kind = "radial"
    holds_rows = True
    points: Array
    weights: Array  # points x outputs
    intercept: Array
    gamma: float

    def apply(self, X: Matrix) -> Array:
        X = dense(X)
        blocks = np.array_split(X, 1 + len(X) * len(self.points) // _BLOCK_CELLS)
        scores = [radial_kernel(block, self.points, self.gamma) @ self.weights for block in blocks]
        return np.vstack(scores) + self.intercept
