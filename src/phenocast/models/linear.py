"""Penalised linear models along a path of penalties, chosen by subject-grouped cross-validation."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.parameters import Folds, NonNegative, parameters
from phenocast.base import Classifier, Learner, Regressor
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear
from phenocast.models.inputs import row_weights
from phenocast.models.kinds import CoxModel
from phenocast.stats import splits
from phenocast.stats.losses import LogLoss, Loss
from phenocast.stats.newton import Newton, Penalty, RidgePath

_PATH_LENGTH = 25
_DOUBT = 0.5  # in log-likelihood, with each subject counted once
_PATIENCE = 4  # penalties in a row that fail to improve before the path is cut short


@parameters
class _Penalised(Learner):
    allow_nan = False
    tolerance: ClassVar[float] = 1e-12  # of the final fit
    penalty: Penalty = "l2"
    strength: NonNegative | None = None
    n_folds: Folds = 5
    random_state: int | None = None

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, sample_weight: Array | None = None
    ) -> Self:
        X, y = self._training_data(X, y)
        X, weights = dense(X), row_weights(sample_weight, len(y))
        losses = self._losses(y, weights)
        center = np.average(X, axis=0, weights=weights)
        X = X - center
        basis = None
        if self.penalty == "l2" and X.shape[1] > X.shape[0]:  # ridge coefficients lie in the span of the rows
            basis, triangle = np.linalg.qr(X.T)
            X = triangle.T
        strengths = self._path(X, losses)
        self.held_out_ = None
        if self.strength is None:
            best, self.held_out_ = self._cross_validate(X, y, losses, groups, strengths)
            strengths = strengths[: best + 1]
        else:
            strengths = np.append(strengths[strengths > self.strength], self.strength)
        self.strength_ = float(strengths[-1])
        solvers = [Newton(X, loss, self.penalty, self.tolerance) for loss in losses]
        for solver in solvers:
            for strength in strengths if self.penalty == "l1" else strengths[-1:]:
                solver.advance(strength)
        slopes = np.array([solver.slopes for solver in solvers])
        self.coef_ = slopes if basis is None else slopes @ basis.T
        self.intercept_ = np.array([solver.intercept for solver in solvers]) - self.coef_ @ center
        self.form_ = chain(Linear(self.coef_.T.copy(), self.intercept_, center), losses[0].link)
        return self

    def settled(self) -> Self:
        return clone(self).set_params(strength=self.strength_)

    def _losses(self, y: Array, weights: Array) -> list[Loss]:
        """One for each output."""
        return [self._loss(y, weights)]

    def _path_solver(self, X: Array, loss: Loss) -> Newton:
        return RidgePath(X, loss) if self.penalty == "l2" else Newton(X, loss, "l1")

    def _path(self, X: Array, losses: Sequence[Loss]) -> Array:
        """Penalties from one that leaves almost no signal down to one that barely shrinks."""
        shares = losses[0].mean().weights
        if self.penalty == "l2":
            return max(shares @ (X**2).sum(axis=1), 1e-12) * np.geomspace(1, 1e-6, _PATH_LENGTH)
        largest = max(max(np.abs((shares * loss.residuals()[:, 0]) @ X).max() for loss in losses), 1e-12)
        return largest * np.geomspace(0.99, 1e-2 if len(X) < X.shape[1] else 1e-4, _PATH_LENGTH)

    def _cross_validate(
        self, X: Array, y: Array, losses: Sequence[Loss], groups: Array | None, strengths: Array
    ) -> tuple[int, Array]:
        folds = splits.inner_folds(y, groups, self.n_folds, self.random_state)
        solvers = [[self._path_solver(X[train], loss.take(train)) for loss in losses] for train, _ in folds]
        tested = np.concatenate([np.empty(0, int), *(test for _, test in folds)])
        losses = [loss.take(tested) for loss in losses]
        values, held_out = [], []
        for strength in strengths:
            scores = np.full((len(y), len(losses)), np.nan)
            for by_output, (_, test) in zip(solvers, folds, strict=True):
                for output, solver in enumerate(by_output):
                    solver.advance(strength)
                    scores[test, output] = X[test] @ solver.slopes + solver.intercept
            values.append(sum(each.value(scores[tested, i, None]) for i, each in enumerate(losses)))
            held_out.append(losses[0].link.apply(scores))
            waited = len(values) - 1 - np.argmin(values)
            if waited >= _PATIENCE and self._is_hopeless(values[-1], min(values), losses[0]):
                break
        subjects = len(y) if groups is None else len(np.unique(groups))
        best = self._choice(np.array(values) * subjects / (losses[0].weights.sum() or 1))
        return best, held_out[best]

    def _choice(self, values: Array) -> int:
        """The heaviest penalty that is about as likely as the best, which in a small cohort is luck."""
        return int(np.argmax(values <= values.min() + _DOUBT))

    def _is_hopeless(self, value: float, least: float, loss: Loss) -> bool:
        return value > least + 0.01 * loss.information() * loss.weights.sum()


@parameters
class LogisticClassifier(Classifier, _Penalised):
    """Lasso or ridge logistic regression. Scale the features first.

    More than two classes are fitted one against the rest and joined by a softmax.

    Parameters
    ----------
    penalty
        The sum of absolute coefficients (`l1`), or half the sum of their squares (`l2`).
    strength
        What the penalty is multiplied by and added to the mean loss, as in glmnet.
    n_folds
        With no `strength`, the one with the least loss on this many subject folds is used.
    """

    tolerance = 1e-6

    def _losses(self, y: Array, weights: Array) -> list[Loss]:
        return [LogLoss(target[:, None], weights) for target in LogLoss.of(y).targets.T]

    def _path_solver(self, X: Array, loss: Loss) -> Newton:
        return Newton(X, loss, self.penalty)

    def _choice(self, values: Array) -> int:
        return int(values.argmin())

    def _is_hopeless(self, value: float, least: float, loss: Loss) -> bool:
        return value > 1.02 * least


@parameters
class LinearRegressor(Regressor, _Penalised):
    """Lasso or ridge least squares. Scale the features first.

    Parameters
    ----------
    penalty, strength, n_folds
        As in `LogisticClassifier`, for half the squared error of the outcome over its standard deviation.
    """


@parameters
class LinearCox(CoxModel, _Penalised):
    """Cox's proportional hazards with Efron's rule for ties, penalised. Scale the features first.

    `predict` gives the log hazard ratio against the mean training row. A competing event censors.

    Parameters
    ----------
    penalty, strength, n_folds
        As in `LogisticClassifier`. With a strength of 0, `coef_` is that of R's `coxph`.
    early
        Weigh each event by the number still at risk, as Harrell's C does.
    """
