"""Cross-validation whose fold models are the final model."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import Count, Folds, parameters
from phenocast._util.rows import RowData
from phenocast.base import Wrapper
from phenocast.forms.base import Form
from phenocast.forms.compose import Sum, chain
from phenocast.models.stages import Stage, best_stages
from phenocast.pipeline import exported, fit_steps
from phenocast.stats import splits


@parameters
class FoldAverage(Wrapper):
    """Grow a model on each subject fold, stop all where held-out loss is least, and average their scores.

    One pass thus chooses the model's size (`size_`), gives `held_out_`, and needs no refit.

    Parameters
    ----------
    model
        It has `stages` and `patience`, as `BoostedClassifier` and `SplineClassifier` do.
    steps
        Transformers, fitted before the model in each fold.
    n_folds, n_fitted
        The folds, and how many of them to use. `held_out_` is NaN for the rows of the others.
    """

    model: Any
    steps: Sequence[Any] = ()
    n_folds: Folds = 5
    n_fitted: Count | None = None
    random_state: int | None = None

    def _wrapped(self) -> Any:
        return self.model

    def fit(self, X: Matrix, y: Array, groups: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        folds = splits.inner_folds(y, groups, self.n_folds, self.random_state)[: self.n_fitted]
        loss, everyone = self.model._loss(y), np.arange(len(y))
        used = folds or [splits.Split(everyone, everyone[:0])]
        fronts, paths = zip(*(self._path(X, y, groups, split) for split in used), strict=True)
        if folds:
            held_out = loss.take(np.concatenate([test for _, test in folds]))
            stages = best_stages(paths, held_out, self.model.patience)
        else:  # too few subjects to hold any out: take the most cautious model
            stages = (next(paths[0]),)
        self.size_ = stages[0].size
        n_outputs = stages[0].scores.shape[1]
        self.held_out_ = np.full((len(y), n_outputs), np.nan)
        for (_, test), stage in zip(folds, stages, strict=False):
            self.held_out_[test] = loss.link.apply(stage.scores)
        members = tuple(chain(front, stage.export()) for front, stage in zip(fronts, stages, strict=True))
        self.form_ = chain(
            Sum(members, np.full(len(members), 1 / len(members)), np.zeros(n_outputs)), loss.link
        )
        return self

    def _path(
        self, X: Matrix, y: Array, groups: Array | None, split: splits.Split
    ) -> tuple[Form, Iterator[Stage]]:
        train, test = split
        steps, X_train, y_train, _ = fit_steps(self.steps, X[train], y[train], RowData(groups).take(train))
        front = exported(steps)
        return front, self.model.stages(X_train, y_train, front.apply(X[test]), y[test])
