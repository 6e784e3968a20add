"""Column maps through small tables: a broken line for a number, a lookup for a category."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form
from phenocast.forms.columns import copied_from


@dataclass(frozen=True)
class Curve:
    """A function of one column. `unseen` is None for a number, else the value of a level that is no knot."""

    column: int
    knots: Array  # increasing
    values: Array
    missing: float
    unseen: float | None = None


@dataclass(frozen=True, eq=False)
class Curves(Form):
    """Output i maps column `columns[i]` through the knots and values from `starts[i]` to `starts[i + 1]`.

    A number is interpolated, and stays level beyond the end knots. A category is looked up.
    """

    kind = "curves"
    columns: Array
    starts: Array
    knots: Array
    values: Array
    missing: Array
    unseen: Array  # NaN for a number

    @classmethod
    def of(cls, curves: list[Curve]) -> Curves:
        return cls(
            columns=np.array([curve.column for curve in curves], dtype=np.int64),
            starts=np.cumsum([0, *(len(curve.knots) for curve in curves)]),
            knots=np.concatenate([np.empty(0), *(curve.knots for curve in curves)]),
            values=np.concatenate([np.empty(0), *(curve.values for curve in curves)]),
            missing=np.array([curve.missing for curve in curves], dtype=np.float64),
            unseen=np.array([curve.unseen for curve in curves], dtype=np.float64),
        )

    def apply(self, X: Matrix) -> Array:
        X = dense(X)
        outputs = np.empty((len(self.columns), len(X)))
        for i, column in enumerate(self.columns):
            x, part = np.ascontiguousarray(X[:, column]), slice(self.starts[i], self.starts[i + 1])
            knots, values = self.knots[part], self.values[part]
            if np.isnan(self.unseen[i]):
                outputs[i] = np.interp(x, knots, values)
            else:
                nearest = np.minimum(np.searchsorted(knots, x), len(knots) - 1)
                outputs[i] = np.where(knots[nearest] == x, values[nearest], self.unseen[i])
            outputs[i, np.isnan(x)] = self.missing[i]
        return outputs.T

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return copied_from(self.columns, n_inputs)
