"""A logarithm for the columns that need one."""

from typing import Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import parameters
from phenocast.base import Step
from phenocast.forms.columns import SoftLog

_FEW_VALUES = 5
_LEAST_GAIN = 0.1  # in log-likelihood a row; a lognormal column whose log has a spread of 0.4 gains this
_MOST_ROWS = 5000


@parameters
class Unskew(Step):
    """Put each long-tailed column on a scale that is logarithmic away from zero. Outcomes play no part.

    Left as it is, such a column gives a linear model a few huge values and no contrast among the rest.

    Parameters
    ----------
    categorical
        The columns that hold codes, which are left alone.
    """

    categorical: tuple[int, ...] = ()

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        X = dense(self._training_matrix(X))
        columns = enumerate(X[:: len(X) // _MOST_ROWS + 1].T)
        self.form_ = SoftLog(np.array([0.0 if i in self.categorical else _bend(x) for i, x in columns]))
        return self


def _bend(column: Array) -> float:
    """The power of two at which the scale should turn logarithmic to look most normal, or 0 for none."""
    x = column[~np.isnan(column)]
    if len(np.unique(x)) <= _FEW_VALUES:
        return 0.0
    smallest, largest = np.log2(np.quantile(np.abs(x[x != 0]), [0.05, 1]))
    bends = 2 ** np.arange(np.floor(smallest), np.ceil(largest) + 1)
    slopes = -np.log(np.hypot(x[:, None], bends)).mean(axis=0)
    gains = np.log(x.std() / np.arcsinh(x[:, None] / bends).std(axis=0)) + slopes
    return float(bends[gains.argmax()]) if gains.max() > _LEAST_GAIN else 0.0
