"""Penalised logistic regression along a path of penalties, chosen by subject-grouped cross-validation."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from phenocast._util.arrays import Array, Matrix, dense
from phenocast._util.jit import kernel
from phenocast._util.parameters import Folds, NonNegative, parameters
from phenocast.base import Classifier
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear, Link
from phenocast.models.inputs import row_weights
from phenocast.stats import splits
from phenocast.stats.losses import LogLoss, Loss

type _Hessian = Callable[[Array], Array]

_PATH_LENGTH = 25
_PATIENCE = 4  # penalties in a row that fail to improve before the path is cut short


@parameters
class LogisticClassifier(Classifier):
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

    allow_nan = False
    penalty: Literal["l1", "l2"] = "l2"
    strength: NonNegative | None = None
    n_folds: Folds = 5
    random_state: int | None = None

    def fit(
        self, X: Matrix, y: Array, groups: Array | None = None, sample_weight: Array | None = None
    ) -> Self:
        X, y = self._training_data(X, y)
        X = dense(X)
        weights = row_weights(sample_weight, len(y))
        targets = LogLoss.of(y).targets
        losses = [LogLoss(target[:, None], weights) for target in targets.T]
        center = np.average(X, axis=0, weights=weights)
        X = X - center
        basis = None
        if self.penalty == "l2" and X.shape[1] > X.shape[0]:  # ridge coefficients lie in the span of the rows
            basis, triangle = np.linalg.qr(X.T)
            X = triangle.T
        strengths = self._path(X, targets, weights)
        self.held_out_ = None
        if self.strength is None:
            best, self.held_out_ = self._cross_validate(X, y, losses, groups, strengths)
            strengths = strengths[: best + 1]
        else:
            strengths = np.append(strengths[strengths > self.strength], self.strength)
        self.strength_ = float(strengths[-1])
        solver = _Solver(X, losses, self.penalty)
        for strength in strengths if self.penalty == "l1" else strengths[-1:]:
            solver.advance(strength)
        self.coef_ = solver.slopes if basis is None else solver.slopes @ basis.T
        self.intercept_ = solver.intercepts - self.coef_ @ center
        self.form_ = chain(Linear(self.coef_.T.copy(), self.intercept_, center), Link())
        return self

    def settled(self) -> LogisticClassifier:
        return LogisticClassifier(self.penalty, self.strength_)

    def _path(self, X: Array, targets: Array, weights: Array) -> Array:
        """Penalties from one that leaves almost no signal down to one that barely shrinks."""
        shares = weights / weights.sum()
        if self.penalty == "l2":
            return max(shares @ (X**2).sum(axis=1), 1e-12) * np.geomspace(1, 1e-6, _PATH_LENGTH)
        largest = max(np.abs(X.T @ (shares[:, None] * targets)).max(), 1e-12)
        return largest * np.geomspace(0.99, 1e-2 if len(X) < X.shape[1] else 1e-4, _PATH_LENGTH)

    def _cross_validate(
        self, X: Array, y: Array, losses: Sequence[Loss], groups: Array | None, strengths: Array
    ) -> tuple[int, Array]:
        folds = splits.inner_folds(y, groups, self.n_folds, self.random_state)
        solvers = [
            _Solver(X[train], [loss.take(train) for loss in losses], self.penalty) for train, _ in folds
        ]
        tested = np.concatenate([np.empty(0, int), *(test for _, test in folds)])
        losses = [loss.take(tested) for loss in losses]
        best, least, held_out = 0, np.inf, np.empty(0)
        for position, strength in enumerate(strengths):
            scores = np.full((len(y), len(losses)), np.nan)
            for solver, (_, test) in zip(solvers, folds, strict=True):
                solver.advance(strength)
                scores[test] = X[test] @ solver.slopes.T + solver.intercepts
            loss = sum(each.value(scores[tested, i, None]) for i, each in enumerate(losses))
            if loss < least:
                best, least, held_out = position, loss, Link().apply(scores)
            elif position - best >= _PATIENCE and loss > 1.02 * least:
                break
        return best, held_out


class _Solver:
    """Newton's method on one set of rows, each penalty starting from the solution of the one before."""

    def __init__(self, X: Array, losses: Sequence[Loss], penalty: str) -> None:
        self.design = np.asfortranarray(np.column_stack([np.ones(len(X)), X]))
        self.losses = [type(loss)(loss.targets, loss.weights / loss.weights.sum()) for loss in losses]
        self.step = self._lasso_step if penalty == "l1" else self._ridge_step
        self.power = 1 if penalty == "l1" else 2
        self.coefficients = np.zeros((len(losses), self.design.shape[1]))

    @property
    def slopes(self) -> Array:
        return self.coefficients[:, 1:]

    @property
    def intercepts(self) -> Array:
        return self.coefficients[:, 0]

    def advance(self, strength: float) -> None:
        for loss, current in zip(self.losses, self.coefficients, strict=True):
            scores = self.design @ current[:, None]
            value = loss.value(scores) + self._penalty(current, strength)
            for _ in range(50):
                gradient = self.design.T @ loss.gradient(scores)[:, 0]
                move = self.step(current, gradient, partial(loss.hessian, scores), strength)
                shift, previous = self.design @ move[:, None], value
                for size in 0.5 ** np.arange(20):
                    value = loss.value(scores + size * shift) + self._penalty(current + size * move, strength)
                    if value <= previous:
                        break
                current += size * move
                scores += size * shift
                if previous - value < 1e-6:
                    break

    def _penalty(self, coefficients: Array, strength: float) -> float:
        return strength * (np.abs(coefficients[1:]) ** self.power).sum() / self.power

    def _ridge_step(self, current: Array, gradient: Array, hessian: _Hessian, strength: float) -> Array:
        ridge = np.full(len(current), strength + 1e-12)
        ridge[0] = 0
        factor = cho_factor(hessian(self.design) + np.diag(ridge), check_finite=False)
        return -cho_solve(factor, gradient + ridge * current, check_finite=False)

    def _lasso_step(self, current: Array, gradient: Array, hessian: _Hessian, strength: float) -> Array:
        """Solve the quadratic approximation over the coefficients that are, or want to be, non-zero."""
        wanted = (current != 0) | (np.abs(gradient) > strength)
        wanted[0] = True
        active = np.flatnonzero(wanted)
        move = np.zeros(len(current))
        solution = _descend(hessian(self.design[:, active]), gradient[active], current[active], strength)
        move[active] = solution - current[active]
        return move


@kernel
def _descend(hessian: Array, gradient: Array, start: Array, strength: float) -> Array:
    """Coordinate descent on a quadratic with an L1 penalty on all but the first coordinate."""
    solution = start.copy()
    for _ in range(1000):
        largest = 0.0
        for j in range(len(solution)):
            pull = hessian[j, j] * solution[j] - gradient[j]
            shrunk = pull if j == 0 else np.sign(pull) * max(abs(pull) - strength, 0.0)
            change = shrunk / hessian[j, j] - solution[j] if hessian[j, j] > 0 else 0.0
            if change != 0:
                solution[j] += change
                for k in range(len(solution)):
                    gradient[k] += change * hessian[j, k]
                largest = max(largest, hessian[j, j] * change**2)
        if largest < 1e-10:
            break
    return solution
