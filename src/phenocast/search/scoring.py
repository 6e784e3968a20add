"""What a search minimises. A scorer takes `y`, and a column per class or per output."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from phenocast._util.arrays import Array, Matrix
from phenocast._util.errors import InputError, suggestion
from phenocast.base import outputs
from phenocast.stats.losses import LogLoss, Loss
from phenocast.stats.metrics import auroc

Scorer = Callable[[Array, Array], float]


def log_loss(y: Array, predicted: Array) -> float:
    """The mean negative log-likelihood: squared error for a continuous outcome, Cox's for a time."""
    if y.dtype.kind in "fV":
        return Loss.of(y).value(predicted) / len(y)
    loss = LogLoss.of(y, n_classes=predicted.shape[1])
    return loss.value(loss.scores_of(predicted)) / len(y)


def predicted(fitted: Any, X: Matrix) -> Array:
    """What a scorer takes."""
    return fitted.predict_proba(X) if is_classifier(fitted) else outputs(fitted, X)


def _brier(y: Array, probabilities: Array) -> float:
    return float(((probabilities - np.eye(probabilities.shape[1])[y]) ** 2).sum(axis=1).mean() / 2)


def _error_rate(y: Array, probabilities: Array) -> float:
    return float((probabilities.argmax(axis=1) != y).mean())


def _discordance(y: Array, probabilities: Array) -> float:
    """One minus the mean AUROC of each class against the rest. A fold of one class ranks no setting."""
    return 1 - float(np.nan_to_num(auroc(y, probabilities), nan=0.5))


_SCORERS = {"log-loss": log_loss, "brier": _brier, "accuracy": _error_rate, "auroc": _discordance}


def scorer(scoring: str | Scorer) -> Scorer:
    """A named loss, or the caller's own. Accuracy and AUROC are subtracted from one."""
    if callable(scoring):
        return scoring
    if scoring not in _SCORERS:
        raise InputError(f"A search cannot be scored by {scoring!r}. {suggestion(scoring, _SCORERS)}")
    return _SCORERS[scoring]
