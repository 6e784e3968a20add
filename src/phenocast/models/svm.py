"""Support vector machines. With more than two classes, each is set against the rest.

A margin m becomes the probability expit(2m). That keeps the ranking and the label and needs no inner
folds, but it is no calibration.
"""

from typing import Self

import numpy as np

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast._util.jit import kernel
from phenocast.base import Classifier
from phenocast.forms.compose import chain
from phenocast.forms.kernel import Radial, radial_kernel
from phenocast.forms.linear import Linear, Link
from phenocast.models.inputs import standardiser

_LOG_ODDS_PER_MARGIN = 2.0
_TOLERANCE = 1e-3
_MOST_ROWS_IN_MEMORY = 8000  # their kernel takes 256 MB


class SupportVectorClassifier(Classifier):
    """The radial-kernel machine of scikit-learn's `SVC`. `gamma` is a multiple of its `gamma="scale"`.

    Inputs are centred but not rescaled, and gaps take the column's mean.
    """

    def __init__(self, C: float = 1.0, gamma: float = 1.0) -> None:
        self.C = C
        self.gamma = gamma

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = self._training_data(X, y)
        front = standardiser(X, rescale=False)
        X = front.apply(X)
        gamma = float(self.gamma / (X.shape[1] * X.var() or 1))
        signs = _signs(y, self.C)
        if len(X) <= _MOST_ROWS_IN_MEMORY:
            single = X.astype(np.float32)
            similarity = radial_kernel(single, single, gamma)
            solutions = [_minimal_optimisation(similarity, sign, float(self.C)) for sign in signs]
        else:
            solutions = [_libsvm(X, sign, self.C, gamma) for sign in signs]
        weights, intercept = (
            _LOG_ODDS_PER_MARGIN * np.array(part).T for part in zip(*solutions, strict=True)
        )
        support = weights.any(axis=1)
        self.form_ = chain(front, Radial(X[support], weights[support], intercept, gamma), Link())
        return self


class LinearSupportVectorClassifier(Classifier):
    """The squared-hinge machine of scikit-learn's `LinearSVC`, on centred inputs with gaps at the mean."""

    def __init__(self, C: float = 1.0, max_passes: int = 1000, tol: float = 0.01) -> None:
        self.C = C
        self.max_passes = max_passes
        self.tol = tol

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = self._training_data(X, y)
        front = standardiser(X, rescale=False)
        rows = np.ones((len(y), X.shape[1] + 1), dtype=np.float32)
        rows[:, :-1] = front.apply(X)
        settings = (float(self.C), self.max_passes, float(self.tol))
        solution = np.array([_dual_descent(rows, sign, *settings) for sign in _signs(y, self.C)], dtype=float)
        self.coef_ = solution[:, :-1]
        scores = _LOG_ODDS_PER_MARGIN * solution.T
        self.form_ = chain(front, Linear(scores[:-1], scores[-1], np.zeros(X.shape[1])), Link())
        return self


def _signs(y: Array, C: float) -> list[Array]:
    """Targets of -1 and 1, for each machine that is needed."""
    if not y.any():
        raise InputError("A support vector machine cannot learn from one class. Give it at least two.")
    if C <= 0:
        raise InputError(f"C must be above 0, not {C}.")
    return [np.where(y == code, 1.0, -1.0) for code in range(1 if y.max() == 1 else 0, y.max() + 1)]


def _libsvm(X: Array, sign: Array, C: float, gamma: float) -> tuple[Array, float]:
    """Slower than `_minimal_optimisation`, but never holds the whole kernel."""
    from sklearn.svm import SVC

    machine = SVC(C=C, gamma=gamma, tol=_TOLERANCE).fit(X, sign)
    weights = np.zeros(len(X))
    weights[machine.support_] = machine.dual_coef_[0]
    return weights, machine.intercept_[0]


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _minimal_optimisation(similarity: Array, sign: Array, C: float) -> tuple[Array, float]:
    """Signed dual weights and the intercept, by moving weight between the pair that gains most.

    The pair is chosen by second-order gain (Fan, Chen and Lin 2005).
    """
    n = len(sign)
    weights, residual = np.zeros(n), sign.copy()
    # Infinite where a weight is at its limit, so that the scans need no branch.
    cannot_rise, cannot_fall = np.zeros(n), np.zeros(n)
    for k in range(n):
        (cannot_fall if sign[k] > 0 else cannot_rise)[k] = np.inf
    gains = np.empty(n)
    highest = lowest = 0.0
    for _ in range(1000 * n):
        i = j = 0
        highest, lowest, most = -np.inf, np.inf, 0.0
        for k in range(n):
            if residual[k] - cannot_rise[k] > highest:
                i, highest = k, residual[k]
            if residual[k] + cannot_fall[k] < lowest:
                lowest = residual[k]
        if highest - lowest < _TOLERANCE:
            break
        to_i = similarity[i]
        for k in range(n):
            gap = max(highest - residual[k] - cannot_fall[k], 0.0)
            gains[k] = gap * gap / max(1.0 - to_i[k], 1e-7)
        for k in range(n):
            if gains[k] > most:
                j, most = k, gains[k]
        top, bottom = max(sign[i] * C, 0.0), min(sign[j] * C, 0.0)
        room_i, room_j = top - weights[i], weights[j] - bottom
        step = min((highest - residual[j]) / (2 * max(1.0 - to_i[j], 1e-7)), room_i, room_j)
        weights[i] = top if step == room_i else weights[i] + step
        weights[j] = bottom if step == room_j else weights[j] - step
        cannot_rise[i], cannot_fall[i] = np.inf if step == room_i else 0.0, 0.0
        cannot_fall[j], cannot_rise[j] = np.inf if step == room_j else 0.0, 0.0
        to_j = similarity[j]
        for k in range(n):
            residual[k] -= step * (to_i[k] - to_j[k])
    return weights, (highest + lowest) / 2


@kernel(fastmath=True)
def _dual_descent(X: Array, sign: Array, C: float, max_passes: int, tolerance: float) -> Array:
    """Weights by dual coordinate descent (Hsieh et al. 2008), visiting rows in a fixed shuffled order."""
    n, width = X.shape
    weights = np.zeros(width, dtype=np.float32)
    duals, curvature, order = np.zeros(n), np.full(n, 0.5 / C), np.arange(n)
    for i in range(n):
        curvature[i] += np.dot(X[i], X[i])
    state = 1
    for _ in range(max_passes):
        worst = 0.0
        for position in range(n):
            state = state * 48271 % 2147483647
            other = position + state % (n - position)
            i = order[other]
            order[other], order[position] = order[position], i
            row, score = X[i], np.float32(0)
            for j in range(width):
                score += row[j] * weights[j]
            slope = sign[i] * score - 1 + duals[i] * 0.5 / C
            if duals[i] > 0 or slope < 0:
                worst = max(worst, abs(slope))
                change = max(-slope / curvature[i], -duals[i])
                duals[i] += change
                step = np.float32(change * sign[i])
                for j in range(width):
                    weights[j] += step * row[j]
        if worst < tolerance:
            break
    return weights
