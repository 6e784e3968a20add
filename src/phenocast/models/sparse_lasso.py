"""A lasso on the fourth roots of thousands of sparse columns, grown by `FoldAverage`."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import optimize, sparse

from phenocast._util.arrays import Array, Matrix
from phenocast._util.parameters import parameters
from phenocast.base import Classifier, Learner, Regressor, SurvivalEstimator
from phenocast.forms.columns import Take
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear
from phenocast.forms.records import FourthRoot
from phenocast.models.stages import Stage
from phenocast.stats.losses import Loss
from phenocast.stats.sparse_columns import SparseColumns

# In standard errors: a column enters when its association with what is still unexplained exceeds this.
_PENALTIES = (8, 5, 3.6, 2.8, 2.3, 1.9, 1.5, 1.2, 0.9)


@parameters
class _SparseLasso(Learner):
    patience: ClassVar[int] = 1

    def stages(self, X: Matrix, y: Array, X_held: Matrix, y_held: Array) -> Iterator[Stage]:
        """The model under ever lighter penalties, with its scores for the held-out rows."""
        return _path(_Solver(FourthRoot().apply(sparse.csr_array(X)), Loss.of(y)), X_held)


class SparseLassoClassifier(Classifier, _SparseLasso): ...


class SparseLassoRegressor(Regressor, _SparseLasso): ...


class SparseLassoCox(SurvivalEstimator, _SparseLasso): ...


def _path(solver: _Solver, X_held: Matrix) -> Iterator[Stage]:
    for penalty in _PENALTIES:
        solver.advance(penalty)
        used = np.flatnonzero(solver.slopes.any(axis=1)) if solver.slopes.any() else np.array([0])
        weights, center = solver.weights(used, solver.slopes[used]), solver.columns.mean[used]
        linear = Linear(weights, solver.intercept - center @ weights, center)
        form = chain(Take(used, densify=False), FourthRoot(), linear)
        yield Stage(penalty, form.apply(X_held), partial(chain, form))


class _Solver:
    """Slopes are in standard errors, in which the loss is close to a round bowl."""

    def __init__(self, X: sparse.csr_array, loss: Loss) -> None:
        self.columns, self.loss, self.intercept = SparseColumns(X), loss, loss.constant()
        self.slopes = np.zeros((X.shape[1], len(self.intercept)))
        self.scores = np.tile(self.intercept, (len(loss), 1))
        self.error = 1 / np.sqrt(loss.curvature(self.scores).sum(axis=0).mean() + 1e-12)

    def weights(self, columns: Array, slopes: Array) -> Array:
        return self.error * slopes / self.columns.spread[columns, None]

    def advance(self, penalty: float) -> None:
        """Fit the columns that are in the model or near to entering it, each as a rise less a fall."""
        pull = self.error * np.abs(self.columns.covariances(self.loss.gradient(self.scores))).max(axis=1)
        active = np.flatnonzero((pull > 0.85 * penalty) | self.slopes.any(axis=1))
        part, n_outputs = SparseColumns(self.columns.X[:, active]), len(self.intercept)

        def unpacked(flat: Array) -> tuple[Array, Array, Array]:
            rises, falls = flat[n_outputs:].reshape(2, len(active), n_outputs)
            intercept, weights = self.error * flat[:n_outputs], self.weights(active, rises - falls)
            return intercept, rises - falls, part.X @ weights + (intercept - part.mean @ weights)

        def loss_and_slope(flat: Array) -> tuple[float, Array]:
            errors = self.loss.gradient(scores := unpacked(flat)[2])
            slope = self.error * part.covariances(errors).ravel()
            value = self.loss.value(scores) + penalty * flat[n_outputs:].sum()
            return value, np.concatenate([self.error * errors.sum(axis=0), penalty + slope, penalty - slope])

        slopes = self.slopes[active].ravel()
        start = np.concatenate([self.intercept / self.error, slopes.clip(0), (-slopes).clip(0)])
        bounds = optimize.Bounds(np.where(np.arange(len(start)) < n_outputs, -np.inf, 0))
        options = {"gtol": 0.1, "maxiter": 100}
        found = optimize.minimize(
            loss_and_slope, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        self.intercept, self.slopes[active], self.scores = unpacked(found.x)
