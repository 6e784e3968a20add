"""What dividing by a sample's total does to the taxa that have not changed.

When some taxa grow, the shares of all others fall alike. As in LinDA and MaAsLin 3, most taxa are taken
not to change, so that their common movement is that fall.
"""

from dataclasses import dataclass

import numpy as np

from phenocast._util.arrays import Array
from phenocast.stats.association.design import Design
from phenocast.stats.association.estimates import Estimates
from phenocast.stats.association.levels import Levels, where_present

FEWEST_REFERENCES, _MOST_REFERENCES = 8, 300
_REFERENCE_PREVALENCE = 0.1
_EVEN_DEPTH, _SMALL_GAP = 0.5, 0.3  # in log2 reads


@dataclass(frozen=True)
class Correction:
    shift: Array  # to take from each row's log2 shares
    doubt: float  # the variance that this adds to an effect
    design: Design  # adjusted for depth


def correction(levels: Levels, design: Design, depth: Array | None) -> Correction:
    """`depth` is each row's log2 reads. With too few common taxa, shares are left as they are."""
    carriers, _ = levels.carriers()
    commonest = np.argsort(-carriers, kind="stable")[:_MOST_REFERENCES]
    logs = where_present(
        levels.values(commonest[carriers[commonest] >= _REFERENCE_PREVALENCE * len(design.y)])
    )
    first = design.test(logs, is_guarded=False)
    shift, is_known = np.zeros(len(design.y)), ~np.isnan(first.se)
    if is_known.sum() < FEWEST_REFERENCES:
        return Correction(shift, 0.0, _with_depth(design, depth, shift))
    shift = _sample_shifts(logs[np.abs(first.effect - _mode(first)[0]) < 2 * first.se])
    design = _with_depth(design, depth, shift)
    slope, doubt = _mode(design.test(logs[is_known] - shift, is_guarded=False))
    return Correction(shift + slope * (design.exposure - design.exposure.mean()), doubt, design)


def _sample_shifts(logs: Array) -> Array:
    """How far the unchanged taxa of each row lie from their means. Common taxa count for more."""
    is_present = ~np.isnan(logs)
    weights = is_present * is_present.mean(axis=1, keepdims=True) ** 2
    residuals = np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True))
    return (residuals * weights).sum(axis=0) / (weights.sum(axis=0) + 1)


def _mode(found: Estimates) -> tuple[float, float]:
    """The peak of the effects that is nearest to their median, by mean shift, and its variance."""
    is_known = ~np.isnan(found.se)
    if not is_known.any():
        return 0.0, 0.0
    effects, variances = found.effect[is_known], found.se[is_known] ** 2
    variances = variances + np.median(variances) / 4  # so that no one taxon decides
    mode = float(np.median(effects))
    for _ in range(30):
        weights = np.exp(-np.minimum((effects - mode) ** 2 / (3 * variances), 500)) / variances
        mode = float(weights @ effects / weights.sum())
    return mode, float(min(1 / weights.sum(), np.median(variances)))


def _with_depth(design: Design, depth: Array | None, shift: Array) -> Design:
    """Adjust for reads, but never for a total that the changed taxa have themselves moved.

    That would tie every taxon to the outcome. The reads of the unchanged taxa then stand in for it.
    """
    if depth is None:
        return design
    depth = np.where(np.isnan(depth), np.nanmean(depth), depth)
    x = design.exposure - design.exposure.mean()
    unchanged = depth + shift
    slope, unchanged_slope = (x @ reads / (x @ x) for reads in (depth, unchanged))
    if np.std(depth - slope * x) < _EVEN_DEPTH:  # as in a rarefied table
        differs = min(abs(slope), abs(unchanged_slope)) * 2 * x.std() > _SMALL_GAP
        return design.adjusting(unchanged) if differs else design
    return design.adjusting(unchanged if abs(unchanged_slope) < abs(slope) / 2 else depth)
