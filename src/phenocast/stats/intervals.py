"""An estimate with its 95% limits."""

from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array

# An AUROC near 1 rests on a few discordant pairs, whose spread understates its error. Binormal scores
# with an AUROC of 0.99 are as precise as a share of this many times cases x controls / samples.
AUROC_TRIALS = 8


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def shifted(self, by: float, lowest: float = 0.0) -> Interval:
        return Interval(*(float(np.clip(value + by, lowest, 1)) for value in self))

    def text(self, digits: int | None = None, signed: bool = False) -> str:
        """As in "0.81 (0.74 to 0.87)", with a third digit where two would hide the width."""
        if not np.isfinite(self.estimate):
            return "not defined"
        digits = digits or (3 if self.high - self.low < 0.03 else 2)
        if (size := np.nanmax(np.abs(self))) >= 10 or 1e-12 < size < 0.01:  # in an outcome's own units
            digits = max(2 - int(np.log10(size) // 1), 0)
        estimate, low, high = (f"{value:{'+' if signed else ''}z,.{digits}f}" for value in self)
        return f"{estimate} ({low} to {high})" if np.isfinite(self.low) else estimate


def standard_error(replicates: Array) -> float:
    finite = replicates[1:][np.isfinite(replicates[1:])]
    return float(finite.std(ddof=1)) if len(finite) > 1 else np.nan


def log_limits(estimate: float, error: float, reach: float) -> Array:
    """Limits for a positive quantity, even on the scale of its logarithm."""
    if not estimate > 0:
        return np.full(2, np.nan)
    return estimate * np.exp(np.array([-1, 1]) * min(reach * error / estimate, 50))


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
