"""Fully connected layers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from phenocast._util.arrays import Array, Matrix, dense
from phenocast.forms.base import Form

Activation = Literal["relu", "tanh", "logistic", "identity"]
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
    "logistic": expit,
    "identity": lambda values: values,
}


@dataclass(frozen=True, eq=False)
class Dense(Form):
    """Layers of `X @ weights + biases`, with the activation after each but the last."""

    kind = "dense"
    weights: tuple[Array, ...]  # inputs x outputs, per layer
    biases: tuple[Array, ...]
    activation: Activation = "relu"

    def apply(self, X: Matrix) -> Array:
        X = dense(X)
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            X = _ACTIVATIONS[self.activation](X @ weights + biases)
        return X @ self.weights[-1] + self.biases[-1]
