"""Penalised linear models under any loss with one output. Each penalty starts from the last solution."""

from typing import Any, Literal

import numpy as np
from scipy import optimize
from scipy.linalg import cho_factor, cho_solve, eigh

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel
from phenocast.stats.losses import Loss

type Penalty = Literal["l1", "l2"]


class Newton:
    """Minimises the mean loss plus a penalty on the slopes, which are measured in the loss's `unit`.

    It stops once a step gains less than `tolerance`, which leaves an error of about that in the slopes.
    """

    def __init__(self, X: Array, loss: Loss, penalty: Penalty, tolerance: float = 1e-6) -> None:
        self.design = np.asfortranarray(np.column_stack([np.full(len(X), loss.has_intercept), X]))
        self.design *= loss.unit
        self.loss, self.tolerance = loss.mean(), tolerance
        self.power = 1 if penalty == "l1" else 2
        self.coefficients = np.zeros(self.design.shape[1])

    @property
    def slopes(self) -> Array:
        return self.loss.unit * self.coefficients[1:]

    @property
    def intercept(self) -> float:
        return self.loss.unit * self.coefficients[0]

    def advance(self, strength: Any) -> None:
        """A ridge also takes a strength for each slope."""
        current, step = self.coefficients, self._lasso_step if self.power == 1 else self._ridge_step
        scores = self.design @ current[:, None]
        value = self._value(scores, current, strength)
        for _ in range(50):
            move = step(scores, self.design.T @ self.loss.gradient(scores)[:, 0], strength)
            shift, previous = self.design @ move[:, None], value
            for size in 0.5 ** np.arange(20):
                if (value := self._value(scores + size * shift, current + size * move, strength)) <= previous:
                    break
            current += size * move
            scores += size * shift
            if previous - value < self.tolerance:
                break

    def _value(self, scores: Array, coefficients: Array, strength: float) -> float:
        return (
            self.loss.value(scores) + np.sum(strength * np.abs(coefficients[1:]) ** self.power) / self.power
        )

    def _ridge_step(self, scores: Array, gradient: Array, strength: float) -> Array:
        ridge = np.r_[0, np.full(len(gradient) - 1, strength)]
        hessian = self.loss.hessian(scores, self.design)
        damping = 1e-10 * np.abs(np.diag(hessian)) + 1e-12  # for columns that are constant or collinear
        factor = cho_factor(hessian + np.diag(ridge + damping), check_finite=False)
        return -cho_solve(factor, gradient + ridge * self.coefficients, check_finite=False)

    def _lasso_step(self, scores: Array, gradient: Array, strength: float) -> Array:
        """Solve the quadratic approximation over the coefficients that are, or want to be, non-zero."""
        wanted = (self.coefficients != 0) | (np.abs(gradient) > strength)
        wanted[0] = True
        active = np.flatnonzero(wanted)
        hessian, start = self.loss.hessian(scores, self.design[:, active]), self.coefficients[active]
        move = np.zeros(len(gradient))
        move[active] = _descend(hessian, gradient[active], start, strength, self.tolerance / 1e4) - start
        return move


class RidgePath(Newton):
    """For many ridge penalties: one Hessian serves them all, so a step costs a pass over X, not its cube."""

    def __init__(self, X: Array, loss: Loss) -> None:
        super().__init__(X, loss, "l2")
        self.coefficients[0] = self.loss.constant()[0] / loss.unit
        hessian = self.loss.hessian(self.design @ self.coefficients[:, None], self.design)
        sizes, self.axes = eigh(hessian[1:, 1:], driver="evd", check_finite=False)
        self.sizes = np.r_[hessian[0, 0] or 1, np.maximum(sizes, 0)]
        self.rotated = np.column_stack([self.design[:, 0], self.design[:, 1:] @ self.axes])

    def advance(self, strength: float) -> None:
        ridge = np.r_[0, np.full(len(self.axes), strength)]
        scale = 1 / np.sqrt(self.sizes + ridge)  # in these units the loss is close to a round bowl
        start = np.r_[self.coefficients[0], self.coefficients[1:] @ self.axes]

        def loss_and_slope(move: Array) -> tuple[float, Array]:
            at = start + move * scale
            scores = self.rotated @ at[:, None]
            slope = self.loss.gradient(scores)[:, 0] @ self.rotated + ridge * at
            return self.loss.value(scores) + ridge @ at**2 / 2, slope * scale

        options = {"gtol": 1e-3 / len(start) ** 0.5, "maxiter": 100}
        found = optimize.minimize(loss_and_slope, 0 * start, jac=True, method="L-BFGS-B", options=options)
        at = start + found.x * scale
        self.coefficients = np.r_[at[0], self.axes @ at[1:]]


@kernel
def _descend(hessian: Array, gradient: Array, start: Array, strength: float, tolerance: float) -> Array:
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
        if largest < tolerance:
            break
    return solution
