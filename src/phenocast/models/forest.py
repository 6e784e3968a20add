"""Random forests and extra trees."""

from dataclasses import KW_ONLY, field
from math import ceil, log2, sqrt
from numbers import Integral
from typing import Annotated, Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from pydantic import Field
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from phenocast._util.arrays import Array, Matrix, per_class
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, NonNegative, PositiveShare, parameters
from phenocast.base import Classifier, Learner, Regressor
from phenocast.forms.trees import Trees
from phenocast.models.forest_bins import Binned
from phenocast.models.forest_growth import grow_forest
from phenocast.models.forest_memory import FIELD_BITS, Numbers, Rows, Rules
from phenocast.models.inputs import row_weights

type Size = Count | PositiveShare  # a number of rows or columns, or a share of them
type Breadth = Size | Literal["sqrt", "log2"] | None


@parameters
class Forest(Learner):
    """What the forests of every kind of outcome share."""

    form_: Trees = field(init=False)
    n_estimators: Count = 100
    _: KW_ONLY
    max_depth: Count | None = None
    min_samples_split: Size = 2
    min_samples_leaf: Size = 1
    min_weight_fraction_leaf: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    max_features: Breadth = "sqrt"
    min_impurity_decrease: NonNegative = 0.0
    bootstrap: bool | None = None
    max_samples: Size | None = None
    oob_score: bool = False
    extra_trees: bool = False
    n_jobs: int | None = None
    random_state: Any = None

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of a tree's decrease in impurity, averaged over trees."""
        check_is_fitted(self, "form_")
        trees = self.form_
        tree_gains = np.add.reduceat(trees.gain, trees.starts[:-1], dtype=np.float64)
        shares = trees.gain / np.repeat(np.where(tree_gains > 0, tree_gains, 1), np.diff(trees.starts))
        sums = np.bincount(trees.feature + 1, shares, minlength=self.n_features_in_ + 1)[1:]
        return sums / (sums.sum() or 1)

    @property
    def _n_threads(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def _apply(self, X: Matrix) -> Array:
        check_is_fitted(self, "form_")
        return self.form_.apply(self._validated(X, reset=False), self._n_threads)

    def _binned_training_data(self, X: Matrix, y: Array) -> tuple[Binned, Array]:
        if not isinstance(X, Binned):
            X, y = self._training_data(X, y)
            return Binned.of(X, self._n_threads), y
        _, y = self._training_data(np.zeros((X.shape[0], 1)), y)
        self.n_features_in_ = X.shape[1]
        return X, y

    def _grow(self, binned: Binned, rows: Rows, numbers: Numbers | None = None) -> None:
        if numbers is not None and binned.shape[0] >= 1 << FIELD_BITS:
            raise InputError(
                f"{type(self).__name__} takes fewer than {1 << FIELD_BITS:,} rows. Use a sample."
            )
        rules = self._rules(*binned.shape, n_units=int(rows.unit.max()) + 1)
        seeds = check_random_state(self.random_state).randint(2**63, size=self.n_estimators, dtype=np.uint64)
        self.form_, self.in_bag_ = grow_forest(binned, rows, numbers, rules, seeds, self._n_threads)

    def _out_of_bag(self, binned: Binned) -> Array | None:
        if not self.oob_score:
            return None
        return self.form_.out_of_bag_means(binned.matrix(), self.in_bag_, self._n_threads)

    def _rules(self, n_rows: int, n_features: int, n_units: int) -> Rules:
        needs_bootstrap = self.oob_score or self.max_samples is not None
        bootstrap = needs_bootstrap or not self.extra_trees if self.bootstrap is None else self.bootstrap
        if needs_bootstrap and not bootstrap:
            raise InputError("oob_score and max_samples need a bootstrap. Set bootstrap=True.")
        named = {"sqrt": int(sqrt(n_features)), "log2": max(int(log2(n_features)), 1), None: n_features}
        max_features: Any = self.max_features
        min_leaf = _count(self.min_samples_leaf, n_rows, ceil)
        n_draws = n_units if self.max_samples is None else _count(self.max_samples, n_units, int)
        max_features = _count(named.get(max_features, max_features), n_features, int)
        max_depth = int(self.max_depth or n_rows)
        return Rules(
            max_features=min(max_features, n_features),
            max_depth=max_depth,
            most_nodes=2 * min(n_rows // min_leaf + 1, 2 ** min(max_depth, 40)),
            min_split=max(_count(self.min_samples_split, n_rows, ceil), 2 * min_leaf),
            min_leaf=min_leaf,
            min_leaf_share=float(self.min_weight_fraction_leaf),
            min_decrease=float(self.min_impurity_decrease),
            entropy=False,
            random_cuts=bool(self.extra_trees),
            n_draws=n_draws if bootstrap else 0,
            balance_bags=False,
        )


@parameters
class ForestClassifier(Classifier, Forest):
    """A random forest or extremely randomised trees. X may be dense, sparse or `Binned`, and may hold NaN.

    Weights multiply the bootstrap counts, so heavy rows are still out of bag sometimes. The fitted trees are
    in `form_`, and `in_bag_` has a bit for each row that each tree drew.

    Parameters
    ----------
    n_estimators, criterion, max_depth, max_features, min_impurity_decrease, class_weight
        As in scikit-learn's forests.
    min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        The smallest node to split and the smallest leaf, as in scikit-learn.
    bootstrap
        None draws one for a random forest, and for extra trees only if `oob_score` or `max_samples` needs it.
    max_samples
        Draws for each tree. Given `groups`, whole subjects are drawn.
    oob_score
        Set `held_out_`, from the trees that did not see the row's subject.
    extra_trees
        Try one random cut of each candidate feature.
    """

    _: KW_ONLY
    criterion: Literal["gini", "entropy", "log_loss"] = "gini"
    class_weight: dict[Any, NonNegative] | Literal["balanced", "balanced_subsample"] | None = None

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, sample_weight: Array | None = None
    ) -> Self:
        binned, labels = self._binned_training_data(X, y)
        self._grow(binned, self._weighed(unlabelled_rows(len(labels), groups, sample_weight), labels))
        self.held_out_ = self._out_of_bag(binned)
        if self.held_out_ is not None:
            self.oob_decision_function_ = per_class(self.held_out_)[:, : len(self.classes_)]
            scored = ~np.isnan(self.held_out_[:, 0])
            correct = self.oob_decision_function_[scored].argmax(axis=1) == labels[scored]
            self.oob_score_ = correct.mean() if scored.any() else np.nan
        return self

    def predict_proba(self, X: Matrix) -> Array:
        return per_class(self._apply(X))[:, : len(self.classes_)]

    def _weighed(self, rows: Rows, labels: Array) -> Rows:
        weight = rows.weight
        class_weight = np.ones(max(len(self.classes_), 2))
        if self.class_weight not in (None, "balanced_subsample"):
            with np.errstate(divide="ignore"):  # a class may have no weight to balance
                class_weight[: len(self.classes_)] = compute_class_weight(
                    self.class_weight, classes=self.classes_, y=self.classes_[labels], sample_weight=weight
                )
            class_weight[~np.isfinite(class_weight)] = 0
        weight = weight * (class_weight[labels] > 0)
        if not weight.any():
            raise InputError("Every weight is zero. Give at least one row and its class a positive weight.")
        return Rows(labels.astype(np.uint32), weight, rows.unit, class_weight)

    def _rules(self, n_rows: int, n_features: int, n_units: int) -> Rules:
        rules = super()._rules(n_rows, n_features, n_units)
        balance_bags = self.class_weight == "balanced_subsample"
        return rules._replace(entropy=self.criterion != "gini", balance_bags=balance_bags)


@parameters
class ForestRegressor(Regressor, Forest):
    """`ForestClassifier` for a continuous outcome. Splits minimise squared error.

    Parameters
    ----------
    n_estimators, max_depth, max_features, min_impurity_decrease
        As in scikit-learn's forests, but a split tries a third of the features unless told otherwise.
    min_samples_split, min_samples_leaf, min_weight_fraction_leaf, criterion
        As in scikit-learn. The only criterion is squared error.
    bootstrap, max_samples, oob_score, extra_trees
        As in `ForestClassifier`.
    """

    _: KW_ONLY
    criterion: Literal["squared_error"] = "squared_error"
    max_features: Breadth = 1 / 3

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, sample_weight: Array | None = None
    ) -> Self:
        binned, y = self._binned_training_data(X, y)
        numbers = Numbers(np.require(y, requirements=["C", "W"]), np.empty(0), np.empty(0))
        self._grow(binned, unlabelled_rows(len(y), groups, sample_weight), numbers)
        self.held_out_ = self._out_of_bag(binned)
        if self.held_out_ is not None:
            self.oob_prediction_ = self.held_out_[:, 0]
            scored = ~np.isnan(self.oob_prediction_)
            self.oob_score_ = (
                r2_score(y[scored], self.oob_prediction_[scored]) if scored.sum() > 1 else np.nan
            )
        return self


def unlabelled_rows(n_rows: int, groups: Array | None, sample_weight: Array | None) -> Rows:
    if groups is not None and np.shape(groups) != (n_rows,):
        raise InputError(f"groups must name a subject for each of the {n_rows:,} rows.")
    unit = np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    weight = np.require(row_weights(sample_weight, n_rows), requirements=["C", "W"])
    return Rows(np.zeros(n_rows, np.uint32), weight, unit.astype(np.uint32), np.ones(2))


def _count(setting: Any, whole: int, rounded: Any) -> int:
    """A setting that is either a count or a fraction of the whole."""
    return int(setting) if isinstance(setting, Integral) else max(rounded(setting * whole), 1)
