"""Choosing how many components a reducer keeps."""

from collections.abc import Callable
from functools import cache
from math import ceil
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Count, Folds, Natural, parameters
from phenocast.base import Step
from phenocast.models.forest import ForestClassifier
from phenocast.search.scoring import scorer
from phenocast.stats import splits
from phenocast.steps.reduce import Reducer

_COLUMNS = ["stage", "dimension", "reconstruction", "score", "combined"]


@parameters
class DimensionSearch(Step):
    """Fit a reducer at the dimension with the lowest combined score, sought coarsely and then finely.

    `trials_` has each candidate's numbers, and `n_components_` the choice.

    Parameters
    ----------
    reducer
        A `PrincipalComponents`, `VAE` or `ImportanceVAE`.
    max_components, n_coarse, n_fine
        `n_coarse` equal steps up to this or the table's width, then `n_fine` more within a step of the best.
    n_folds, n_trees, scoring
        The reducer and a forest are fitted in folds that keep subjects whole, and scored on held-out rows.
    max_rows
        A taller table is searched on a share of its subjects.
    """

    supervised = True
    reducer: Reducer
    max_components: Count | None = None
    n_coarse: Count = 10
    n_fine: Natural = 4
    n_folds: Folds = 3
    n_trees: Count = 100
    scoring: Literal["auroc", "accuracy"] = "auroc"
    max_rows: Count = 2000
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None) -> Self:
        X, y = self._training_classes(X, y)
        X, groups = dense(X), np.arange(len(y)) if groups is None else np.asarray(groups)
        most = min(X.shape[1], self.max_components or X.shape[1])
        self.n_components_, self.trials_ = ceil(most / 2), pd.DataFrame(columns=_COLUMNS)
        if folds := self._folds(y, groups):
            measure = self._measurer(X, y, groups, folds)
            step = most / self.n_coarse
            coarse = _stage("coarse", step * np.arange(1, self.n_coarse + 1), most, measure)
            nearby = np.linspace(-step, step, self.n_fine + 3)[1:-1]
            fine = _stage("fine", _best(coarse) + np.append(nearby, 0), most, measure)
            self.n_components_, self.trials_ = _best(fine), pd.concat([coarse, fine], ignore_index=True)
        self.reducer_ = self.settled().fit(X, y, groups)
        self.form_ = self.reducer_.export()
        return self

    def settled(self) -> Reducer:
        """The unfitted reducer at the chosen dimension."""
        return clone(self.reducer).set_params(n_components=self.n_components_)

    def _folds(self, y: Array, groups: Array) -> list[splits.Split]:
        parts = splits.subject_folds(y, groups, ceil(len(y) / self.max_rows), self.random_state)
        rows = max((part.test for part in parts), key=lambda rows: np.unique(y[rows]).size)
        folds = splits.inner_folds(y[rows], groups[rows], self.n_folds, self.random_state)
        return [splits.Split(rows[train], rows[test]) for train, test in folds]

    def _measurer(
        self, X: Array, y: Array, groups: Array, folds: list[splits.Split]
    ) -> Callable[[int], Array]:
        """A function from a dimension to its mean reconstruction error and score."""
        loss = scorer(self.scoring)
        reducers = [clone(self.reducer).prepare(X[train], y[train], groups[train]) for train, _ in folds]

        def on_fold(reducer: Reducer, dimension: int, train: Array, test: Array) -> tuple[float, float]:
            encode = reducer.compress(X[train], dimension).export().apply
            forest = ForestClassifier(self.n_trees, random_state=self.random_state)
            forest.fit(encode(X[train]), y[train], groups[train])
            probabilities = forest.predict_proba(encode(X[test]))
            codes = np.searchsorted(forest.classes_, y[test])
            return reducer.reconstruction_error(X[test]), 1 - loss(codes, probabilities)

        @cache
        def measure(dimension: int) -> Array:
            return np.mean(
                [on_fold(r, dimension, *fold) for r, fold in zip(reducers, folds, strict=True)], axis=0
            )

        return measure


def combined_score(reconstruction: Array, score: Array) -> Array:
    """Equations 7 to 9 of the CDORPF paper: each scaled from 0 to 1 over the candidates; lower is better."""

    def scaled(values: Array) -> Array:
        return (values - values.min()) / (np.ptp(values) or 1)

    return scaled(reconstruction) + 1 - scaled(score)


def _stage(name: str, wanted: Array, most: int, measure: Callable[[int], Array]) -> pd.DataFrame:
    dimensions = np.unique(np.clip(np.round(wanted), 1, most)).astype(int)
    reconstruction, score = np.transpose([measure(int(dimension)) for dimension in dimensions])
    values = (name, dimensions, reconstruction, score, combined_score(reconstruction, score))
    return pd.DataFrame(dict(zip(_COLUMNS, values, strict=True)))


def _best(stage: pd.DataFrame) -> int:
    return int(stage["dimension"].iloc[stage["combined"].argmin()])
