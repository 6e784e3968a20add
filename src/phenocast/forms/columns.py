"""Column maps: forms that pick, scale, fill or encode columns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import ColumnWise, Form


def copied_from(columns: Array, n_inputs: int) -> sparse.csr_array:
    """The sources of outputs that each come from one input column."""
    return sparse.csr_array(
        (np.ones(len(columns)), columns, np.arange(len(columns) + 1)), shape=(len(columns), n_inputs)
    )


@dataclass(frozen=True, eq=False)
class Take(Form):
    """Keep these columns, in this order."""

    kind = "take"
    columns: Array
    densify: bool = True

    def apply(self, X: Matrix) -> Matrix:
        kept = X[:, self.columns]
        return dense(kept) if self.densify else kept

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return copied_from(self.columns, n_inputs)


@dataclass(frozen=True, eq=False)
class Scale(ColumnWise):
    """(x - center) / scale."""

    kind = "scale"
    center: Array
    scale: Array

    def apply(self, X: Matrix) -> Array:
        return (dense(X) - self.center) / self.scale


@dataclass(frozen=True, eq=False)
class SoftLog(ColumnWise):
    """asinh(x / bend), which is straight near zero and a logarithm beyond. A bend of 0 leaves x as it is."""

    kind = "soft-log"
    bends: Array

    def apply(self, X: Matrix) -> Array:
        X, bent = np.array(dense(X)), self.bends > 0
        X[:, bent] = np.arcsinh(X[:, bent] / self.bends[bent])
        return X


@dataclass(frozen=True, eq=False)
class Fill(ColumnWise):
    """Replace each column's missing values by a constant."""

    kind = "fill"
    values: Array

    def apply(self, X: Matrix) -> Array:
        X = dense(X)
        return np.where(np.isnan(X), self.values, X)


@dataclass(frozen=True, eq=False)
class Indicators(Form):
    """Output i is 1 where column `columns[i]` equals `levels[i]`. A NaN level matches missing values."""

    kind = "indicators"
    columns: Array
    levels: Array

    def apply(self, X: Matrix) -> Array:
        X = dense(X)
        matches = np.empty((len(X), len(self.columns)))
        for column in np.unique(self.columns):
            outputs = np.flatnonzero(self.columns == column)
            values, levels = X[:, [column]], self.levels[outputs]
            matches[:, outputs] = (values == levels) | (np.isnan(values) & np.isnan(levels))
        return matches

    def sources(self, n_inputs: int) -> sparse.csr_array:
        return copied_from(self.columns, n_inputs)


@dataclass(frozen=True, eq=False)
class Products(Form):
    """The columns, then `weights` times columns `first` times columns `second`.

    Each factor gets half of a product's credit, which for centred columns is its Shapley value.
    """

    kind = "products"
    first: Array
    second: Array
    weights: Array

    def apply(self, X: Matrix) -> Array:
        X = dense(X)
        return np.hstack([X, self.weights * X[:, self.first] * X[:, self.second]])

    def sources(self, n_inputs: int) -> sparse.csr_array:
        halves = (copied_from(self.first, n_inputs) + copied_from(self.second, n_inputs)) / 2
        return sparse.vstack([sparse.eye_array(n_inputs), halves], format="csr")
