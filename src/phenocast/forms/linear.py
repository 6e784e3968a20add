"""Linear scores, and links between scores and probabilities."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form

# Keeps the log-odds of a unanimous forest finite without creating ties.
SQUEEZE = 1e-3


@dataclass(frozen=True, eq=False)
class Linear(Form):
    """X @ weights + intercept. `center` is the training mean, from which contributions are measured."""

    kind = "linear"
    weights: Array  # inputs x outputs
    intercept: Array
    center: Array

    def apply(self, X: Matrix) -> Array:
        return dense(X @ self.weights) + self.intercept


@dataclass(frozen=True, eq=False)
class Link(Form):
    """`logistic` turns scores into probabilities (softmax for several columns); `logit` goes back."""

    kind = "link"
    function: Literal["logistic", "logit"] = "logistic"

    def apply(self, X: Matrix) -> Array:
        binary = X.shape[1] == 1
        if self.function == "logistic":
            return expit(X) if binary else softmax(X, axis=1)
        return np.log(X + SQUEEZE) - (np.log(1 - X + SQUEEZE) if binary else 0)
