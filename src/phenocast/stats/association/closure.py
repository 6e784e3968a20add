"""What dividing by a sample's total does to the taxa that have not changed.

When some taxa grow, the shares of all others fall alike. As in LinDA and MaAsLin 3, most taxa are taken
not to change, so that their common movement is that fall.
"""

from dataclasses import dataclass, replace

import numpy as np

from phenocast._util.arrays import Array
from phenocast.stats.association.design import Design
from phenocast.stats.association.estimates import Estimates
from phenocast.stats.association.levels import Levels, where_present

FEWEST_REFERENCES, _MOST_REFERENCES = 8, 300
_REFERENCE_PREVALENCE = 0.1
_EVEN_DEPTH, _SMALL_GAP = 0.5, 0.15  # in log2 reads


@dataclass(frozen=True)
class Correction:
    shift: Array  # to take from each row's log2 shares
    doubt: float  # the variance that this adds to an effect
    design: Design  # adjusted for depth
    levels: Levels  # thinned, if that evens out what can be detected


def correction(levels: Levels, design: Design, depth: Array | None) -> Correction:
    """`depth` is each row's log2 reads. With too few common taxa, shares are left as they are."""
    carriers, measured = levels.carriers()
    commonest = np.argsort(-carriers, kind="stable")[:_MOST_REFERENCES]
    references = commonest[carriers[commonest] > _REFERENCE_PREVALENCE * measured[commonest]]
    logs = where_present(levels.values(references))
    first = design.test(logs, is_guarded=False)
    is_possible = np.count_nonzero(~np.isnan(first.se)) >= FEWEST_REFERENCES
    shift, slope, doubt = np.zeros(len(design.y)), 0.0, 0.0
    if is_possible:
        shift = _sample_shifts(logs[np.abs(first.effect - _mode(first)[0]) < 2 * first.se])
    if depth is not None:
        depth = np.where(np.isnan(depth), np.nanmean(depth), depth)
        covariate = _depth_term(design, depth, shift)
        levels = _evened(levels, design, depth + shift - (0 if covariate is None else covariate))
        design = design if covariate is None else design.adjusting(covariate)
    if is_possible:
        logs = logs if levels.kept is None else where_present(levels.values(references))
        slope, doubt = _mode(design.test(logs - shift, is_guarded=False))
    return Correction(shift + slope * (design.exposure - design.exposure.mean()), doubt, design, levels)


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


def _depth_term(design: Design, depth: Array, shift: Array) -> Array | None:
    """The reads to adjust for. A total that changed taxa have moved would tie all to the outcome."""
    slope, unchanged_slope = _slope(design, depth), _slope(design, depth + shift)
    if np.std(depth - slope * design.exposure) < _EVEN_DEPTH:  # as in a rarefied table
        return None
    return depth + shift if abs(unchanged_slope) < abs(slope) / 2 else depth


def _evened(levels: Levels, design: Design, reads: Array) -> Levels:
    """Thin the side with more log2 `reads` for the unchanged taxa, since it detects more of the rare ones."""
    trend = _slope(design, reads) * np.clip(design.exposure, *np.quantile(design.exposure, [0.02, 0.98]))
    return replace(levels, kept=2 ** (trend.min() - trend)) if np.ptp(trend) > _SMALL_GAP else levels


def _slope(design: Design, values: Array) -> float:
    return float(np.nan_to_num(design.test(values[None] - values.mean(), is_guarded=False).effect[0]))
