"""Recursive feature elimination, as a ranking from which any count can be read."""

from typing import Any

import numpy as np
from sklearn.base import clone

from phenocast.arrays import Array, Matrix
from phenocast.errors import InputError
from phenocast.estimator import fit_routed


def elimination_order(
    estimator: Any, X: Matrix, y: Array, step: float = 0.1, fewest: int = 1, **rows: Array | None
) -> Array:
    """Column positions, best first, so that the first n are what elimination down to n keeps.

    Each round refits the estimator and drops its weakest columns: `step` of them, or, if `step` is
    below 1, that share of those left. The last round orders the `fewest` that then remain.
    """
    order = np.arange(X.shape[1])
    n_left = len(order)
    while n_left > max(fewest, 1):
        columns = np.sort(order[:n_left])
        fitted = fit_routed(clone(estimator), X[:, columns], y, **rows)
        order[:n_left] = columns[np.argsort(_importances(fitted), kind="stable")[::-1]]
        n_left -= max(1, int(step * n_left if step < 1 else step))
    return order


def _importances(fitted: Any) -> Array:
    if hasattr(fitted, "coef_"):
        return np.square(np.atleast_2d(fitted.coef_)).sum(axis=0)
    if hasattr(fitted, "feature_importances_"):
        return fitted.feature_importances_
    raise InputError(
        f"{type(fitted).__name__} has neither coef_ nor feature_importances_, so it cannot rank features. "
        "Use a linear model or trees."
    )
