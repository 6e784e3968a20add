"""95% intervals from bootstrap replicates, widened for what resampling fixed predictions cannot see."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from phenocast._util.arrays import Array
from phenocast.stats.bootstrap import Replicates
from phenocast.stats.recalibration import log_odds
from phenocast.stats.scored import Scored

# One repeat cannot measure instability, which lies between 0 and 1. The middle value makes an
# interval at most 1.22 times too wide, and leaves it at least 91% coverage.
_ASSUMED_INSTABILITY = 0.5
# An AUROC near 1 rests on a few discordant pairs, whose spread understates its error. Binormal scores
# with an AUROC of 0.99 are as precise as a share of this many times cases x controls / samples.
_AUROC_TRIALS = 8


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def shifted(self, by: float) -> Interval:
        return Interval(*(float(np.clip(value + by, 0, 1)) for value in self))

    def text(self, digits: int | None = None, signed: bool = False) -> str:
        """As in "0.81 (0.74 to 0.87)", with a third digit where two would hide the width."""
        if not np.isfinite(self.estimate):
            return "not defined"
        digits = digits or (3 if self.high - self.low < 0.03 else 2)
        estimate, low, high = (f"{value:{'+' if signed else ''}z.{digits}f}" for value in self)
        return f"{estimate} ({low} to {high})" if np.isfinite(self.low) else estimate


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
    for one in scored.against_rest():
        odds = log_odds(one.probability)
        within_class = odds - (np.bincount(one.y, odds) / np.maximum(np.bincount(one.y), 1))[one.y]
        within_row = odds - (np.bincount(one.row, odds) / np.maximum(times, 1))[one.row]
        moved += (within_row**2).sum() / (len(odds) - np.count_nonzero(times))
        spread += within_class.var()
    left_out = len(scored) / n_folds / np.count_nonzero(times)
    instability = moved / spread / left_out if spread > 0 else 1
    return float(np.sqrt(1 + min(instability, 1)))


def intervals(scored: Scored, replicates: Replicates, inflation: float = 1.0) -> dict[str, Interval]:
    """An interval for each metric of `bootstrap`."""
    quantile = t_quantile(scored)
    sizes = [_denominators(one) for one in scored.against_rest()]
    overall = {name: np.sum([size[name] for size in sizes], axis=0) for name in sizes[0]}
    everyone = np.array(scored.size())
    result = {}
    for key, values in replicates.items():
        name, _, code = key.partition("/")
        estimate, error = float(values[0]), standard_error(values)
        size = np.minimum((sizes[int(code)] if code else overall).get(name, everyone), 2 * everyone)
        reach = quantile * inflation
        if name.startswith("calibration"):
            low, high = estimate - reach * error, estimate + reach * error
        elif name == "log_loss":
            low, high = estimate * np.exp(np.array([-1, 1]) * reach * error / estimate)
        elif name == "mcc":
            low, high = 2 * share_limits((estimate + 1) / 2, error / 2, reach, *size) - 1
        elif name == "brier":
            top = 1 if scored.binary or code else 2
            low, high = top * share_limits(estimate / top, error / top, reach, np.inf, size[1])
        else:
            low, high = share_limits(estimate, error, reach, *size)
        result[key] = Interval(estimate, float(low), float(high))
    return result


def difference(scored: Scored, first: Array, second: Array, inflation: float = 1.0) -> Interval:
    """The interval of a paired difference, from two sets of replicates of the same resamples."""
    gap = first - second
    reach = t_quantile(scored) * inflation * standard_error(gap)
    return Interval(float(gap[0]), float(gap[0] - reach), float(gap[0] + reach))


def t_quantile(scored: Scored) -> float:
    """Student's, on the subjects of the rarest class, since they limit how well an error is known."""
    fewest = min(scored.size(scored.y == label)[1] for label in np.unique(scored.y))
    return float(stdtrit(max(fewest - 1, 1), 0.975))


def standard_error(replicates: Array) -> float:
    finite = replicates[1:][np.isfinite(replicates[1:])]
    return float(finite.std(ddof=1)) if len(finite) > 1 else np.nan


def share_limits(share: float, error: float, reach: float, most_trials: float, subjects: float) -> Array:
    """Wilson's limits, for as many independent trials as would give this standard error.

    With no error to go by, as when every call was right, each subject is one trial.
    """
    if not np.isfinite(share) or not subjects:
        return np.full(2, np.nan)
    variance = share * (1 - share)
    trials = min(variance / error**2, most_trials) if error > 1e-12 and variance > 0 else subjects
    pull = reach**2 / trials
    half = np.sqrt(pull * max(variance, 0) + pull**2 / 4)
    low, high = (share + pull / 2 + np.array([-half, half])) / (1 + pull)
    return np.clip([min(low, share), max(high, share)], 0, 1)


def _denominators(scored: Scored) -> dict[str, Array]:
    """For metrics that do not rest on everyone: the most trials they can be worth, and their subjects."""
    cases, controls, positive, negative = (
        np.array(scored.size(among))
        for among in (scored.y == 1, scored.y == 0, scored.called == 1, scored.called == 0)
    )
    pairs = cases * controls / (cases + controls)
    return {
        "auroc": _AUROC_TRIALS * pairs,
        "auprc": _AUROC_TRIALS * pairs,
        "ks": 2 * pairs,
        "sensitivity": cases,
        "specificity": controls,
        "ppv": positive,
        "npv": negative,
        "f1": cases + positive,
    }
