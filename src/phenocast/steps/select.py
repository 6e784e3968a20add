"""Feature selection: one feature per correlated group, and elimination down to the best count."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Count, Folds, Positive, Share, parameters
from phenocast._util.rows import RowData
from phenocast.base import Step
from phenocast.forms.columns import Take
from phenocast.models.inputs import standardiser
from phenocast.search.scoring import log_loss, predicted
from phenocast.stats import splits
from phenocast.steps.eliminate import elimination_order, elimination_rounds

_BLOCK = 256  # rows of the correlation matrix held at a time


@parameters
class CorrelationFilter(Step):
    """Keep the first column of each correlated group, and drop constant columns. The outcome plays no part.

    Gaps count as the column's mean, so columns that are missing in different rows seem less alike.
    `representative_` holds, for each column, the kept column that stands for it, or -1 if it is constant.

    Parameters
    ----------
    threshold
        A kept column stands for every later one whose absolute Pearson correlation with it is above this.
    """

    threshold: Share = 0.9

    def fit(self, X: Matrix, y: Array | None = None) -> Self:
        X = self._training_matrix(X)
        z = standardiser(X).apply(X)
        self.representative_ = np.full(X.shape[1], -1)
        open_columns = np.ptp(z, axis=0) > 0
        while len(block := np.flatnonzero(open_columns)[:_BLOCK]):
            alike = np.abs(z[:, block].T @ z) > self.threshold * len(z)
            for column, partners in zip(block, alike, strict=True):
                if open_columns[column]:
                    partners[column] = True
                    self.representative_[partners & open_columns] = column
                    open_columns &= ~partners
        kept = np.flatnonzero(self.representative_ == np.arange(X.shape[1]))
        self.kept_ = kept if len(kept) else np.zeros(1, dtype=np.intp)
        self.form_ = Take(self.kept_)
        return self


@parameters
class RecursiveElimination(Step):
    """Drop an estimator's weakest columns in rounds, down to the count with the least held-out log loss.

    `kept_` holds the columns, and `curve_` each count's `loss` and its `standard_error`.

    Parameters
    ----------
    estimator
        A model with `coef_` or `feature_importances_`.
    n_features, step
        The columns to keep, if not to be cross-validated, and to drop in each round (below 1: a share).
    n_folds
        Each subject fold runs its own elimination, so no row scores a ranking that it helped to make.
    """

    supervised = True
    estimator: Any
    n_features: Count | None = None
    step: Positive = 0.1
    n_folds: Folds = 5
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None) -> Self:
        X, y = (self._training_classes if is_classifier(self.estimator) else self._training_outcome)(X, y)
        folds = [] if self.n_features else splits.inner_folds(y, groups, self.n_folds, self.random_state)
        losses = pd.DataFrame([self._losses(X, y, groups, split) for split in folds], dtype=float)
        self.curve_ = pd.DataFrame({"loss": losses.mean(), "standard_error": losses.sem()}).sort_index()
        count = self.n_features or (int(self.curve_["loss"].idxmin()) if folds else X.shape[1])
        self.kept_ = np.sort(
            elimination_order(self.estimator, X, y, self.step, count, RowData(groups))[:count]
        )
        self.form_ = Take(self.kept_)
        return self

    def settled(self) -> Self:
        return clone(self).set_params(n_features=len(self.kept_))

    def _losses(self, X: Matrix, y: Array, groups: Array | None, split: splits.Split) -> dict[int, float]:
        train, test = split
        held = X[test]
        return {
            len(columns): log_loss(y[test], predicted(fitted, held[:, columns]))
            for columns, fitted in elimination_rounds(
                self.estimator, X[train], y[train], self.step, 1, RowData(groups).take(train)
            )
        }
