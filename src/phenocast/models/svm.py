"""Support vector machines. With more than two classes, each is set against the rest.

A margin m becomes the probability expit(2m). That keeps the ranking and the label and needs no inner
folds, but it is no calibration.
"""

from typing import Self

import numpy as np
from sklearn.svm import SVC, LinearSVC

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError
from phenocast._util.parameters import Count, Positive, parameters
from phenocast.base import Classifier
from phenocast.forms.compose import chain
from phenocast.forms.kernel import Radial
from phenocast.forms.linear import Linear, Link
from phenocast.models.inputs import standardiser

_LOG_ODDS_PER_MARGIN = 2.0


@parameters
class SupportVectorClassifier(Classifier):
    """scikit-learn's radial `SVC`. Inputs are centred but not rescaled, and gaps take the column's mean.

    Parameters
    ----------
    C, gamma
        The cost of a violated margin, and the kernel's narrowness as a multiple of `gamma="scale"`.
    """

    C: Positive = 1.0
    gamma: Positive = 1.0

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = self._training_data(X, y)
        front = standardiser(X, rescale=False)
        X = front.apply(X)
        gamma = float(self.gamma / (X.shape[1] * X.var() or 1))
        machines = [SVC(C=self.C, gamma=gamma).fit(X, sign) for sign in _signs(y)]
        weights = np.zeros((len(X), len(machines)))
        for column, machine in zip(weights.T, machines, strict=True):
            column[machine.support_] = _LOG_ODDS_PER_MARGIN * machine.dual_coef_[0]
        intercept = _LOG_ODDS_PER_MARGIN * np.concatenate([machine.intercept_ for machine in machines])
        support = weights.any(axis=1)
        self.form_ = chain(front, Radial(X[support], weights[support], intercept, gamma), Link())
        return self


@parameters
class LinearSupportVectorClassifier(Classifier):
    """scikit-learn's `LinearSVC`, on centred inputs with gaps at the mean.

    Parameters
    ----------
    C, max_passes, tol
        Its `C`, `max_iter` and `tol`.
    """

    C: Positive = 1.0
    max_passes: Count = 1000
    tol: Positive = 0.0001

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = self._training_data(X, y)
        front = standardiser(X, rescale=False)
        _signs(y)
        machine = LinearSVC(C=self.C, tol=self.tol, max_iter=self.max_passes, random_state=0)
        self.coef_ = machine.fit(front.apply(X), y).coef_
        weights, intercept = _LOG_ODDS_PER_MARGIN * self.coef_.T, _LOG_ODDS_PER_MARGIN * machine.intercept_
        self.form_ = chain(front, Linear(weights, intercept, np.zeros(X.shape[1])), Link())
        return self


def _signs(y: Array) -> list[Array]:
    """Targets of -1 and 1, for each machine that is needed."""
    if not y.any():
        raise InputError("A support vector machine cannot learn from one class. Give it at least two.")
    return [np.where(y == code, 1.0, -1.0) for code in range(1 if y.max() == 1 else 0, y.max() + 1)]
