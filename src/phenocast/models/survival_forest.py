"""The random survival forest."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast._util.parameters import parameters
from phenocast.base import SurvivalEstimator
from phenocast.models.forest import Forest, Size, unlabelled_rows
from phenocast.models.forest_bins import Binned
from phenocast.models.forest_memory import Numbers
from phenocast.stats.concordance import concordance
from phenocast.stats.losses import CoxLoss

_BLOCK_CELLS = 1 << 22
_PRIOR_EVENTS = 1.0  # added to a leaf's observed and expected events, so that none has a hazard of zero


@dataclass(frozen=True, eq=False)
class StepFunction:
    """Is `y[i]` from time `x[i]` on, and `start` before the first."""

    x: Array
    y: Array
    start: float

    def __call__(self, time: Array | float) -> Array:
        return np.r_[self.start, self.y][np.searchsorted(self.x, time, "right")]


@parameters
class SurvivalForest(SurvivalEstimator, Forest):
    """`ForestClassifier` for a time to event. Splits maximise the log-rank statistic of the node's rows.

    `predict` gives a log hazard ratio: the mean over trees of the log of the leaf's observed over expected
    events. A competing event censors. The curves assume nothing about the shape of the hazard; for them the
    estimator, though not its form, keeps the training rows.

    Parameters
    ----------
    n_estimators, max_depth, max_features, min_impurity_decrease
        As in scikit-learn's forests. Impurity is the variance of the log-rank scores.
    min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        The smallest node to split and the smallest leaf, in rows, with scikit-survival's defaults.
    bootstrap, max_samples, oob_score, extra_trees
        As in `ForestClassifier`.
    """

    _: KW_ONLY
    min_samples_split: Size = 6
    min_samples_leaf: Size = 3

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, sample_weight: Array | None = None
    ) -> Self:
        X, y = self._training_data(X.matrix() if isinstance(X, Binned) else X, y)
        rows = unlabelled_rows(len(y), groups, sample_weight)
        if not rows.weight[y["event"] == 1].any():
            raise InputError("A survival forest needs at least one event, but y has none.")
        self._training, self.unique_times_ = (X, y, rows.weight), np.unique(y["time"])

        # The kernel keeps each node's rows in order, so sorting them once sorts every node.
        order = np.argsort(y["time"], kind="stable")
        y, rows = y[order], rows._replace(weight=rows.weight[order], unit=rows.unit[order])
        events = (y["event"] == 1).astype(float)
        exposure = events - CoxLoss(y, rows.weight).residuals()[:, 0]
        binned = Binned.of(X[order], self._n_threads)
        self._grow(binned, rows, Numbers(events, exposure, y["time"].copy()))
        counts = self.form_.value * (self.form_.cover / rows.weight.mean())[:, None] + _PRIOR_EVENTS
        self.form_ = replace(self.form_, value=np.log(counts[:, :1] / counts[:, 1:]), offset=np.zeros(1))

        place, held_out = np.argsort(order), self._out_of_bag(binned)
        self.held_out_ = None if held_out is None else held_out[place]
        if held_out is not None:
            self.oob_prediction_, scored = held_out[place, 0], ~np.isnan(held_out[:, 0])
            self.oob_score_ = concordance(y[scored], held_out[scored, 0]).value if scored.any() else np.nan
        for drawn in self.in_bag_:
            drawn[:] = np.packbits(np.unpackbits(drawn, bitorder="little")[place], bitorder="little")
        return self

    def predict_survival_function(self, X: Matrix, return_array: bool = False) -> Any:
        """The chance of no event of either kind by each of `unique_times_`, as in scikit-survival."""
        return self._curves(
            X, lambda hazard, competing: np.cumprod(1 - hazard - competing, 1), 1, return_array
        )

    def predict_cumulative_hazard_function(self, X: Matrix, return_array: bool = False) -> Any:
        """The event's Nelson-Aalen hazard up to each of `unique_times_`."""
        return self._curves(X, lambda hazard, _: np.cumsum(hazard, 1), 0, return_array)

    def predict_cumulative_incidence(self, X: Matrix, return_array: bool = False) -> Any:
        """The chance of the event by each of `unique_times_`, with competing ones (Aalen-Johansen)."""

        def incidence(hazard: Array, competing: Array) -> Array:
            hazard[:, 1:] *= np.cumprod(1 - hazard - competing, 1)[:, :-1]
            return np.cumsum(hazard, 1)

        return self._curves(X, incidence, 0, return_array)

    def _curves(self, X: Matrix, curve: Callable[[Array, Array], Array], start: int, as_array: bool) -> Any:
        """A function of the hazards among the training rows that share a row's leaves."""
        check_is_fitted(self, "form_")
        X_train, y, weight = self._training
        drawn = np.unpackbits(self.in_bag_, axis=1, count=len(y), bitorder="little").T * weight[:, None]
        members = self._in_leaves(X_train, drawn).T.tocsr()
        members = sparse.diags_array(1 / np.maximum(members.sum(axis=1), 1e-300)) @ members
        ends = (np.arange(len(y)), np.searchsorted(self.unique_times_, y["time"]))
        by_status = [members @ sparse.csr_array((1.0 * (y["event"] == code), ends)) for code in range(3)]
        X, step, blocks = self._validated(X, reset=False), 1 + _BLOCK_CELLS // len(self.unique_times_), []
        leaves = self._in_leaves(X, np.ones((X.shape[0], self.form_.n_trees)))
        for first in range(0, X.shape[0], step):
            censored, events, competing = (
                (leaves[first : first + step] @ each).toarray() for each in by_status
            )
            at_risk = np.cumsum((censored + events + competing)[:, ::-1], axis=1)[:, ::-1] + 1e-300
            blocks.append(np.maximum(curve(events / at_risk, competing / at_risk), 0))
        curves = np.vstack(blocks)
        return curves if as_array else [StepFunction(self.unique_times_, values, start) for values in curves]

    def _in_leaves(self, X: Matrix, weights: Array) -> sparse.csr_array:
        """Rows x nodes: each row's weight for each tree, placed at its leaf."""
        starts = np.arange(len(weights) + 1) * weights.shape[1]
        shape = len(weights), len(self.form_.feature)
        return sparse.csr_array((weights.ravel(), self.form_.leaves(X).ravel(), starts), shape=shape)
