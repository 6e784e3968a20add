"""The pieces of a cubic spline, in the shape in which papers print it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form
from phenocast.forms.columns import copied_from


@dataclass(frozen=True, eq=False)
class Cubes(Form):
    """Output i is max(x - knots[i], 0) cubed, where x is column `columns[i]`."""

    kind = "cubes"
    columns: Array
    knots: Array

    def apply(self, X: Matrix) -> Array:
        cubes = dense(X)[:, self.columns]
        for column, knot in zip(cubes.T, self.knots, strict=True):  # one at a time, to stay in the cache
            beyond = np.maximum(column - knot, 0)
            column[:] = beyond * beyond * beyond
        return cubes

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return copied_from(self.columns, n_inputs)
