"""Columns on a common bell-shaped scale, and their products: a smooth surface for a linear model."""

from typing import Self

import numpy as np
from scipy.special import ndtri

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Natural, Positive, parameters
from phenocast.base import Step
from phenocast.forms.columns import Products
from phenocast.forms.curves import Curve, Curves
from phenocast.models.spline_terms import knots_of


@parameters
class NormalScores(Step):
    """Map each column's quantiles to a standard normal's, level beyond its tails. A gap becomes the mean, 0.

    A column of two values is only centred and set two apart, so that a rare level does not become an outlier.
    """

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        X = dense(self._training_matrix(X))
        self.form_ = Curves.of([_normal_curve(column, x) for column, x in enumerate(X.T)])
        return self


def _normal_curve(column: int, x: Array) -> Curve:
    observed = np.sort(x[~np.isnan(x)]) if not np.isnan(x).all() else np.zeros(1)
    knots = knots_of(observed)
    ranks = (np.searchsorted(observed, knots) + np.searchsorted(observed, knots, "right")) / 2
    values = ndtri(ranks / len(observed)) if len(knots) > 2 else 2.0 * np.arange(len(knots))
    mapped = np.interp(observed, knots, values)
    return Curve(column, knots, (values - mapped.mean()) / ((len(knots) > 2 and mapped.std()) or 1), 0.0)


@parameters
class Interactions(Step):
    """Append the squares and pairwise products of the columns that vary most. Centre the columns first.

    Parameters
    ----------
    max_columns
        How many columns take part.
    share
        The products' variance in all, over the columns' own. A ridge then expects that much less of them.
    """

    allow_nan = False
    max_columns: Natural = 20
    share: Positive = 1.0

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        variances = dense(self._training_matrix(X)).var(axis=0)
        chosen = np.sort(np.argsort(-variances.round(6), kind="stable")[: self.max_columns])
        first, second = chosen[np.array(np.triu_indices(len(chosen)))]
        weights = np.sqrt(self.share / (variances.sum() or 1) * np.where(first == second, 0.5, 1))
        self.form_ = Products(first, second, weights)
        return self
