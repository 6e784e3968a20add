"""Metrics and their 95% intervals for any outcome, widened for what resampling predictions cannot see."""

import numpy as np
from scipy.special import stdtrit

from phenocast._util.arrays import Array
from phenocast.data.outcome import OutcomeKind, OutcomeSpec
from phenocast.stats.bootstrap import Replicates, replicate
from phenocast.stats.intervals import Interval, standard_error
from phenocast.stats.scored import Scored
from phenocast.stats.scoring.base import Scoring
from phenocast.stats.scoring.classes import ClassScoring
from phenocast.stats.scoring.continuous import ContinuousScoring
from phenocast.stats.scoring.survival import SurvivalScoring

_SCORINGS: dict[OutcomeKind, type[Scoring]] = {
    "binary": ClassScoring,
    "multiclass": ClassScoring,
    "continuous": ContinuousScoring,
    "time": SurvivalScoring,
}
# One repeat cannot measure instability, which lies between 0 and 1. The middle value makes an
# interval at most 1.22 times too wide, and leaves it at least 91% coverage.
_ASSUMED_INSTABILITY = 0.5


def scoring_of(spec: OutcomeSpec) -> Scoring:
    return _SCORINGS[spec.kind](spec)


def bootstrap(scored: Scored, n_resamples: int, seed: int) -> Replicates:
    """All metrics. The same subjects get the same resamples from one seed, so differences are paired."""
    subject = np.unique(scored.subject, return_inverse=True)[1]
    return replicate(scoring_of(scored.spec).measure(scored, subject), subject, n_resamples, seed)


def bootstrap_primary(scored: Scored, n_resamples: int, seed: int, left_out: bool = False) -> Array:
    """Only the primary metric; with `left_out`, on the subjects that each resample missed."""
    subject = np.unique(scored.subject, return_inverse=True)[1]
    primary = scoring_of(scored.spec).measure_primary(scored, subject)

    def measure(counts: Array) -> Replicates:
        return {"": primary((counts == 0).view(np.uint8) if left_out else counts)}

    return replicate(measure, subject, n_resamples, seed)[""]


def intervals(scored: Scored, replicates: Replicates, inflation: float = 1.0) -> dict[str, Interval]:
    """An interval for each metric of `bootstrap`."""
    return scoring_of(scored.spec).limits(scored, replicates, t_quantile(scored) * inflation)


def difference(scored: Scored, first: Array, second: Array, inflation: float = 1.0) -> Interval:
    """The interval of a paired difference, from two sets of replicates of the same resamples."""
    gap = first - second
    reach = t_quantile(scored) * inflation * standard_error(gap)
    return Interval(float(gap[0]), float(gap[0] - reach), float(gap[0] + reach))


def t_quantile(scored: Scored) -> float:
    return float(stdtrit(max(scoring_of(scored.spec).fewest_subjects(scored) - 1, 1), 0.975))


def training_inflation(scored: Scored) -> float:
    """The factor by which cross-validation's standard error exceeds that of fixed predictions.

    Subject A helps to train the model that scores B, and B the one that scores A, so the part of the
    variance that comes from fitting noise counts twice. That part is measured by how much a sample's
    score moves between repeats: leaving out 1/K of the subjects shows 1/K of it.
    """
    n_folds = len(np.unique(scored.fold))
    if n_folds == 1:
        return 1.0
    times = np.bincount(scored.row)
    if times.max() == 1:
        return float(np.sqrt(1 + _ASSUMED_INSTABILITY))
    moved = spread = 0.0
    for score, alike in scoring_of(scored.spec).rankings(scored):
        within_class = score - (np.bincount(alike, score) / np.maximum(np.bincount(alike), 1))[alike]
        within_row = score - (np.bincount(scored.row, score) / np.maximum(times, 1))[scored.row]
        moved += (within_row**2).sum() / (len(score) - np.count_nonzero(times))
        spread += within_class.var()
    left_out = len(scored) / n_folds / np.count_nonzero(times)
    instability = moved / spread / left_out if spread > 0 else 1
    return float(np.sqrt(1 + min(instability, 1)))
