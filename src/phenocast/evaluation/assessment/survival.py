"""How predictions of a time to event are shown. Curves run on a round grid, never on people's own times."""

from typing import Any

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.wording import counted
from phenocast.data.columns import FEWEST_TO_NAME
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.data.outcome import CENSORED, COMPETING, EVENT, horizon_text
from phenocast.evaluation.assessment import figures, tables
from phenocast.evaluation.assessment.performance import Performance, as_json, columns
from phenocast.evaluation.assessment.view import View, Words, slope_fault
from phenocast.stats.censoring import FollowUp
from phenocast.stats.influence import Estimate
from phenocast.stats.intervals import share_limits
from phenocast.stats.scored import Scored
from phenocast.stats.scoring.survival import BY_HORIZON, at_horizon
from phenocast.stats.thresholds import describe_rule

_STATUSES = {"Event": EVENT, "Competing event": COMPETING, "Censored": CENSORED}
_GROUPS = ("Low risk", "Medium risk", "High risk")
_POINTS_PER_TICK = 10


class SurvivalView(View):
    headline = ("auroc", "brier", "observed_expected")
    by_group = ("auroc", "observed_expected")
    grades = (0.85, 0.75, 0.65)

    def two_classes(self, scored: Scored) -> Scored:
        return at_horizon(scored)

    @property
    def _by(self) -> str:
        return f"by {self.scoring.spec.when(self.scoring.spec.horizons[0])}"

    def exhibits(self) -> list[Exhibit]:
        note = (
            f"All but the C-index are for the event {self._by}, and allow for censoring. Each sample is "
            "called at a threshold that was set without it."
        )
        lines = {label: (at_horizon(one.scored), one.metrics) for label, one in self.performances.items()}
        return [
            *self._by_risk_group(),
            *figures.horizon_curves(
                lines, f"The outcome is the event {self._by}, weighted for censoring.", self.winner.inflation
            ),
            self.performance_table(note),
            *self._by_horizon(),
            *(tables.operating_points(self.called, self.threshold) if np.isfinite(self.threshold) else []),
        ]

    def faults(self) -> list[Finding]:
        times, faults = (
            self.winner.metrics["observed_expected"],
            slope_fault(self.winner.metrics["calibration_slope"]),
        )
        if times.low > 1.1 or times.high < 1 / 1.1:
            faults.insert(
                0,
                f"too {'low' if times.estimate > 1 else 'high'} on average, with observed over expected at "
                f"{times.text()} where 1 is ideal",
            )
        units = "Check that the durations are in the model's unit. " * self.external
        message = (
            f"The probabilities of the event {self._by} are {', and '.join(faults)}. The ranking is "
            f"unaffected. {units}Recalibrate with 'phenocast update' before quoting them as risks."
        )
        return [Finding("miscalibrated", message)] if faults else []

    def parts(self) -> dict[str, Array]:
        parts = {name: self.cohort.y["event"] == code for name, code in _STATUSES.items()}
        return {name: rows for name, rows in parts.items() if rows.any()}

    def counts(self) -> dict[str, Any]:
        censored, events, competing = np.bincount(self.cohort.y["event"], minlength=3).tolist()
        horizons = list(self.scoring.spec.horizons)
        counts = {"events": events, "competing": competing, "censored": censored, "horizons": horizons}
        return counts | ({"positives": events} if self.scoring.spec.is_window else {})

    def shares(self) -> Array:
        risk = FollowUp(self.cohort.y).incidence(self.scoring.spec.horizons[0])[0]
        return np.array([1 - risk, risk])

    def summary(self, performance: Performance, suffix: str = "") -> dict[str, Any]:
        each = {
            horizon_text(horizon): {name: as_json(performance.metrics[name + suffix]) for name in BY_HORIZON}
            for horizon, suffix in self._suffixes().items()
        }
        return super().summary(performance) | {"horizons": each}

    def words(self) -> Words:
        spec, counts, metrics = self.scoring.spec, self.counts(), self.winner.metrics
        censored, event, competing = (" or ".join(values) for values in spec.values or ((), (), ()))
        rival = f", {counts['competing']:,} competing" if counts["competing"] else ""
        observed, expected = (100 * metrics[name].estimate for name in ("observed", "expected"))
        output = (
            "Absolute risks came from Cox regressions of each cause on its subject-held-out score, joined as "
            "cumulative incidence."
            if counts["competing"]
            else "Absolute risks came from a Cox regression on the subject-held-out scores."
        )
        if self.as_fitted:
            output = "Absolute risks came from the Cox model's own baseline hazard, for each cause."
        if any("time" not in recipe.outcomes for recipe in self.evaluation.recipes.values()):
            output = (
                "Recipes for classes were fitted on the samples with a known outcome, and calibrated by "
                "Platt scaling with censoring weights. "
                + output
                * any("time" in recipe.outcomes for recipe in self.evaluation.recipes.values())
            )
        output += f" The threshold was {describe_rule(self.evaluation.protocol.threshold)}."
        weighted = "Metrics at a horizon used inverse probability of censoring weights, by Kaplan-Meier on"
        return Words(
            f"{counted(counts['events'], 'event')}{rival}, {counts['censored']:,} censored",
            "predicts who has the event first",
            "predict who has the event first",
            "C-index",
            f"{self._by.capitalize()} it expects the event in {expected:.1f} of every 100 "
            f"samples; allowing for censoring, {observed:.1f} had it.",
            f"{event} is the event, at the time in {spec.duration}"
            + f"; {competing} rules it out" * bool(competing)
            + f"; {censored} is censored" * bool(censored),
            f"{weighted} this cohort." if self.external else f"{output} {weighted} the training rows.",
        )

    def _suffixes(self) -> dict[float, str]:
        return {horizon: f"/{i}" if i else "" for i, horizon in enumerate(self.scoring.spec.horizons)}

    def _by_horizon(self) -> list[Exhibit]:
        if len(self.scoring.spec.horizons) < 2:
            return []
        rows: list[dict[str, Any]] = [{"Metric": self.scoring.metrics[name].title} for name in BY_HORIZON]
        for horizon, suffix in sorted(self._suffixes().items()):
            for row, name in zip(rows, BY_HORIZON, strict=True):
                row |= columns(f"By {horizon_text(horizon)}", self.winner.metrics[name + suffix])
        caption = f"For {next(iter(self.performances))}, with 95% intervals."
        return [Exhibit("metrics-by-horizon", "Performance by horizon", caption, pd.DataFrame(rows))]

    def _by_risk_group(self) -> list[Exhibit]:
        scored, spec = self.winner.scored.first_repeat(), self.scoring.spec
        competing = bool((scored.y["event"] == COMPETING).any())
        x, y = (
            f"Time ({spec.unit})" if spec.unit else "Time",
            "Cumulative incidence" if competing else "Share free of the event",
        )
        probability, ticks = scored.predicted[:, 1], _ticks(scored.y["time"])
        times = np.linspace(0, ticks[-1], _POINTS_PER_TICK * (len(ticks) - 1) + 1)
        group = np.searchsorted(np.quantile(probability, [1 / 3, 2 / 3]), probability)
        lines, at_risk = [], []
        for code, name in enumerate(_GROUPS):
            part = scored.where(group == code)
            if part.size()[1] < 2 * FEWEST_TO_NAME:
                continue
            follow_up, size = FollowUp(part.y), part.size()
            at_risk.append([name, *follow_up.at_risk(ticks)])
            for time in times[follow_up.at_risk(times) >= FEWEST_TO_NAME]:
                risk = Estimate(*follow_up.incidence(time))
                limits = share_limits(risk.value, risk.error(part.subject), 1.96, *size)
                values = np.r_[risk.value, limits] if competing else 1 - np.r_[risk.value, limits[::-1]]
                lines.append([name, time, *values])
        if not lines or not ticks[-1]:
            return []
        method = "Aalen-Johansen" if competing else "Kaplan-Meier"
        caption = (
            f"{method} curves with 95% bands, for thirds of the samples by their held-out probability of the "
            f"event {self._by}. A curve ends where fewer than {FEWEST_TO_NAME} are still followed."
        )
        curves = pd.DataFrame(lines, columns=["Group", x, y, "low", "high"])
        numbers = pd.DataFrame(at_risk, columns=["Group", *map(horizon_text, ticks)])
        return [
            Exhibit(
                "risk-groups", "Outcome by risk group", caption, curves, "line", x, y, "Group", "low", "high"
            ),
            Exhibit(
                "at-risk",
                "Numbers at risk",
                "Samples still followed and free of any event, by time.",
                numbers,
            ),
        ]


def _ticks(times: Array) -> Array:
    """Four to seven round times from 0, within all but the longest follow-up."""
    end = float(np.quantile(times, 0.98))
    if not end:
        return np.zeros(1)
    steps = np.array([0.5, 1, 2, 2.5, 3, 5]) * 10 ** np.floor(np.log10(end / 3))
    step = steps[steps <= end / 3.999][-1]
    return step * np.arange(int(end / step + 1e-9) + 1)
