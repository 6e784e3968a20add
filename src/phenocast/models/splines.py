"""Additive models: a penalised linear spline per number, and a shrunken effect per level."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar, Self

import numpy as np
from scipy import optimize, sparse

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Natural, Positive, parameters
from phenocast.base import Classifier, Learner, Regressor
from phenocast.data.outcome import strata
from phenocast.forms.compose import Chain, chain
from phenocast.forms.curves import Curve, Curves
from phenocast.forms.linear import Linear
from phenocast.models.kinds import CoxModel
from phenocast.models.spline_terms import term
from phenocast.models.stages import Stage
from phenocast.stats.losses import Loss

_STRENGTHS = np.logspace(3.5, -1, 10)
_MOST_ROWS = 200_000  # beyond this, more rows hardly move so few coefficients


@parameters
class _Splines(Learner):
    patience: ClassVar[int] = 1
    categorical: tuple[Natural, ...] = ()
    strength: Positive = 10.0

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = self._training_data(X, y)
        solver = self._solver(X, y)
        solver.advance(self.strength)
        self.form_ = chain(solver.form(), solver.loss.link)
        return self

    def stages(self, X: Matrix, y: Array, X_held: Matrix, y_held: Array) -> Iterator[Stage]:
        """The model under ever lighter penalties, with its scores for the held-out rows."""
        solver = self._solver(X, y)
        for strength in _STRENGTHS:
            solver.advance(strength)
            form = solver.form()
            yield Stage(strength, form.apply(X_held), partial(chain, form))

    def _solver(self, X: Matrix, y: Array) -> _Solver:
        if len(y) > _MOST_ROWS:
            X, y = _thinned(X, y)
        return _Solver(dense(X), self._loss(y), self.categorical)


@parameters
class SplineClassifier(Classifier, _Splines):
    """A sum of one function per column, on the log-odds scale. Columns need no preparation.

    Numbers get broken lines through their quantiles, shrunk towards straight lines and level beyond the
    outer knots. Each column's gaps get an effect of their own.

    Parameters
    ----------
    categorical
        Columns whose every level gets an effect, shrunk towards the average. An unseen level gets that.
    strength
        One over the prior variance of a slope per standard deviation. `FoldAverage` chooses it.
    """


@parameters
class SplineRegressor(Regressor, _Splines):
    """`SplineClassifier` for a continuous outcome, by least squares.

    Parameters
    ----------
    categorical, strength
        As in `SplineClassifier`.
    """


@parameters
class SplineCox(CoxModel, _Splines):
    """`SplineClassifier` for a time to event: the functions add up to a log hazard ratio.

    Parameters
    ----------
    early
        As in `LinearCox`.
    categorical, strength
        As in `SplineClassifier`.
    """


class _Solver:
    """Penalised maximum likelihood on one set of rows, each fit starting from the one before."""

    def __init__(self, X: Array, loss: Loss, categorical: tuple[int, ...]) -> None:
        terms = [term(np.ascontiguousarray(x), column in categorical) for column, x in enumerate(X.T)]
        self.knots = [(each.knots, each.is_category) for each in terms]
        self.starts = np.cumsum([0, *(len(each.shares) for each in terms)], dtype=np.int32)
        positions = np.hstack(
            [each.positions + start for each, start in zip(terms, self.starts, strict=False)]
        )
        self.basis = sparse.csr_array(
            (
                np.hstack([each.weights for each in terms]).ravel(),
                positions.ravel(),
                np.arange(len(X) + 1) * positions.shape[1],
            ),
            shape=(len(X), self.starts[-1]),
        )
        self.basis.eliminate_zeros()
        self.shares = np.concatenate([each.shares for each in terms])
        blocks = [
            sparse.eye_array(len(each.shares)) if each.shapes is None else sparse.coo_array(each.shapes)
            for each in terms
        ]
        self.shapes = sparse.block_diag(blocks, format="csr")
        self.variances = np.concatenate([each.variances for each in terms])
        self.loss = loss
        self.intercept = self.loss.constant() / self.loss.unit
        self.coefficients = np.zeros((len(self.variances), len(self.intercept)))

    def advance(self, strength: float) -> None:
        # In these units the loss is close to a round bowl.
        curvature = self.loss.curvature(self._scores(self.intercept, self.coefficients)).sum(axis=0).mean()
        curvature *= self.loss.unit**2
        scale = 1 / np.sqrt(np.r_[curvature + 1, curvature * self.variances + strength])[:, None]
        shapes_t, basis_t = self.shapes.T, self.basis.T

        def loss_and_slope(flat: Array) -> tuple[float, Array]:
            unknowns = flat.reshape(len(scale), -1) * scale
            scores = self._scores(unknowns[0], unknowns[1:])
            errors = self.loss.unit * self.loss.gradient(scores)
            total, pull = errors.sum(axis=0), strength * unknowns[1:]
            slopes = shapes_t @ (basis_t @ errors - self.shares[:, None] * total) + pull
            loss = self.loss.value(scores) + (pull * unknowns[1:]).sum() / 2
            return loss, (np.vstack([total, slopes]) * scale).ravel()

        start = np.vstack([self.intercept, self.coefficients]) / scale
        options = {"gtol": 0.03, "maxiter": 200}  # a slope of 1 is about one standard error from the optimum
        found = optimize.minimize(loss_and_slope, start.ravel(), jac=True, method="L-BFGS-B", options=options)
        unknowns = found.x.reshape(len(scale), -1) * scale
        self.intercept, self.coefficients = unknowns[0], unknowns[1:]

    def _scores(self, intercept: Array, coefficients: Array) -> Array:
        values = self.shapes @ coefficients
        return self.loss.unit * (self.basis @ values + (intercept - self.shares @ values))

    def form(self) -> Chain:
        """Each column's function, centred on the training rows, and their sum."""
        values = self.loss.unit * (self.shapes @ self.coefficients)
        means = np.add.reduceat(self.shares[:, None] * values, self.starts[:-1])
        values = values - np.repeat(means, np.diff(self.starts), axis=0)
        curves = [
            Curve(column, knots, effects[:-1], effects[-1], 0.0 if is_category else None)
            for column, (knots, is_category) in enumerate(self.knots)
            for effects in values[self.starts[column] : self.starts[column + 1]].T
        ]
        adding = np.tile(np.eye(len(self.intercept)), (len(self.knots), 1))
        return chain(
            Curves.of(curves), Linear(adding, self.loss.unit * self.intercept, np.zeros(len(curves)))
        )


def _thinned(X: Matrix, y: Array) -> tuple[Matrix, Array]:
    """Evenly spaced rows of each stratum, so that the strata keep their shares."""
    step = len(y) / _MOST_ROWS
    kinds = strata(y)
    by_class = (np.flatnonzero(kinds == code) for code in np.unique(kinds))
    kept = np.concatenate([rows[np.arange(0, len(rows), step).astype(int)] for rows in by_class])
    return X[kept], y[kept]
