"""Plain preparation of columns: fill gaps, encode categories, standardise."""

from typing import Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Count, NonNegative, parameters
from phenocast.base import Step
from phenocast.forms.columns import Fill, Indicators, Scale, Take
from phenocast.forms.compose import Beside


class MedianImputer(Step):
    """Fill gaps with the training median, or with zero in a column that was never observed."""

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        observed = (column[~np.isnan(column)] for column in dense(self._training_matrix(X)).T)
        self.form_ = Fill(np.array([np.median(values) if len(values) else 0.0 for values in observed]))
        return self


@parameters
class OneHot(Step):
    """Replace categories by indicators, after the numeric columns. Missing is a level.

    Parameters
    ----------
    categorical
        The columns that hold codes.
    max_levels
        How many of the commonest levels get an indicator. Rare and unseen levels get none.
    """

    categorical: tuple[int, ...] = ()
    max_levels: Count = 30

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        X = dense(self._training_matrix(X))
        columns: list[int] = []
        levels: list[float] = []
        for column in self.categorical:
            values, counts = np.unique(X[:, column], return_counts=True)
            commonest = values[np.argsort(-counts, kind="stable")[: self.max_levels]]
            kept = commonest[1:] if len(values) == 2 else commonest  # one indicator tells two levels apart
            columns += [column] * len(kept)
            levels += list(kept)
        numeric = Take(np.setdiff1d(np.arange(X.shape[1]), np.array(self.categorical, dtype=np.intp)))
        self.form_ = (
            Beside((numeric, Indicators(np.array(columns), np.array(levels)))) if columns else numeric
        )
        return self


@parameters
class Standardise(Step):
    """Z-scores.

    Parameters
    ----------
    damping
        Added to each standard deviation, to keep near-constant columns small.
    """

    damping: NonNegative = 0.0

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        X = dense(self._training_matrix(X))
        if np.isnan(X).any():
            observed = np.ma.masked_invalid(X)
            center, spread = observed.mean(axis=0).filled(0), observed.std(axis=0).filled(0)
        else:
            center, spread = X.mean(axis=0), X.std(axis=0)
        constant = spread <= 1e-12 * np.abs(center)
        self.form_ = Scale(center, np.where(constant, 1.0, spread + self.damping))
        return self
