"""Cross-validation whose fold models are the final model."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast.base import Classifier
from phenocast.forms.base import Form
from phenocast.forms.compose import Sum, chain
from phenocast.forms.linear import Link
from phenocast.models.stages import Stage, best_stages
from phenocast.pipeline import fit_steps
from phenocast.stats import splits
from phenocast.stats.losses import LogLoss


class FoldAverage(Classifier):
    """Grow a model on each subject fold, stop all where held-out log loss is least, and average log-odds.

    One pass thus chooses the model's size (`size_`), gives `held_out_`, and needs no refit.
    `model` has `stages` and `patience`, as `BoostedClassifier` and `SplineClassifier` do; the transformers
    in `steps` are fitted before it in each fold. With `n_fitted`, only that many of the folds are used, and
    `held_out_` is NaN for the rows of the others.
    """

    def __init__(
        self,
        model: Any,
        steps: Sequence[Any] = (),
        n_folds: int = 5,
        n_fitted: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.model = model
        self.steps = steps
        self.n_folds = n_folds
        self.n_fitted = n_fitted
        self.random_state = random_state

    def fit(self, X: Matrix, y: Array, groups: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        folds = splits.inner_folds(y, groups, self.n_folds, self.random_state)[: self.n_fitted]
        everyone = np.arange(len(y))
        used = folds or [splits.Split(everyone, everyone[:0])]
        fronts, paths = zip(*(self._path(X, y, groups, split) for split in used), strict=True)
        if folds:
            held_out = LogLoss.of(y).take(np.concatenate([test for _, test in folds]))
            stages = best_stages(paths, held_out, self.model.patience)
        else:  # too few subjects to hold any out: take the most cautious model
            stages = (next(paths[0]),)
        self.size_ = stages[0].size
        n_outputs = stages[0].scores.shape[1]
        self.held_out_ = np.full((len(y), n_outputs), np.nan)
        for (_, test), stage in zip(folds, stages, strict=False):
            self.held_out_[test] = Link().apply(stage.scores)
        members = tuple(chain(front, stage.export()) for front, stage in zip(fronts, stages, strict=True))
        self.form_ = chain(Sum(members, np.full(len(members), 1 / len(members)), np.zeros(n_outputs)), Link())
        return self

    def _path(
        self, X: Matrix, y: Array, groups: Array | None, split: splits.Split
    ) -> tuple[Form, Iterator[Stage]]:
        train, test = split
        subjects = None if groups is None else np.asarray(groups)[train]
        steps, X_train, y_train, _ = fit_steps(self.steps, X[train], y[train], groups=subjects)
        front = chain(*(step.export() for step in steps))
        return front, self.model.stages(X_train, y_train, front.apply(X[test]), y[test])
