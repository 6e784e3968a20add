"""Early stopping for any model that grows by stages, such as boosting rounds or falling penalties."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.forms.base import Form
from phenocast.stats.losses import Loss


class Stage(NamedTuple):
    """A model at one size. Exporting is put off, because most stages are never wanted."""

    size: float  # rounds, or whatever else the model counts
    scores: Array  # for the held-out rows
    export: Callable[[], Form]


def best_stages(
    paths: Sequence[Iterator[Stage]], held_out: Loss, patience: int, tolerance: float = 1e-5
) -> tuple[Stage, ...]:
    """Advance one model per fold in step, and return them where their joint held-out loss was least.

    One stopping point for all folds is steadier than one each, and flatters the held-out scores less.
    """
    best: tuple[Stage, ...] = ()
    least, waited = np.inf, 0
    for stages in zip(*paths, strict=True):
        loss = held_out.value(np.vstack([stage.scores for stage in stages])) / len(held_out)
        if not best or loss < least - tolerance:
            best, least, waited = stages, loss, 0
        elif (waited := waited + 1) >= patience:
            break
    return best
