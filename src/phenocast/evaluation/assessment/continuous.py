"""How predictions of a continuous outcome are shown. Each mark stands for many subjects."""

from typing import Any

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.wording import counted, number_text
from phenocast.data.columns import FEWEST_TO_NAME
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation.assessment.performance import columns, interval_figure
from phenocast.evaluation.assessment.view import View, Words, slope_fault
from phenocast.stats import influence
from phenocast.stats.intervals import Interval, share_limits
from phenocast.stats.scored import Scored
from phenocast.stats.scoring.continuous import COVERAGE, modelled_scale

_SCALES = {1.0: "", 0.5: "square root", 0.0: "logarithm"}
_SURELY_RANKS = 0.15  # well above chance, since this is a second look at the same predictions
_LARGE_BIAS = 0.2  # in standard deviations of the outcome


class ContinuousView(View):
    headline = ("mae", "spearman", "coverage")
    by_group = ("mae", "bias", "coverage")
    grades = (0.75, 0.5, 0.25)
    below_chance = "Predicting the mean for everyone would do better."
    averaging = "pooled over each repeat's test folds"

    def exhibits(self) -> list[Exhibit]:
        return [
            *self._observed_against_predicted(),
            *self._coverage(),
            self.performance_table("Spearman's correlation is the mean over test folds."),
        ]

    def faults(self) -> list[Finding]:
        metrics, large = self.winner.metrics, _LARGE_BIAS * self.cohort.y.std()
        bias, coverage = metrics["bias"], metrics["coverage"]
        faults = slope_fault(metrics["calibration_slope"])
        if bias.low > large or bias.high < -large:
            faults.insert(0, f"too {'high' if bias.estimate > 0 else 'low'} on average, by {bias.text()}")
        if coverage.high < COVERAGE - 0.03:
            faults.append(f"inside their 90% intervals for only {coverage.estimate:.0%} of samples")
        message = (
            f"The predictions are {', and '.join(faults)}. Check that the outcome is in the same units as in "
            "training, and recalibrate before quoting them."
        )
        return [Finding("miscalibrated", message)] if faults else []

    def ranks_only(self, metrics: dict[str, Interval]) -> str:
        if not (spearman := metrics["spearman"]).low > _SURELY_RANKS:
            return ""
        squares = np.sort((self.cohort.y - self.cohort.y.mean()) ** 2)[::-1]
        n_extreme = -(-len(squares) // 50)
        reason = "Use the predictions to order samples, and not as values."
        if (share := squares[:n_extreme].sum() / squares.sum()) > 0.4:
            reason = (
                f"{share:.0%} of the outcome's variance lies in its "
                f"{counted(n_extreme, 'most extreme value')}, and R² hangs on that. Check for typing "
                "errors; if ratios matter, predict the logarithm."
            )
        return f"The predictions rank the samples, with a Spearman correlation of {spearman.text()}. {reason}"

    def skipped_folds(self) -> int:
        return 0

    def parts(self) -> dict[str, Array]:
        upper = self.cohort.observed.contrast()[1].y == 1
        return {"Lower half": ~upper, "Upper half": upper}

    def counts(self) -> dict[str, Any]:
        return {"mean": float(self.cohort.y.mean()), "standard_deviation": float(self.cohort.y.std())}

    def words(self) -> Words:
        metrics, y, target = self.winner.metrics, self.cohort.y, self.cohort.roles.target or "the outcome"
        unit = f" {self.scoring.spec.unit}".rstrip()
        error, without = (number_text(metrics[name].estimate) + unit for name in ("mae", "mae_of_mean"))
        output = (
            "Predictions were calibrated by a line through subject-held-out scores, whose errors gave each "
            "sample a 90% interval (split conformal prediction)."
        )
        if self.as_fitted:
            output = "Subject-held-out errors gave each sample a 90% interval (split conformal prediction)."
        if scale := _SCALES[modelled_scale(y)[0]]:
            output = (
                f"The outcome is skewed, so its {scale} was modelled (each training set chose its own "
                f"scale); predictions and errors are in its own units. {output}"
            )
        return Words(
            f"mean {number_text(y.mean())}, standard deviation {number_text(y.std())}",
            f"predicts {target}",
            f"predict {target} better than its mean does",
            "R²",
            f"Its predictions miss by {error} on average, and always predicting the mean would miss by "
            f"{without}. {metrics['coverage'].estimate:.0%} of values fall inside their 90% interval.",
            "a continuous measurement",
            "Each sample got a prediction and a 90% interval from the model." if self.external else output,
        )

    def _observed_against_predicted(self) -> list[Exhibit]:
        x, y = "Predicted", "Observed"
        rows = []
        for part in _by_prediction(self.winner.scored, 12, 20):
            predicted, low, high = part.predicted.mean(axis=0)
            mean, spread = part.y.mean(), np.quantile(part.y, [0.25, 0.75])
            rows.append(
                (
                    "Mean and middle half",
                    predicted,
                    mean,
                    *(float(f"{q:.2g}" if abs(q) < 10 else f"{q:.3g}") for q in spread),
                )
            )
            rows += [
                (name, predicted, end, end, end)
                for name, end in (("Lower limit", low), ("Upper limit", high))
            ]
        table = pd.DataFrame(rows, columns=["Line", x, y, "low", "high"])
        if table[x].nunique() < 2:
            return []
        values = table.drop(columns="Line").to_numpy()
        caption = (
            "Samples in equal groups by their held-out prediction. On the diagonal, predictions are right on "
            "average. The outer lines are the mean limits of the 90% intervals."
        )
        span = (float(values.min()), float(values.max()))
        return [
            Exhibit(
                "observed-predicted",
                "Observed against predicted",
                caption,
                table,
                "line",
                x,
                y,
                "Line",
                "low",
                "high",
                diagonal=True,
                y_range=span,
            )
        ]

    def _coverage(self) -> list[Exhibit]:
        rows = []
        for number, part in enumerate(_by_prediction(self.winner.scored, 5, 50), 1):
            predicted, low, high = part.predicted.T
            inside = influence.mean((low <= part.y) & (part.y <= high))
            limits = share_limits(inside.value, inside.error(part.subject), 1.96, *part.size())
            label = f"Group {number}, around {number_text(predicted.mean())}"
            rows.append({"Prediction": label, **columns("Share inside", Interval(inside.value, *limits))})
        if len(rows) < 2:
            return []
        caption = (
            "The share of held-out values inside their 90% interval, from the lowest predictions to the "
            "highest, with 95% limits. Only the overall share is promised to be near the dashed line."
        )
        return [interval_figure("coverage", "Do the intervals hold?", caption, pd.DataFrame(rows), COVERAGE)]


def _by_prediction(scored: Scored, most: int, samples_each: int) -> list[Scored]:
    n_groups = int(np.clip(scored.size()[0] // samples_each, 3, most))
    predicted = scored.predicted[:, 0]
    group = np.searchsorted(np.quantile(predicted, np.arange(1, n_groups) / n_groups), predicted)
    parts = (scored.where(group == code) for code in np.unique(group))
    return [part for part in parts if part.size()[1] >= FEWEST_TO_NAME]
