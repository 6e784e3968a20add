"""The one evaluation loop, which owns the validation rules."""

from phenocast.evaluation.folds import (
    Fold,
    Folds,
    batch_folds,
    column_folds,
    cross_validation,
    forward_folds,
    holdout_folds,
)
from phenocast.evaluation.loop import Evaluation, evaluate
from phenocast.evaluation.task import FoldResult, Protocol, Trained

__all__ = [
    "Evaluation",
    "Fold",
    "FoldResult",
    "Folds",
    "Protocol",
    "Trained",
    "batch_folds",
    "column_folds",
    "cross_validation",
    "evaluate",
    "forward_folds",
    "holdout_folds",
]
