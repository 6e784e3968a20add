"""Each feature's association with the outcome in one study."""

from dataclasses import dataclass, replace

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.blocks import Block
from phenocast.stats.association.design import Design
from phenocast.stats.association.estimates import Estimates, combined
from phenocast.stats.association.levels import Levels, where_present, with_absences

FEWEST_CARRIERS = 3
_TEST_WEIGHTS = np.array([0.4, 0.4, 0.2])  # overall, abundance and presence
_MOST_REFERENCES, _FEWEST_REFERENCES = 300, 8


@dataclass(frozen=True)
class Effects:
    """Three views of each feature. A block that is already transformed has only the first."""

    overall: Estimates  # on log2 values, with an absent feature at half of its least value
    abundance: Estimates  # on log2 values where the feature is present
    presence: Estimates  # on the share of samples that have it

    @property
    def effect(self) -> Array:
        return self.overall.effect

    @property
    def se(self) -> Array:
        return self.overall.se

    @property
    def p(self) -> Array:
        """For a difference in any of the three."""
        p = combined(np.array([self.overall.p, self.abundance.p, self.presence.p]), _TEST_WEIGHTS)
        return np.where(np.isnan(self.overall.p), np.nan, p)


def effects(block: Block, design: Design, features: Array | None = None, by_depth: bool = True) -> Effects:
    """Test these positions of a block, or all. Counts are adjusted for their depth unless told otherwise."""
    levels = Levels.of(block)
    carriers, _ = levels.carriers()
    wanted = np.arange(len(carriers)) if features is None else features
    found = Effects(*(Estimates.unknown(len(carriers)) for _ in range(3)))
    shift, doubt = np.zeros(len(design.y)), 0.0
    if block.kind == "composition":
        depth = np.log2(levels.totals) if by_depth and block.units == "counts" else None
        shift, doubt = _shared_shift(levels, carriers, design, depth)
        design = _with_depth(design, depth, shift)
    for chunk, values in levels.chunks(wanted[carriers[wanted] >= FEWEST_CARRIERS]):
        overall, overall_doubt = values, np.zeros(len(chunk))
        if levels.is_logged:
            logs = where_present(values) - shift
            found.abundance.put(chunk, design.test(logs, doubt))
            found.presence.put(chunk, design.test(np.sign(values)))
            overall, overall_doubt = with_absences(logs, values), doubt * (values > 0).mean(axis=1) ** 2
        tested = design.test(overall, overall_doubt)
        found.overall.put(chunk, design.hazard_ratios(overall, tested) if design.is_time else tested)
    return found


def maaslin2_effects(block: Block, design: Design, rows: Array, features: Array) -> Effects:
    """MaAsLin 2's default model, of `rows`. It closes these features alone, and sets zeros over all rows."""
    kept = replace(block, values=block.values[:, features])
    levels = Levels.of(kept)
    found = Effects(*(Estimates.unknown(len(block.features)) for _ in range(3)))
    for chunk, values in levels.chunks(np.arange(len(features))):
        responses = with_absences(where_present(values), values) if levels.is_logged else values
        found.overall.put(features[chunk], design.test(responses[:, rows], is_guarded=False))
    return found


def _with_depth(design: Design, depth: Array | None, shift: Array) -> Design:
    """What decides whether a taxon is seen is the reads that are left for the unchanged taxa."""
    return design if depth is None else design.adjusting(np.nan_to_num(depth + shift))


def _shared_shift(
    levels: Levels, carriers: Array, design: Design, depth: Array | None
) -> tuple[Array, float]:
    """How far closure moves each row's log2 shares, and the variance of that move's effect.

    When some taxa grow, the shares of all others fall alike. As in LinDA, most taxa are taken not to
    change, so that the commonest effect is that fall.
    """
    references = np.argsort(-carriers, kind="stable")[:_MOST_REFERENCES]
    logs = where_present(levels.values(references[carriers[references] >= 0.1 * len(design.y)]))
    shift, doubt = np.zeros(len(design.y)), 0.0
    for _ in range(1 if depth is None else 2):
        found = _with_depth(design, depth, shift).test(logs - shift, is_guarded=False)
        is_known = ~np.isnan(found.se)
        if is_known.sum() < _FEWEST_REFERENCES:
            break
        slope, doubt = _mode(found.effect[is_known], found.se[is_known] ** 2)
        shift = shift + slope * (design.exposure - design.exposure.mean())
    return shift, doubt


def _mode(effects: Array, variances: Array) -> tuple[float, float]:
    """The peak nearest to the median, by mean shift with each effect's own bandwidth, and its variance."""
    variances = variances + np.median(variances) / 4  # so that no one taxon decides
    mode = float(np.median(effects))
    for _ in range(30):
        weights = np.exp(-np.minimum((effects - mode) ** 2 / (3 * variances), 500)) / variances
        mode = float(weights @ effects / weights.sum())
    return mode, float(min(1 / weights.sum(), np.median(variances)))
