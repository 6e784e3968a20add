"""Scoring for a time to event, with or without competing events."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.outcome import COMPETING, EVENT, OutcomeSpec, happened_by, horizon_text, with_events
from phenocast.forms.base import Form
from phenocast.forms.outcomes import with_risk
from phenocast.stats import influence
from phenocast.stats.bootstrap import Measure, Replicates
from phenocast.stats.calibration import fit_calibration
from phenocast.stats.censoring import FollowUp
from phenocast.stats.concordance import concordance
from phenocast.stats.incidence import fit_incidence
from phenocast.stats.influence import Estimate, mean_over, ratio
from phenocast.stats.intervals import AUROC_TRIALS, Interval, log_limits, share_limits, standard_error
from phenocast.stats.scored import Scored
from phenocast.stats.scoring.base import Metric, Scoring
from phenocast.stats.thresholds import choose_threshold

BY_HORIZON = (
    "auroc",
    "brier",
    "scaled_brier",
    "observed",
    "expected",
    "observed_expected",
    "calibration_slope",
)
_FEWEST_COMPETING = 20  # for a model of their own; fewer get one rate for everyone


class SurvivalScoring(Scoring):
    """Metrics of absolute risk are at the first horizon, and `name/i` at horizon number i."""

    primary = "c_index"
    metrics: ClassVar = {
        "c_index": Metric(
            "C-index", "Harrell's: how often the earlier event has the higher risk; 0.5 is chance"
        ),
        "uno_c": Metric(
            "Uno's C", "The same up to the horizon, weighted so that censoring does not shift it"
        ),
        "auroc": Metric("AUROC", "How often a case by the horizon outranks a non-case; 0.5 is chance"),
        "brier": Metric("Brier score", "Squared error of the probabilities; lower is better"),
        "scaled_brier": Metric("Scaled Brier score", "Its gain over one risk for everyone; 0 is none"),
        "observed": Metric("Observed risk", "The share with the event by the horizon"),
        "expected": Metric("Predicted risk", "The mean predicted probability"),
        "observed_expected": Metric(
            "Observed over expected", "Ideally 1; below it, probabilities are too high"
        ),
        "calibration_slope": Metric(
            "Calibration slope", "Ideally 1; below it, probabilities are too extreme"
        ),
        "sensitivity": Metric("Sensitivity", "Share of cases by the horizon that are found"),
        "specificity": Metric("Specificity", "Share of non-cases that are cleared"),
        "ppv": Metric("PPV", "Share of positive calls that are right"),
        "npv": Metric("NPV", "Share of negative calls that are right"),
    }

    @property
    def columns(self) -> list[str]:
        return ["risk", "probability", *(f"probability_{horizon_text(t)}" for t in self.spec.horizons[1:])]

    def targets(self, y: Array) -> list[Array]:
        competing = y["event"] == COMPETING
        return [y, with_events(y, competing)] if competing.sum() >= _FEWEST_COMPETING else [y]

    def calibrate(self, held_out: Array, y: Array, groups: Array | None, rule: str) -> tuple[Form, float]:
        return self._thresholded(fit_incidence(held_out, y, groups, self.spec.horizons), held_out, y, rule)

    def as_fitted(
        self, own: Array, held_out: Array, y: Array, groups: Array | None, rule: str
    ) -> tuple[Form, float]:
        form = fit_incidence(own, y, groups, self.spec.horizons, as_fitted=True)
        return self._thresholded(form, held_out, y, rule)

    def _thresholded(self, form: Form, held_out: Array, y: Array, rule: str) -> tuple[Form, float]:
        horizon = self.spec.horizons[0]
        weights = FollowUp(y).weights(y, horizon)
        return form, choose_threshold(form.apply(held_out)[:, 1], happened_by(y, horizon), rule, weights)

    def calibrate_known(
        self, held_out: Array, y: Array, groups: Array | None, rule: str
    ) -> tuple[Form, float]:
        """For a model of two classes, whose rows stand in for those with no known outcome."""
        case, weights = happened_by(y, self.spec.horizons[0]) * 1, self.weights(y, y)[:, 0]
        form = fit_calibration(held_out, case, groups, weights)
        return with_risk(form), choose_threshold(form.apply(held_out), case, rule, weights)

    def weights(self, training: Array, tested: Array) -> Array:
        follow_up = FollowUp(training)
        return np.column_stack([follow_up.weights(tested, horizon) for horizon in self.spec.horizons])

    def calls(self, predicted: Array, thresholds: Array) -> Array:
        return (predicted[:, 1] >= thresholds) * 1

    def measure(self, scored: Scored, subject: Array) -> Measure:
        y, risk, first = scored.y, scored.predicted[:, 0], at_horizon(scored)
        cases, controls, called = first.weight * first.y, first.weight * (1 - first.y), scored.called
        estimates = {
            "c_index": _harrell(scored),
            "uno_c": mean_over(scored.fold, lambda i: concordance(y[i], risk[i], cases[i] ** 2)),
            "sensitivity": ratio(cases * called, cases),
            "specificity": ratio(controls * (1 - called), controls),
            "ppv": ratio(cases * called, first.weight * called),
            "npv": ratio(controls * (1 - called), first.weight * (1 - called)),
        }
        follow_up = FollowUp(y)
        for number in range(len(self.spec.horizons)):
            found = _absolute_risk(scored, follow_up, number)
            estimates |= {f"{name}/{number}" if number else name: one for name, one in found.items()}
        return influence.measure_of(estimates, subject)

    def measure_primary(self, scored: Scored, subject: Array) -> Callable[[Array], Array]:
        measure = influence.measure_of({"c_index": _harrell(scored)}, subject)
        return lambda counts: measure(counts)["c_index"]

    def limits(self, scored: Scored, replicates: Replicates, reach: float) -> dict[str, Interval]:
        first, everyone, result = at_horizon(scored), np.array(scored.size()), {}
        known, called = first.weight > 0, scored.called == 1
        among = {"sensitivity": first.y == 1, "specificity": first.y == 0, "ppv": called, "npv": ~called}
        sizes = {name: np.array(scored.size(rows & known)) for name, rows in among.items()}
        events = np.array(scored.size(scored.y["event"] == EVENT))
        sizes |= dict.fromkeys(("c_index", "uno_c", "auroc"), np.minimum(AUROC_TRIALS * events, 2 * everyone))
        for key, values in replicates.items():
            name, estimate, error = key.partition("/")[0], float(values[0]), standard_error(values)
            if name == "calibration_slope":
                low, high = estimate - reach * error, estimate + reach * error
            elif name == "scaled_brier":
                high, low = 1 - log_limits(1 - estimate, error, reach)
            elif name in ("observed_expected", "expected", "brier"):
                low, high = log_limits(estimate, error, reach)
            else:
                low, high = share_limits(estimate, error, reach, *sizes.get(name, everyone))
            result[key] = Interval(estimate, float(low), float(high))
        return result

    def rankings(self, scored: Scored) -> list[tuple[Array, Array]]:
        return [(scored.predicted[:, 0], scored.y["event"])]

    def fewest_subjects(self, scored: Scored) -> int:
        return scored.size(scored.y["event"] == EVENT)[1]


def at_horizon(scored: Scored, number: int = 0) -> Scored:
    """As two classes, the event by a horizon or not, weighted for censoring."""
    horizon, weights = scored.spec.horizons[number], scored.weights
    return replace(
        scored,
        y=happened_by(scored.y, horizon) * 1,
        predicted=scored.predicted[:, 1 + number],
        spec=OutcomeSpec(),
        weights=FollowUp(scored.y).weights(scored.y, horizon) if weights is None else weights[:, number],
    )


def _harrell(scored: Scored) -> Estimate:
    return mean_over(scored.fold, lambda rows: concordance(scored.y[rows], scored.predicted[rows, 0]))


def _absolute_risk(scored: Scored, follow_up: FollowUp, number: int) -> dict[str, Estimate]:
    horizon, then = scored.spec.horizons[number], at_horizon(scored, number)
    case, p, weight = then.y == 1, then.probability, then.weight
    squares = weight * (case - p) ** 2
    left = ratio(squares, weight * (case - ratio(weight * case, weight).value) ** 2)
    # What was observed describes these rows alone, so their own censoring is allowed for.
    observed, expected = Estimate(*follow_up.incidence(horizon)), influence.mean(p)
    if not (scored.y["time"] >= horizon).any() and not weight.all():
        observed = influence.undefined(len(p))  # nobody here was followed so long
    times = observed.value / expected.value if expected.value else np.nan
    return {
        "auroc": mean_over(scored.fold, lambda i: influence.weighted_auroc(case[i], p[i], weight[i])),
        "brier": ratio(squares, weight),
        "scaled_brier": Estimate(1 - left.value, -left.influence),
        "observed": observed,
        "expected": expected,
        "observed_expected": Estimate(
            times, (observed.influence - np.nan_to_num(times) * expected.influence) / (expected.value or 1)
        ),
        "calibration_slope": influence.calibration_slope(case, p, follow_up.weights(scored.y, horizon)),
    }
