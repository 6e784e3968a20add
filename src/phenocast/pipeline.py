"""A small pipeline that carries subjects through samplers, which imbalanced-learn's does not."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix, compact
from phenocast.base import Classifier, Sampler, fit_routed, routed, settled, take_rows
from phenocast.forms.compose import chain
from phenocast.stats import splits


def fit_steps(
    steps: Sequence[Any], X: Matrix, y: Array, **rows: Array | None
) -> tuple[list[Any], Matrix, Array, dict[str, Array | None]]:
    """Fit copies of transformers and samplers in turn. Returns them with the rows that come out."""
    fitted = [clone(step) for step in steps]
    for step in fitted:
        if isinstance(step, Sampler):
            X, y, source = step.resample(X, y, **routed(step.resample, rows))
            rows = take_rows(rows, source)
        else:
            X = step.fit_transform(X, y, **routed(step.fit, rows))
    return fitted, X, y, rows


class Pipeline(Classifier):
    """Transformers and samplers, then a classifier. The fitted copies are in `steps_`."""

    def __init__(self, steps: Sequence[Any]) -> None:
        self.steps = steps

    def fit(self, X: Matrix, y: Array, **rows: Array | None) -> Self:
        X, y = self._training_data(X, y)
        front, X, y, rows = fit_steps(self.steps[:-1], X, y, **rows)
        final = fit_routed(clone(self.steps[-1]), X, y, **rows)
        self.steps_ = [*front, final]
        self.form_ = chain(*(step.export() for step in self.steps_ if not isinstance(step, Sampler)))
        label_free = not any(isinstance(step, Sampler) or step.supervised for step in front)
        self.held_out_ = getattr(final, "held_out_", None) if label_free else None
        return self

    def settled(self) -> Pipeline:
        return Pipeline([settled(step) for step in self.steps_])


def cross_fitted(
    estimator: Any, X: Matrix, y: Array, n_folds: int, seed: int | None, **rows: Array | None
) -> Array:
    """Each row's probabilities from a copy fitted without its subject. NaN where no fold could score it."""
    n_classes = len(np.unique(y))
    probabilities = np.full((len(y), n_classes), np.nan)
    for train, test in splits.inner_folds(y, rows.get("groups"), n_folds, seed):
        fitted = fit_routed(clone(estimator), X[train], y[train], **take_rows(rows, train))
        probabilities[test] = fitted.predict_proba(X[test])
    return compact(probabilities)
