"""Early stopping for any model that grows by stages, such as boosting rounds or falling penalties."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.forms.base import Form


class Stage(NamedTuple):
    """A model at one size. Exporting is put off, because most stages are never wanted."""

    size: float  # rounds, or whatever else the model counts
    scores: Array  # for the held-out rows
    export: Callable[[], Form]


def best_stages(
    paths: Sequence[Iterator[Stage]], truths: Sequence[Array], patience: int, tolerance: float = 1e-5
) -> tuple[Stage, ...]:
    """Advance one model per fold in step, and return them where their joint held-out log loss was least.

    One stopping point for all folds is steadier than one each, and flatters the held-out scores less.
    """
    y = np.concatenate(truths)
    best: tuple[Stage, ...] = ()
    least, waited = np.inf, 0
    for stages in zip(*paths, strict=True):
        loss = score_losses(np.vstack([stage.scores for stage in stages]), y).mean()
        if not best or loss < least - tolerance:
            best, least, waited = stages, loss, 0
        elif (waited := waited + 1) >= patience:
            break
    return best


def score_losses(scores: Array, y: Array) -> Array:
    """Each row's log loss, from log-odds (one column) or from a score per class."""
    if scores.shape[1] == 1:
        against = np.where(y == 1, -scores[:, 0], scores[:, 0])
        return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
    shifted = scores - scores.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(y)), y]


def prior_scores(y: Array, weight: Array | None = None) -> Array:
    """The scores that predict each class's share of the rows."""
    logs = np.log(np.maximum(np.bincount(y, weight), 1e-9))
    return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()
