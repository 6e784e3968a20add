"""Forms for blocks of measurements, and for samples that lack a whole block."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phenocast._util.arrays import Array, Matrix, dense, has_values
from phenocast.forms.base import ColumnWise, Form

# With fewer features, samples are not sized: in a small panel, the level of them all may be the signal.
SIZING_FEATURES = 50


@dataclass(frozen=True, eq=False)
class WherePresent(Form):
    """`form` of the rows that have any value. The others get `neutral`."""

    kind = "where-present"
    form: Form
    neutral: Array

    def apply(self, X: Matrix) -> Array:
        outputs, present = np.tile(self.neutral, (X.shape[0], 1)), has_values(X)
        if present.any():
            outputs[present] = dense(self.form.apply(X[present]))
        return outputs

    def sources(self, n_inputs: int) -> sparse.csr_array | None:
        return self.form.sources(n_inputs)


@dataclass(frozen=True, eq=False)
class LogIntensities(ColumnWise):
    """ln(x / size + floor). A row's size is its median ratio to `reference`, where that is given."""

    kind = "log-intensities"
    reference: Array  # NaN for a column that takes no part in the size
    floor: Array

    def apply(self, X: Matrix) -> Array:
        return np.log(self.sized(X) + self.floor)

    def sized(self, X: Matrix) -> Array:
        X = np.maximum(dense(X), 0)
        return X / self.sizes(X)[:, None]

    def sizes(self, X: Array) -> Array:
        ratios = X / self.reference
        ratios[~(ratios > 0)] = np.nan
        sizes, known = np.ones(len(X)), ~np.isnan(ratios).all(axis=1)
        sizes[known] = np.nanmedian(ratios[known], axis=1)
        return sizes
