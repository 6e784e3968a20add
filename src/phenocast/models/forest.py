"""Random forests and extra trees."""

from dataclasses import KW_ONLY, field
from math import ceil, log2, sqrt
from numbers import Integral
from typing import Annotated, Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from pydantic import Field
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from phenocast._util.arrays import Array, Matrix, per_class
from phenocast._util.errors import InputError
from phenocast._util.jit import in_threads
from phenocast._util.parameters import Count, NonNegative, PositiveShare, check_parameters, parameters
from phenocast.base import Classifier
from phenocast.forms.trees import Trees
from phenocast.models.forest_bins import Binned
from phenocast.models.forest_kernel import grow
from phenocast.models.forest_memory import FIELD_BITS, TALLY_ROWS, Grown, Rows, Rules, Scratch
from phenocast.models.inputs import row_weights

_FIRST_NODES = 1 << 18


@parameters
class ForestClassifier(Classifier):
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

    form_: Trees = field(init=False)
    n_estimators: Count = 100
    _: KW_ONLY
    criterion: Literal["gini", "entropy", "log_loss"] = "gini"
    max_depth: Count | None = None
    min_samples_split: Count | PositiveShare = 2
    min_samples_leaf: Count | PositiveShare = 1
    min_weight_fraction_leaf: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    max_features: Count | PositiveShare | Literal["sqrt", "log2"] | None = "sqrt"
    min_impurity_decrease: NonNegative = 0.0
    bootstrap: bool | None = None
    max_samples: Count | PositiveShare | None = None
    oob_score: bool = False
    class_weight: dict[Any, NonNegative] | Literal["balanced", "balanced_subsample"] | None = None
    extra_trees: bool = False
    n_jobs: int | None = None
    random_state: Any = None

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, sample_weight: Array | None = None
    ) -> Self:
        n_threads = effective_n_jobs(self.n_jobs)
        binned, labels = self._binned_training_data(X, y, n_threads)
        rows = self._rows(labels, groups, sample_weight)
        rules = self._rules(*binned.shape, n_units=int(rows.unit.max()) + 1)
        seeds = check_random_state(self.random_state).randint(2**63, size=self.n_estimators, dtype=np.uint64)
        self.form_, self.in_bag_ = _grow_forest(binned, rows, rules, seeds, n_threads)
        self.held_out_ = None
        if self.oob_score:
            self.held_out_ = self.form_.out_of_bag_means(binned.matrix(), self.in_bag_, n_threads)
            self.oob_decision_function_ = per_class(self.held_out_)[:, : len(self.classes_)]
            scored = ~np.isnan(self.held_out_[:, 0])
            correct = self.oob_decision_function_[scored].argmax(axis=1) == labels[scored]
            self.oob_score_ = correct.mean() if scored.any() else np.nan
        return self

    def predict_proba(self, X: Matrix) -> Array:
        check_is_fitted(self, "form_")
        X = self._validated(X, reset=False)
        return per_class(self.form_.apply(X, effective_n_jobs(self.n_jobs)))[:, : len(self.classes_)]

    @property
    def feature_importances_(self) -> Array:
        """Gini importance: each feature's share of a tree's decrease in impurity, averaged over trees."""
        check_is_fitted(self, "form_")
        trees = self.form_
        tree_gains = np.add.reduceat(trees.gain, trees.starts[:-1], dtype=np.float64)
        shares = trees.gain / np.repeat(np.where(tree_gains > 0, tree_gains, 1), np.diff(trees.starts))
        sums = np.bincount(trees.feature + 1, shares, minlength=self.n_features_in_ + 1)[1:]
        return sums / (sums.sum() or 1)

    def _binned_training_data(self, X: Matrix, y: Array, n_threads: int) -> tuple[Binned, Array]:
        if isinstance(X, Binned):
            check_parameters(self)
            check_consistent_length(X, y)
            check_classification_targets(y)
            self.classes_, labels = np.unique(column_or_1d(y), return_inverse=True)
            self.n_features_in_ = X.shape[1]
            return X, labels
        X, labels = self._training_data(X, y)
        return Binned.of(X, n_threads), labels

    def _rows(self, labels: Array, groups: Array | None, sample_weight: Array | None) -> Rows:
        weight = row_weights(sample_weight, len(labels))
        if groups is not None and np.shape(groups) != labels.shape:
            raise InputError(f"groups must name a subject for each of the {len(labels):,} rows.")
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
        unit = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        return Rows(labels.astype(np.uint32), weight, unit.astype(np.uint32), class_weight)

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
            entropy=self.criterion != "gini",
            random_cuts=bool(self.extra_trees),
            n_draws=n_draws if bootstrap else 0,
            balance_bags=self.class_weight == "balanced_subsample",
        )


def _count(setting: Any, whole: int, rounded: Any) -> int:
    """A setting that is either a count or a fraction of the whole."""
    return int(setting) if isinstance(setting, Integral) else max(rounded(setting * whole), 1)


def _fits_one_integer(rows: Rows, rules: Rules) -> bool:
    """Whether the kernel can pack a histogram entry: two classes, Gini, and small whole weights."""
    heaviest_unit = np.bincount(rows.unit, rows.weight).max()
    most_weight = rules.n_draws * heaviest_unit if rules.n_draws else rows.weight.sum()
    if rules.n_draws > 1000:  # the worst case, one unit drawn every time, is out of reach: use a tail bound
        expected = rows.weight.sum() * rules.n_draws / (int(rows.unit.max()) + 1)
        most_weight = min(most_weight, expected + 15 * sqrt(expected * heaviest_unit) + 100 * heaviest_unit)
    whole_weights = not (rows.weight % 1).any()
    small = bool(max(most_weight, len(rows.label)) < 1 << FIELD_BITS)
    return len(rows.class_weight) == 2 and not rules.entropy and whole_weights and small


def _grow_forest(
    binned: Binned, rows: Rows, rules: Rules, seeds: Array, n_threads: int
) -> tuple[Trees, Array]:
    """The trees, and for each a bit per row that says whether it was drawn."""
    n_classes = len(rows.class_weight)
    n_outputs = n_classes if n_classes > 2 else 1
    packed = _fits_one_integer(rows, rules)
    sizes = np.empty(len(seeds), dtype=np.int64)
    in_bag = np.zeros((len(seeds), -(-len(rows.label) // 8)), dtype=np.uint8)

    def grow_batch(trees: range) -> Grown:
        """Grow a first few trees, and from their sizes make room for the rest."""
        tally = None if packed else np.zeros((TALLY_ROWS, n_classes))
        work = Scratch.of(rows, len(binned.columns))
        out = Grown.empty(rules.most_nodes + min(len(trees) * rules.most_nodes, _FIRST_NODES), n_outputs)
        n_grown = n_nodes = 0
        while True:
            rest = slice(trees.start + n_grown, trees.stop)
            inputs = (binned.cells, binned.columns, rows, rules, seeds[rest], work, tally)
            n_grown += grow(*inputs, out.part(n_nodes, None), sizes[rest], in_bag[rest])
            n_nodes = int(sizes[trees.start :][:n_grown].sum())
            if n_grown == len(trees):
                return out.part(0, n_nodes) if 2 * n_nodes > len(out.left) else out.resized(n_nodes, n_nodes)
            out = out.resized(n_nodes, rules.most_nodes + int(1.05 * n_nodes * len(trees) / n_grown))

    step = ceil(len(seeds) / n_threads)
    batches = [range(len(seeds))[first : first + step] for first in range(0, len(seeds), step)]
    parts = in_threads(grow_batch, batches, n_threads)
    nodes = parts[0] if len(parts) == 1 else in_threads(np.concatenate, zip(*parts, strict=True), n_threads)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    return Trees(
        starts, **Grown(*nodes)._asdict(), offset=np.zeros(n_outputs), divisor=float(len(seeds))
    ), in_bag
