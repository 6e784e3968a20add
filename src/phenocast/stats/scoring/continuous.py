"""Scoring for a continuous outcome."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.outcome import strata
from phenocast.forms.base import Form
from phenocast.forms.outcomes import Quantity
from phenocast.stats import influence
from phenocast.stats.bootstrap import Measure, Replicates
from phenocast.stats.influence import Estimate
from phenocast.stats.intervals import Interval, log_limits, share_limits, standard_error
from phenocast.stats.scored import Scored
from phenocast.stats.scoring.base import Metric, Scoring

COVERAGE = 0.9
_SKEWED = 1.0
# The prior's standard deviation for the calibration slope, around 1, and a floor that keeps the ranking.
_SLOPE_PRIOR, _LEAST_SLOPE = 0.6, 0.05
_WIDENING_PRIOR = 50  # in subjects, who all say that errors are of one size
# Each fitted level and slope costs a final model a chance amount of R², of the order of 1 / subjects, which
# resampling the folds' predictions cannot see. This multiple was set on simulated cohorts.
_REFITTED = 3


class ContinuousScoring(Scoring):
    primary, chance, lowest = "r2", 0.0, -np.inf
    metrics: ClassVar = {
        "r2": Metric("R²", "Share of the variance that is explained; predicting the mean gives 0"),
        "mae": Metric("Mean absolute error", "In the outcome's units; lower is better"),
        "mae_of_mean": Metric("Error of the mean", "The mean absolute error of always predicting the mean"),
        "rmse": Metric("Root mean squared error", "Punishes large errors; lower is better"),
        "spearman": Metric("Spearman correlation", "Agreement in rank; 0 is chance"),
        "bias": Metric("Mean error", "Predicted less observed; ideally 0"),
        "calibration_slope": Metric("Calibration slope", "Ideally 1; below it, predictions are too extreme"),
        "coverage": Metric("Interval coverage", "Share of values inside their 90% interval; ideally 0.9"),
        "interval_width": Metric("Interval width", "The mean width of the 90% intervals"),
    }

    @property
    def columns(self) -> list[str]:
        return ["prediction", "low", "high"]

    def targets(self, y: Array) -> list[Array]:
        return [scaled(y, *modelled_scale(y))]

    def calibrate(self, held_out: Array, y: Array, groups: Array | None, rule: str) -> tuple[Form, float]:
        return fit_quantity(held_out[:, 0], y, groups), np.nan

    def as_fitted(
        self, own: Array, held_out: Array, y: Array, groups: Array | None, rule: str
    ) -> tuple[Form, float]:
        return fit_quantity(held_out[:, 0], y, groups, as_fitted=True), np.nan

    def measure(self, scored: Scored, subject: Array) -> Measure:
        y, (prediction, low, high) = scored.y, scored.predicted.T
        errors = prediction - y
        squared = influence.mean(errors**2)
        rmse = float(np.sqrt(squared.value))
        estimates = {
            "r2": _r2(scored),
            "mae": influence.mean(np.abs(errors)),
            "mae_of_mean": influence.mean(np.abs(y - y.mean())),
            "rmse": Estimate(rmse, squared.influence / (2 * rmse or 1)),
            "spearman": influence.mean_over(scored.fold, lambda i: influence.spearman(prediction[i], y[i])),
            "bias": influence.mean(errors),
            "calibration_slope": influence.slope(prediction, y),
            "coverage": influence.mean((low <= y) & (y <= high)),
            "interval_width": influence.mean(high - low),
        }
        return influence.measure_of(estimates, subject)

    def measure_primary(self, scored: Scored, subject: Array) -> Callable[[Array], Array]:
        measure = influence.measure_of({"r2": _r2(scored)}, subject)
        return lambda counts: measure(counts)["r2"]

    def limits(self, scored: Scored, replicates: Replicates, reach: float) -> dict[str, Interval]:
        size, result = scored.size(), {}
        for name, values in replicates.items():
            estimate, error = float(values[0]), standard_error(values)
            if name == "r2":
                if np.ptp(scored.fold):
                    error = float(np.hypot(error, _REFITTED * (1 - estimate) / size[1]))
                high, low = 1 - log_limits(1 - estimate, error, reach)
            elif name == "spearman":
                # Each fold's correlation uses up two of its subjects' degrees of freedom.
                per_fold = max(size[1] * len(np.unique(scored.repeat)) / len(np.unique(scored.fold)), 3)
                error *= float(np.sqrt(per_fold / (per_fold - 2)))
                low, high = 2 * share_limits((estimate + 1) / 2, error / 2, reach, np.inf, size[1]) - 1
            elif name == "coverage":
                low, high = share_limits(estimate, error, reach, *size)
            elif name in ("bias", "calibration_slope"):
                low, high = estimate - reach * error, estimate + reach * error
            else:
                low, high = log_limits(estimate, error, reach)
            result[name] = Interval(estimate, float(low), float(high))
        return result

    def rankings(self, scored: Scored) -> list[tuple[Array, Array]]:
        return [(scored.predicted[:, 0], np.unique(strata(scored.y), return_inverse=True)[1])]


def _r2(scored: Scored) -> Estimate:
    def pooled(rows: Array) -> Estimate:
        y = scored.y[rows]
        left = influence.ratio((scored.predicted[rows, 0] - y) ** 2, (y - y.mean()) ** 2 * (np.ptp(y) > 0))
        return Estimate(1 - left.value, -left.influence)

    return influence.mean_over(scored.repeat, pooled)


def modelled_scale(y: Array) -> tuple[float, float]:
    """The power and shift that a model works on: for a long upper tail, the root or the logarithm."""
    if y.min() < 0 or not np.ptp(y) or not _skewness(y) > _SKEWED:
        return 1.0, 0.0
    # The shift keeps zeros, and values near zero, from making a long lower tail. One digit points to no one.
    shift = float(f"{np.quantile(y[y > 0], 0.05):.0e}")
    return min(
        [(0.5, 0.0), (0.0, shift), *[(0.0, 0.0)] * bool(y.min())],
        key=lambda scale: abs(_skewness(scaled(y, *scale))),
    )


def scaled(y: Array, power: float, shift: float) -> Array:
    return (y + shift) ** power if power else np.log(y + shift)


def _skewness(y: Array) -> float:
    return float((((y - y.mean()) / (y.std() or 1)) ** 3).mean())


def fit_quantity(scores: Array, y: Array, groups: Array | None, as_fitted: bool = False) -> Quantity:
    """A line from held-out scores to the outcome, and the quantiles of its errors: a conformal interval."""
    power, shift = modelled_scale(y)
    scored = np.isfinite(scores)
    target = scaled(y, power, shift)
    if scored.sum() < 3:  # too few subjects to hold any out, so only the outcome's own spread is known
        scores, scored = np.full(len(y), target.mean()), np.ones(len(y), dtype=bool)
    scores, y, target = scores[scored], y[scored], target[scored]
    subject = np.arange(len(y)) if groups is None else np.unique(groups[scored], return_inverse=True)[1]
    n_subjects = subject.max() + 1

    line, slope = influence.slope(scores, target), 1.0
    if np.isfinite(line.value) and n_subjects > 2 and not as_fitted:
        doubt = line.error(subject) ** 2 * n_subjects / (n_subjects - 2)
        slope = max(1 + (line.value - 1) * _SLOPE_PRIOR**2 / (_SLOPE_PRIOR**2 + doubt), _LEAST_SLOPE)
    center, spread, level = float(scores.mean()), float(scores.std()) or 1.0, float(target.mean())
    center = level if as_fitted else center
    ceiling = (
        None
        if power == 1
        else level + float(np.ceil((target.max() - level) / (target.std() or 1)) * target.std())
    )
    form = Quantity(power, shift, center, spread, level, slope, ceiling, 1.0, np.zeros(2), 0.0)

    errors = target - form.middle(scores)
    sizes = np.abs(errors) / (np.abs(errors).mean() or 1)
    widening = float(np.clip((sizes * (scores - center)).mean() / spread, -0.5, 0.5))
    form = replace(form, widening=widening * n_subjects / (n_subjects + _WIDENING_PRIOR))
    factor = 1.0 if power == 1 else float((y + shift).sum() / form.unscaled(form.middle(scores)).sum())
    return replace(form, factor=factor, errors=error_limits(errors / form.width(scores), subject))


def error_limits(errors: Array, subject: Array) -> Array:
    """Limits for a new error. Of n independent ones, the k-th has k / (n + 1) of new ones below it."""
    tail = (1 - COVERAGE) / 2
    low, high = np.quantile(errors, [tail, 1 - tail])
    variance = sum(influence.mean(side).error(subject) ** 2 for side in (errors < low, errors > high)) / 2
    independent = np.clip(tail * (1 - tail) / max(variance, 1e-12), subject.max() + 1, len(errors))
    tail = max(tail - (0.5 - tail) / independent, 0)
    return np.quantile(errors, [tail, 1 - tail], method="hazen")
