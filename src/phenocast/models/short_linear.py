"""A linear score with few terms and round weights."""

from typing import Any, Self

import numpy as np

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, Folds, NonNegative, parameters
from phenocast.base import Classifier
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear, Link
from phenocast.models.units import Units
from phenocast.stats import splits
from phenocast.stats.losses import LogLoss

_DIGITS = 3
_MOST_PENALTY = 600  # in subjects' worth of evidence that a weight is zero
_LEAST_EVIDENCE = 2  # the squared t statistic that a term needs, as for Akaike's criterion


@parameters
class ShortLinearClassifier(Classifier):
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

    allow_nan = False
    max_terms: Count = 20
    damping: NonNegative = 0.05
    n_folds: Folds = 5
    random_state: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Matrix, y: Array, groups: Array | None = None, batches: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        X = dense(X)
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(self.classes_)} class(es)."
            )
        units = Units.of(y, groups, batches)
        spread = X.std(axis=0)
        spread = np.where(np.ptp(X, axis=0) > 0, spread + self.damping * np.median(spread), np.inf)
        values = units.means(X)
        values -= values.mean(axis=0)
        values /= spread

        def score(rows: Array) -> Linear:
            training = np.zeros((len(units), 1))
            training[units.of_row[rows]] = 1
            columns = units.within_batches(values, training)[:, 0]
            outcome = units.within_batches(units.label[:, None], training)[:, 0, 0]
            if not outcome.any():  # batches and classes coincide, so there is no contrast within a batch
                columns = (values - values[training[:, 0] > 0].mean(axis=0)) * training
                outcome = (units.label - np.average(units.label, weights=training[:, 0])) * training[:, 0]
            slopes = _forward(columns, outcome, int(training.sum()), self.max_terms)
            weights = _rounded(slopes / spread / max(units.label.var(), 0.05))[:, None]
            center = X[rows].mean(axis=0)
            prior = LogLoss.of(y[rows]).constant()
            return Linear(weights, np.round(prior - center @ weights, _DIGITS), center)

        linear = score(np.arange(len(y)))
        self.coef_, self.intercept_ = linear.weights.T, linear.intercept
        self.form_ = chain(linear, Link())
        self.held_out_ = np.full((len(y), 1), np.nan)
        for train, test in splits.inner_folds(y, groups, self.n_folds, self.random_state):
            self.held_out_[test] = Link().apply(score(train).apply(X[test]))
        return self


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
