"""What models minimise. Linear models, splines, blends and early stopping all work through a `Loss`."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from scipy.special import log_softmax

from phenocast._util.arrays import Array, compact, per_class
from phenocast.forms.base import Form
from phenocast.forms.linear import Link


class Loss(ABC):
    """The weighted sum of some rows' losses, as a function of their scores: rows x outputs."""

    link: ClassVar[Form]  # from scores to predictions

    def __init__(self, targets: Array, weights: Array | None = None) -> None:
        self.targets = targets
        self.weights = np.ones(len(targets)) if weights is None else weights

    @classmethod
    def of(cls, y: Array, weights: Array | None = None) -> Loss:
        """The loss for this kind of outcome, which `y`'s type tells: whole numbers are class codes."""
        return LogLoss.of(y, weights)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Array) -> Self:
        return type(self)(self.targets[rows], self.weights[rows])

    @abstractmethod
    def value(self, scores: Array) -> float: ...

    @abstractmethod
    def gradient(self, scores: Array) -> Array: ...

    @abstractmethod
    def curvature(self, scores: Array) -> Array:
        """The second derivative in each score."""

    @abstractmethod
    def constant(self) -> Array:
        """The best score for each output, if all rows must share it."""

    def hessian(self, scores: Array, design: Array) -> Array:
        """The second derivatives in the coefficients of a linear model with one output."""
        weighted = design * np.sqrt(np.maximum(self.curvature(scores), 1e-6 * self.weights[:, None]))
        return weighted.T @ weighted


class LogLoss(Loss):
    """Log-odds in one column for two classes, else a score per class. Targets are each class's share."""

    link = Link()

    @classmethod
    def of(cls, y: Array, weights: Array | None = None, n_classes: int = 2) -> Self:
        return cls(compact(np.eye(max(n_classes, y.max(initial=0) + 1))[y]), weights)

    def value(self, scores: Array) -> float:
        if scores.shape[1] > 1:
            return -float(self.weights @ (self.targets * log_softmax(scores, axis=1)).sum(axis=1))
        losses = np.maximum(scores, 0) - self.targets * scores + np.log1p(np.exp(-np.abs(scores)))
        return float(self.weights @ losses[:, 0])

    def gradient(self, scores: Array) -> Array:
        return self.weights[:, None] * (self.link.apply(scores) - self.targets)

    def curvature(self, scores: Array) -> Array:
        fitted = self.link.apply(scores)
        return self.weights[:, None] * fitted * (1 - fitted)

    def constant(self) -> Array:
        return self.scores_of(np.maximum(self.weights @ per_class(self.targets), 1e-9)[None], centred=True)[0]

    @staticmethod
    def scores_of(probabilities: Array, centred: bool = False) -> Array:
        """The inverse of the link, from a column per class."""
        logs = np.log(np.maximum(probabilities, 1e-15))
        if logs.shape[1] == 2:
            return logs[:, 1:] - logs[:, :1]
        return logs - centred * logs.mean(axis=1, keepdims=True)
