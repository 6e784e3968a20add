"""Statistics with how far each entry moves them, so that a resample costs one sum and no sorting.

This is the infinitesimal jackknife. An influence sums to zero; the variance is its sum of squares by subject.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.stats.bootstrap import Measure, totals_of
from phenocast.stats.recalibration import log_odds, recalibrate


class Estimate(NamedTuple):
    value: float
    influence: Array

    def error(self, subject: Array) -> float:
        return float(np.linalg.norm(np.bincount(subject, self.influence)))


def undefined(n_entries: int) -> Estimate:
    return Estimate(np.nan, np.zeros(n_entries))


def measure_of(estimates: dict[str, Estimate], subject: Array) -> Measure:
    values = np.array([estimate.value for estimate in estimates.values()])
    totals = totals_of([np.ones(len(subject)), *(e.influence for e in estimates.values())], subject)

    def measure(counts: Array) -> dict[str, Array]:
        sums = totals(counts)
        return dict(zip(estimates, values[:, None] + sums[1:] * len(subject) / sums[0], strict=True))

    return measure


def mean_over(parts: Array, statistic: Callable[[Array], Estimate]) -> Estimate:
    """The mean over the parts, such as folds, in which a statistic of their positions is defined."""
    values, influence = [], np.zeros(len(parts))
    order = np.argsort(parts, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(parts[order])) + 1):
        if np.isfinite((found := statistic(rows)).value):
            values.append(found.value)
            influence[rows] = found.influence
    return Estimate(float(np.mean(values)), influence / len(values)) if values else undefined(len(parts))


def ratio(above: Array, below: Array) -> Estimate:
    """One sum over another."""
    if not (total := below.sum()) > 0:
        return undefined(len(above))
    value = float(above.sum() / total)
    return Estimate(value, (above - value * below) / total)


def mean(values: Array) -> Estimate:
    return ratio(values, np.ones(len(values)))


def weighted_auroc(case: Array, scores: Array, weights: Array) -> Estimate:
    place = np.unique(scores, return_inverse=True)[1]
    cases, controls = weights * case, weights * ~case
    pairs = cases * (controls.sum() - _above(place, controls)) + controls * _above(place, cases)
    area = ratio(pairs, cases * controls.sum() + controls * cases.sum())
    return Estimate(area.value, 2 * area.influence)  # every pair was counted from both sides


def spearman(first: Array, second: Array) -> Estimate:
    n = len(first)
    places = [np.unique(values, return_inverse=True)[1] for values in (first, second)]
    ranks = [0.5 - _above(place, np.ones(n)) / n for place in places]
    if not all(spreads := [rank.std() for rank in ranks]):
        return undefined(n)
    u, v = (rank / spread for rank, spread in zip(ranks, spreads, strict=True))
    value = float(u @ v / n)
    # An entry counts once itself, and again by lifting the ranks of those above it.
    moved = u * v - value * (u**2 + v**2) / 2
    moved += (
        _above(places[0], v - value * u) / spreads[0] + _above(places[1], u - value * v) / spreads[1]
    ) / n
    return Estimate(value, (moved - moved.mean()) / n)


def slope(x: Array, y: Array) -> Estimate:
    """Of the least-squares line."""
    x = x - x.mean()
    return ratio(x * (y - y.mean()), x**2)


def calibration_slope(case: Array, probability: Array, weights: Array) -> Estimate:
    _, value, fitted = recalibrate(case, probability, weights=weights)
    if not np.isfinite(value):
        return undefined(len(case))
    x, spread = log_odds(probability), weights * fitted * (1 - fitted)
    x = x - np.average(x, weights=spread)
    return Estimate(value, weights * (case - fitted) * x / (spread @ x**2))


def _above(place: Array, values: Array) -> Array:
    """For each entry, the sum of `values` over those in a higher place. Its own place counts half."""
    sums = np.bincount(place, values)
    return (sums.sum() - sums.cumsum() + sums / 2)[place]
