"""Recursive feature elimination, as a ranking from which any count can be read."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, Positive, parameters
from phenocast._util.rows import NO_ROW_DATA, RowData
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.models.forest import ForestClassifier
from phenocast.models.forest_bins import Binned
from phenocast.models.inputs import standardiser


def elimination_order(
    estimator: Any, X: Matrix, y: Array, step: float = 0.1, fewest: int = 1, rows: RowData = NO_ROW_DATA
) -> Array:
    """Column positions, best first, so that the first n are what elimination down to n keeps.

    Each round refits the estimator and drops its weakest columns: `step` of them, or, if `step` is
    below 1, that share of those left. The last round orders the `fewest` that then remain.
    """
    order = np.arange(X.shape[1])
    for columns, fitted in elimination_rounds(estimator, X, y, step, max(fewest, 1) + 1, rows):
        order[: len(columns)] = _best_first(columns, fitted)
    return order


def elimination_rounds(
    estimator: Any, X: Matrix, y: Array, step: float, fewest: int, rows: RowData
) -> Iterator[tuple[Array, Any]]:
    """Each round's columns with the estimator fitted on them, while at least `fewest` are left."""
    columns = np.arange(X.shape[1])
    binned = Binned.of(X) if isinstance(estimator, ForestClassifier) else None  # once for all rounds
    while len(columns) >= fewest:
        left = X[:, columns] if binned is None else binned.take(columns)
        fitted = rows.fit(clone(estimator), left, y)
        yield columns, fitted
        n_dropped = max(1, int(step * len(columns) if step < 1 else step))
        columns = np.sort(_best_first(columns, fitted)[:-n_dropped])


def _best_first(columns: Array, fitted: Any) -> Array:
    return columns[np.argsort(_importances(fitted), kind="stable")[::-1]]


@parameters
class ConsensusSelector(Step):
    """Keep the `n_features` that recursive elimination keeps under every one of `estimators`, best first.

    That is the intersection of the estimators' selections, each grown until they share enough.

    Parameters
    ----------
    estimators
        Models with `coef_` or `feature_importances_`. They see centred columns with gaps at the mean.
    n_features, step
        The columns to keep, and to drop in each round: a count or, below 1, a share of those left.

    Attributes
    ----------
    ranks_
        Estimators x columns: the smallest selection that holds the column.
    kept_
        The chosen columns. The first n of them are the consensus for any smaller count n.
    """

    supervised = True
    estimators: Annotated[Sequence[Any], Field(min_length=1)] = ()
    n_features: Count = 20
    step: Positive = 0.1

    def fit(self, X: Matrix, y: Array, **given: Array | None) -> Self:
        X, y = self._training_classes(X, y)
        rows = self._row_data(X, **given)
        centred = standardiser(X, rescale=False).apply(X).astype(np.float32, order="F")
        orders = [elimination_order(each, centred, y, self.step, 1, rows) for each in self.estimators]
        self.ranks_ = np.argsort(orders, axis=1) + 1
        self.kept_ = np.lexsort((self.ranks_.sum(axis=0), self.ranks_.max(axis=0)))[: self.n_features]
        self.form_ = Take(self.kept_)
        return self


def _importances(fitted: Any) -> Array:
    if hasattr(fitted, "coef_"):
        return np.square(np.atleast_2d(fitted.coef_)).sum(axis=0)
    if hasattr(fitted, "feature_importances_"):
        return fitted.feature_importances_
    raise InputError(
        f"{type(fitted).__name__} has neither coef_ nor feature_importances_, so it cannot rank features. "
        "Use a linear model or trees."
    )
