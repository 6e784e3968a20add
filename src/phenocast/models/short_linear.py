"""A linear score with few terms and round weights."""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, Folds, NonNegative, parameters
from phenocast.base import Classifier, Learner, Regressor, SurvivalEstimator
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear
from phenocast.models.units import Units
from phenocast.stats import splits
from phenocast.stats.losses import Loss

_DIGITS = 3
_MOST_PENALTY = 600  # in subjects' worth of evidence that a weight is zero
_LEAST_EVIDENCE = 2  # the squared t statistic that a term needs, as for Akaike's criterion


@parameters
class _ShortLinear(Learner):
    allow_nan = False
    max_terms: Count = 20
    damping: NonNegative = 0.05
    n_folds: Folds = 5
    random_state: int | None = None

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        X, loss, units = dense(X), Loss.of(y), Units.of(y, groups, batches)
        targets, information = self._targets(loss, units)
        spread = X.std(axis=0)
        spread = np.where(np.ptp(X, axis=0) > 0, spread + self.damping * np.median(spread), np.inf)
        values = units.means(X)
        values -= values.mean(axis=0)
        values /= spread

        def slopes(rows: Array) -> Array:
            training = np.zeros((len(units), 1))
            training[units.of_row[rows]] = 1
            columns = units.within_batches(values, training)[:, 0]
            outcome = units.within_batches(targets[:, None], training)[:, 0, 0]
            if not outcome.any():  # batches and outcomes coincide, so there is no contrast within a batch
                columns = (values - values[training[:, 0] > 0].mean(axis=0)) * training
                outcome = (targets - np.average(targets, weights=training[:, 0])) * training[:, 0]
            return (
                loss.unit
                * _forward(columns, outcome, int(training.sum()), self.max_terms)
                / spread
                / information
            )

        def score(rows: Array, slopes: Array) -> Linear:
            weights, center = _rounded(slopes)[:, None], X[rows].mean(axis=0)
            constant = loss.take(rows).constant() - center @ weights
            return Linear(weights, np.round(constant, _DIGITS - int(np.log10(loss.unit))), center)

        everyone, scores = np.arange(len(y)), np.full((len(y), 1), np.nan)
        for train, test in splits.inner_folds(y, groups, self.n_folds, self.random_state):
            scores[test] = score(train, slopes(train)).apply(X[test])
        stretch = self._stretch(scores - loss.constant(), loss)
        self.held_out_ = loss.link.apply(loss.constant() + stretch * (scores - loss.constant()))
        linear = score(everyone, stretch * slopes(everyone))
        self.coef_, self.intercept_ = linear.weights.T, linear.intercept
        self.form_ = chain(linear, loss.link)
        return self

    def _targets(self, loss: Loss, units: Units) -> tuple[Array, float]:
        """What least squares fits for each unit, and what its slopes are divided by to give scores."""
        return units.means(loss.residuals())[:, 0], max(loss.information(), 0.01)

    def _stretch(self, scores: Array, loss: Loss) -> float:
        """The factor that undoes the heavy penalty, as far as held-out scores bear it out."""
        scored = np.isfinite(scores[:, 0])
        scores, constant, loss = scores[scored], loss.constant(), loss.take(scored)
        return minimize_scalar(
            lambda s: loss.value(constant + s * scores) + np.log(s) ** 2, bounds=(0.1, 10)
        ).x


@parameters
class ShortLinearClassifier(Classifier, _ShortLinear):
    """Forward selection under a heavy ridge penalty, for two classes.

    The penalty lets each term explain only part of what it could, so a correlated column with strong evidence
    of its own still gets in. That makes the list steadier than a lasso's, which keeps one column of each
    cluster and fills up with chance finds. Fitting is by least squares on subject means, within batches.

    Parameters
    ----------
    max_terms
        The most columns to use.
    damping
        Added to each standard deviation, as a share of their median.
    n_folds
        Subject folds for `held_out_`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _targets(self, loss: Loss, units: Units) -> tuple[Array, float]:
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(self.classes_)} class(es)."
            )
        return units.label, max(units.label.var(), 0.05)

    def _stretch(self, scores: Array, loss: Loss) -> float:
        return 1.0


@parameters
class ShortLinearRegressor(Regressor, _ShortLinear):
    """`ShortLinearClassifier` for a continuous outcome.

    Parameters
    ----------
    max_terms, damping, n_folds
        As in `ShortLinearClassifier`. The folds also set the weights' common scale.
    """


@parameters
class ShortLinearCox(SurvivalEstimator, _ShortLinear):
    """`ShortLinearClassifier` for a time to event: a log hazard ratio, from the martingale residuals.

    Parameters
    ----------
    max_terms, damping, n_folds
        As in `ShortLinearClassifier`. The folds also set the weights' common scale.
    """


def _rounded(values: Array) -> Array:
    """To a few significant digits, so that the printed formula is the model itself."""
    return np.array([float(f"{value:.{_DIGITS}g}") if value else 0.0 for value in values])


def _forward(columns: Array, outcome: Array, n_units: int, max_terms: int) -> Array:
    """Ridge slopes, zero but for the columns that each in turn best fitted what was left."""
    penalty = min(_MOST_PENALTY, 4 * columns.shape[1])  # the fewer the candidates, the more each may matter
    squares = np.einsum("ij,ij->j", columns, columns)
    slopes, residual = np.zeros(columns.shape[1]), outcome
    chosen: list[int] = []
    while len(chosen) < min(max_terms, len(slopes)):
        pulls = (residual @ columns) ** 2
        pulls[chosen] = -1
        best = int(np.argmax(pulls / (squares + penalty)))
        if chosen and pulls[best] <= _LEAST_EVIDENCE * squares[best] * (residual @ residual) / n_units:
            break
        chosen.append(best)
        terms = columns[:, chosen]
        slopes[chosen] = np.linalg.solve(terms.T @ terms + penalty * np.eye(len(chosen)), outcome @ terms)
        residual = outcome - terms @ slopes[chosen]
    return slopes
