"""Tune a pool and its dynamic ensembles at each number of features, and keep the fewest that will do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix, compact, dense
from phenocast._util.errors import InputError, suggestion
from phenocast._util.parameters import Count, Folds, NonNegative, parameters
from phenocast._util.rows import RowData
from phenocast.base import Classifier
from phenocast.ensembles.dynamic import DynamicEnsemble, mean_auroc
from phenocast.forms.base import Form
from phenocast.forms.columns import Take
from phenocast.forms.compose import chain
from phenocast.pipeline import exported, fit_steps
from phenocast.search import Categorical, minimise
from phenocast.search.candidates import Predictor, configured, fold_predictor
from phenocast.stats import splits


class Candidate(NamedTuple):
    """A member of the pool, with the values to try for each of its settings."""

    estimator: Any
    grid: Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Tuned:
    """One member or ensemble at one number of features."""

    form: Form  # of that many leading columns
    settings: dict[str, Any]
    held_out: Array
    auroc: float  # over the inner folds, which also chose the settings


@dataclass(frozen=True)
class _Ranked:
    """What the steps made of one set of training rows."""

    steps: list[Any]
    form: Form
    X: Array  # the training rows, after sampling
    y: Array
    rows: RowData
    everyone: Array  # all rows of the fit, unsampled

    def predictor(self, candidate: Candidate, count: int, test: Array, y: Array) -> Predictor:
        """From settings to probabilities for the `test` rows, by the model's own evaluator if it has one."""
        X = np.vstack([self.X[:, :count], self.everyone[test, :count]])
        split = splits.Split(np.arange(len(self.X)), np.arange(len(self.X), len(X)))
        labels = np.concatenate([self.y, y[test]])
        return fold_predictor(candidate.estimator, candidate.grid, None, X, labels, split, self.rows)


@parameters
class FeatureSweep(Classifier):
    """A dynamic ensemble on the fewest features that will do.

    The same held-out predictions tune the members, measure competence and set the count, `count_`. `models_`
    has each member and ensemble for each count, and `ranking_` is the form of `steps_`, fitted on all rows.

    Parameters
    ----------
    steps
        Samplers and transformers that end by putting the columns in order of merit. They are fitted in each
        fold, so no row helps to choose the features by which it is scored.
    pool, ensembles, ensemble
        The members and the rules to combine them, by name, and the name of the one that predicts.
    counts, tolerance, n_folds
        The numbers of features to try, and how far below the best the AUROC over the folds may be.
    """

    steps: Sequence[Any]
    pool: Mapping[str, Candidate]
    ensembles: Mapping[str, DynamicEnsemble]
    ensemble: str
    counts: Sequence[Count] | tuple[Count, ...]
    tolerance: NonNegative = 0.005
    n_folds: Folds = 5
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, **given: Array | None) -> Self:
        X, y = self._training_data(X, y)
        rows = self._row_data(X, groups=groups, **given)
        if self.ensemble not in (names := [*self.pool, *self.ensembles]):
            raise InputError(f"There is no ensemble {self.ensemble!r}. {suggestion(self.ensemble, names)}")
        whole = self._ranked(X, y, np.arange(len(y)), rows)
        folds = splits.inner_folds(y, groups, self.n_folds, self.random_state)
        parts = [(split, self._ranked(X, y, split.train, rows)) for split in folds]
        width = min(ranked.X.shape[1] for ranked in (whole, *(ranked for _, ranked in parts)))
        counts = sorted({min(count, width) for count in self.counts})
        self.models_ = {count: self._models(count, y, whole, parts) for count in counts}
        scores = np.array([self.models_[count][self.ensemble].auroc for count in counts])
        self.count_ = counts[np.argmax(scores >= scores.max() - self.tolerance)]
        chosen = self.models_[self.count_][self.ensemble]
        self.steps_, self.ranking_, self.held_out_ = whole.steps, whole.form, chosen.held_out
        self.form_ = chain(whole.form, Take(np.arange(self.count_)), chosen.form)
        return self

    def compare(self, X: Matrix) -> Array:
        """Counts x models x rows x columns: the probabilities of everything in `models_`, in its order."""
        X = dense(self.ranking_.apply(X))
        return np.array(
            [
                [each.form.apply(X[:, :count]) for each in models.values()]
                for count, models in self.models_.items()
            ]
        )

    def _ranked(self, X: Matrix, y: Array, train: Array, rows: RowData) -> _Ranked:
        steps, X_train, y_train, rows = fit_steps(self.steps, X[train], y[train], rows.take(train))
        form = exported(steps)
        return _Ranked(steps, form, dense(X_train), y_train, rows, dense(form.apply(X)))

    def _models(
        self, count: int, y: Array, whole: _Ranked, parts: list[tuple[splits.Split, _Ranked]]
    ) -> dict[str, Tuned]:
        folds = [split for split, _ in parts]
        models, members, records = {}, [], []
        for name, candidate in self.pool.items():
            predictors = [ranked.predictor(candidate, count, split.test, y) for split, ranked in parts]
            settings, held_out, score = _grid_search(candidate, predictors, folds, y)
            member = configured(candidate.estimator, settings)
            members.append(whole.rows.fit(member, whole.X[:, :count], whole.y))
            records.append(held_out)
            models[name] = Tuned(member.export(), settings, compact(held_out), score)
        views = [(split, ranked.everyone[:, :count]) for split, ranked in parts]
        for name, rule in self.ensembles.items():
            built = clone(rule).assemble(members, whole.everyone[:, :count], y, np.stack(records, 1), views)
            score = mean_auroc(y, built.held_out_, folds)
            models[name] = Tuned(built.export(), {"k": built.k_}, built.held_out_, score)
        return models


def _grid_search(
    candidate: Candidate, predictors: list[Predictor], folds: list[splits.Split], y: Array
) -> tuple[dict[str, Any], Array, float]:
    """The settings with the best mean AUROC, their held-out probabilities, and that AUROC."""
    records = []

    def loss(settings: dict[str, Any]) -> float:
        held_out = np.full((len(y), y.max() + 1), np.nan)
        for predict, (_, test) in zip(predictors, folds, strict=True):
            held_out[test] = predict(settings)
        records.append(held_out)
        return -mean_auroc(y, held_out, folds)

    space = {name: Categorical(values) for name, values in candidate.grid.items()}
    trials = minimise(loss, space, "grid", prod(map(len, candidate.grid.values())), seed=0)
    best = int(np.argmin([value for _, value in trials]))
    return trials[best][0], records[best], -trials[best][1]
