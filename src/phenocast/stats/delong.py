"""DeLong's tests of two AUROCs, with Obuchowski's variance for subjects that have several samples."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from phenocast._util.arrays import Array
from phenocast.stats.metrics import placements
from phenocast.stats.scored import Scored


class Test(NamedTuple):
    statistic: float
    p: float  # two-sided


def delong_variance(scored: Scored) -> tuple[float, float]:
    """The AUROC (the mean over folds) and its variance."""
    area, influence = _influence(scored)
    return area, _variance(scored, influence)


def delong_paired(first: Scored, second: Scored, inflation: float = 1.0) -> Test:
    """For two models' predictions of the same entries. `inflation` widens the standard error."""
    (area_1, influence_1), (area_2, influence_2) = _influence(first), _influence(second)
    z = _standardised(area_1 - area_2, _variance(first, influence_1 - influence_2) * inflation**2)
    return Test(z, float(2 * ndtr(-abs(z))))


def delong_unpaired(first: Scored, second: Scored) -> Test:
    """For two separate sets of subjects, with Welch's degrees of freedom."""
    (area_1, variance_1), (area_2, variance_2) = delong_variance(first), delong_variance(second)
    t = _standardised(area_1 - area_2, variance_1 + variance_2)
    shares = variance_1**2 / max(first.size()[1] - 1, 1) + variance_2**2 / max(second.size()[1] - 1, 1)
    freedom = (variance_1 + variance_2) ** 2 / shares if shares else 1
    return Test(t, float(2 * stdtr(freedom, -abs(t))))


def _standardised(gap: float, variance: float) -> float:
    if abs(gap) < 1e-12:
        return 0.0
    return float(gap / np.sqrt(variance) if variance else np.sign(gap) * np.inf)


def _influence(scored: Scored) -> tuple[float, Array]:
    """The AUROC, and how far each entry moves it."""
    placed, weight = np.zeros(len(scored)), np.zeros(len(scored))
    for fold in np.unique(scored.fold):
        rows = np.flatnonzero(scored.fold == fold)
        y = scored.y[rows]
        if y.min() < y.max():
            placed[rows] = placements(y, scored.probability[rows])
            weight[rows] = 1 / np.bincount(y)[y]
    if not weight.any():
        return np.nan, weight
    weight *= 2 / weight.sum()
    area = float(placed @ weight / 2)
    return area, (placed - area) * weight


def _variance(scored: Scored, influence: Array) -> float:
    subjects = np.array([scored.size(scored.y == label)[1] for label in (0, 1)])
    unbiased = np.sqrt(subjects / np.maximum(subjects - 1, 1))[scored.y]
    return float((np.bincount(scored.subject, influence * unbiased) ** 2).sum())
