"""Net benefit (Vickers and Elkin 2006), with intervals that count subjects."""

import numpy as np

from phenocast._util.arrays import Array
from phenocast.stats import influence
from phenocast.stats.intervals import Interval
from phenocast.stats.scored import Scored


def net_benefit(
    scored: Scored, thresholds: Array, reach: float, against: Array | None = None
) -> list[Interval]:
    """At each threshold: true positives, less false ones weighted by its odds, per sample.

    With `against`, other probabilities for the same entries, it is the paired gain over acting on those.
    The limits lie `reach` standard errors away, and take any censoring weights as given.
    """
    weight, found = scored.weight, []
    cases, controls = weight * (scored.y == 1), weight * (scored.y == 0)
    for threshold in thresholds:
        treated = (scored.probability >= threshold) * 1.0
        if against is not None:
            treated -= against >= threshold
        benefit = influence.ratio(treated * (cases - controls * threshold / (1 - threshold)), weight)
        error = reach * benefit.error(scored.subject)
        found.append(Interval(benefit.value, benefit.value - error, benefit.value + error))
    return found


def treating_all(scored: Scored, thresholds: Array) -> Array:
    return scored.prevalence - (1 - scored.prevalence) * thresholds / (1 - thresholds)


def plausible_thresholds(prevalence: float) -> Array:
    """Round thresholds, up to about five times the prevalence."""
    return np.arange(1, 50) / 50 * min(1, np.ceil(50 * prevalence) / 10)
