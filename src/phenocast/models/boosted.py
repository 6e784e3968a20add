"""Gradient-boosted trees, grown by a library and kept as plain arrays."""

from collections import deque
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from sklearn.base import clone, is_classifier

from phenocast._util.arrays import Array, Matrix, dense, per_class
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, NonNegative, Positive, PositiveShare, parameters
from phenocast.base import Classifier, Learner, Regressor
from phenocast.forms.compose import chain
from phenocast.forms.trees import Trees
from phenocast.models.boosted_libraries import LIBRARIES, PATIENCE, Library, Settings
from phenocast.models.inputs import row_weights
from phenocast.models.kinds import CoxModel
from phenocast.models.stages import Stage, best_stages
from phenocast.stats import splits

_UNSPLITTABLE_ROUNDS = 50  # with too few subjects to hold any out


@parameters
class _Boosted(Learner):
    patience: ClassVar[int] = PATIENCE
    library: Literal["xgboost", "lightgbm", "scikit-learn"] = "xgboost"
    n_estimators: Count = 500
    learning_rate: Positive = 0.1
    max_depth: Count = 4
    max_leaves: Count = 64
    min_samples_leaf: Positive = 5
    subsample: PositiveShare = 1.0
    max_features: PositiveShare = 1.0
    reg_lambda: NonNegative = 1.0
    extra_trees: bool = False
    early_stopping: bool = True
    random_state: int | None = None

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, sample_weight: Array | None = None
    ) -> Self:
        X, y = self._training_data(X, y)
        weight = None if sample_weight is None else row_weights(sample_weight, len(y))
        self.n_estimators_ = self._rounds(X, y, groups, weight) if self.early_stopping else self.n_estimators
        settings = self._settings()._replace(n_estimators=self.n_estimators_)
        binned = self._binned(X, y, weight, X[:0], y[:0])
        self.trees_ = cast(Trees, deque(binned.stages(settings), maxlen=1).pop().export())
        gains = self.trees_.total_gain(X.shape[1])
        self.feature_importances_ = gains / (gains.sum() or 1)
        self.form_ = chain(self.trees_, binned.loss.link)
        return self

    def settled(self) -> Self:
        return clone(self).set_params(n_estimators=self.n_estimators_, early_stopping=False)

    def stages(self, X: Matrix, y: Array, X_held: Matrix, y_held: Array) -> Iterator[Stage]:
        """The model as it grows, with its scores for the held-out rows. `y` is as `fit` recodes it."""
        return self._binned(X, y, None, X_held, y_held).stages(self._settings())

    def evaluator(
        self,
        X_train: Matrix,
        y_train: Array,
        X_test: Matrix,
        y_test: Array,
        sample_weight: Array | None = None,
    ) -> _FoldTrials:
        """For `Search`: bin a fold once, and let its test rows stop each trial early."""
        return _FoldTrials(self, (X_train, y_train, sample_weight, X_test, y_test))

    def _rounds(self, X: Matrix, y: Array, groups: Array | None, weight: Array | None) -> int:
        if not (folds := splits.inner_folds(y, groups, 5, self.random_state)):
            return min(self.n_estimators, _UNSPLITTABLE_ROUNDS)
        train, held = folds[0]
        binned = self._binned(X[train], y[train], None if weight is None else weight[train], X[held], y[held])
        return int(self._final_stage(binned).size)

    def _final_stage(self, binned: Library) -> Stage:
        stages = binned.stages(self._settings())
        if self.early_stopping:
            return best_stages([stages], binned.loss.on(binned.y_held), self.patience)[0]
        return deque(stages, maxlen=1).pop()

    def _binned(self, X: Matrix, y: Array, weight: Array | None, X_held: Matrix, y_held: Array) -> Library:
        if is_classifier(self) and not y.any():
            raise InputError("Boosting needs at least two classes, but the training rows hold one class.")
        return LIBRARIES[self.library](dense(X), y, weight, self._loss(y, weight), dense(X_held), y_held)

    def _settings(self) -> Settings:
        shaping = {name: getattr(self, name) for name in Settings._fields if name != "seed"}
        return Settings(**shaping, seed=int(np.random.default_rng(self.random_state).integers(2**31 - 1)))


@parameters
class BoostedClassifier(Classifier, _Boosted):
    """Boosted trees from XGBoost, LightGBM or scikit-learn, on one thread. Gaps need no filling.

    After fitting, `n_estimators_` is the number of rounds and `feature_importances_` each share of the gain.

    Parameters
    ----------
    library
        Which one grows the trees.
    n_estimators, learning_rate
        The most rounds, and the share of each tree that is added.
    max_depth, max_leaves, min_samples_leaf, reg_lambda
        Limits on a tree, and the L2 penalty on its leaves.
    subsample, max_features
        The shares of rows and columns that a tree sees. scikit-learn ignores `subsample`.
    extra_trees
        Draw cuts at random. Only LightGBM does.
    early_stopping
        Choose the rounds on a fifth of the subjects, then grow again on all rows. Leave it off after a
        sampler that adds rows.
    """


@parameters
class BoostedRegressor(Regressor, _Boosted):
    """`BoostedClassifier` for a continuous outcome, by least squares.

    Parameters
    ----------
    library, n_estimators, learning_rate, max_depth, max_leaves, min_samples_leaf, reg_lambda
        As in `BoostedClassifier`.
    subsample, max_features, extra_trees, early_stopping
        As in `BoostedClassifier`.
    """


@parameters
class BoostedCox(CoxModel, _Boosted):
    """`BoostedClassifier` for a time to event, by Cox's partial likelihood. scikit-learn has no such loss.

    Parameters
    ----------
    early
        As in `LinearCox`.
    library, n_estimators, learning_rate, max_depth, max_leaves, min_samples_leaf, reg_lambda
        As in `BoostedClassifier`.
    subsample, max_features, extra_trees, early_stopping
        As in `BoostedClassifier`.
    """

    library: Literal["xgboost", "lightgbm"] = "xgboost"


class _FoldTrials:
    """One fold's test predictions under any settings, with the rounds that each needed."""

    def __init__(self, model: _Boosted, rows: tuple[Any, ...]) -> None:
        self.model, self.rows = model, rows
        self.binned: dict[str, Library] = {}
        self.rounds: dict[str, int] = {}

    def __call__(self, params: dict[str, Any]) -> Array:
        model = clone(self.model).set_params(**params)
        if model.library not in self.binned:
            self.binned[model.library] = model._binned(*self.rows)
        stage = model._final_stage(self.binned[model.library])
        self.rounds[repr(params)] = int(stage.size)
        predicted = self.binned[model.library].loss.link.apply(stage.scores)
        return per_class(predicted) if is_classifier(model) else predicted

    def learned(self, params: dict[str, Any]) -> dict[str, Any]:
        return {"n_estimators": self.rounds[repr(params)], "early_stopping": False}
