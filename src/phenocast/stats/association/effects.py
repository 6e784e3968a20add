"""Each feature's association with the outcome in one study."""

from dataclasses import dataclass, replace

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.blocks import Block
from phenocast.stats.association.closure import correction
from phenocast.stats.association.design import Design
from phenocast.stats.association.estimates import Estimates, combined
from phenocast.stats.association.levels import Levels, where_present, with_absences

FEWEST_CARRIERS = 3
_TEST_WEIGHTS = np.array([0.5, 0.3, 0.2])  # overall, abundance and presence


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
        p = np.array([self.overall.p, self.abundance.p, self.presence.p])
        return np.where(np.isnan(p[0]) | np.isnan(p[1:]).all(axis=0), p[0], combined(p, _TEST_WEIGHTS))


def effects(block: Block, design: Design, features: Array | None = None, by_depth: bool = True) -> Effects:
    """Test these positions of a block, or all. Counts are adjusted for their depth unless told otherwise."""
    levels = Levels.of(block)
    carriers, _ = levels.carriers()
    wanted = np.arange(len(carriers)) if features is None else features
    found = Effects(*(Estimates.unknown(len(carriers)) for _ in range(3)))
    wanted = wanted[carriers[wanted] >= FEWEST_CARRIERS]
    if not len(wanted) or not np.ptp(design.exposure):
        return found
    shift, doubt = np.zeros(len(design.y)), 0.0
    if block.kind == "composition":
        depth = np.log2(levels.totals) if by_depth and block.units == "counts" else None
        corrected = correction(levels, design, depth)
        shift, doubt, design, levels = corrected.shift, corrected.doubt, corrected.design, corrected.levels
    for chunk, values in levels.chunks(wanted):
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
