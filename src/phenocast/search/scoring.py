"""What a search minimises. Each loss takes class codes and probabilities with one column per class."""

from collections.abc import Callable

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError, suggestion
from phenocast.stats.losses import LogLoss
from phenocast.stats.metrics import auroc

Scorer = Callable[[Array, Array], float]


def log_loss(y: Array, probabilities: Array) -> float:
    loss = LogLoss.of(y, n_classes=probabilities.shape[1])
    return loss.value(loss.scores_of(probabilities)) / len(y)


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
