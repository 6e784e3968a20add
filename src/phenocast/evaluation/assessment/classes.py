"""How predictions of classes are shown."""

from dataclasses import replace
from typing import Any

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.columns import MANY_BLANKS, blank_share, class_names
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation.assessment import figures, tables
from phenocast.evaluation.assessment.performance import Performance
from phenocast.evaluation.assessment.view import View, Words, slope_fault
from phenocast.stats.thresholds import describe_rule


class ClassView(View):
    by_group = ("sensitivity", "specificity", "calibration_intercept")

    def parts(self) -> dict[str, Array]:
        return {name: self.cohort.y == code for code, name in enumerate(self.cohort.classes)}

    def counts(self) -> dict[str, Any]:
        return {"positives": None, "classes": {name: int(rows.sum()) for name, rows in self.parts().items()}}

    def shares(self) -> Array:
        return np.bincount(self.cohort.y) / len(self.cohort)

    def _counted(self) -> str:
        sizes = self.counts()["classes"].values()
        return ", ".join(f"{n:,} {name}" for n, name in zip(sizes, class_names(self.cohort), strict=True))

    def _members(self) -> list[str]:
        return [" or ".join(values) for values in self.scoring.spec.values]


class TwoClassView(ClassView):
    headline = ("sensitivity", "specificity", "brier")

    def exhibits(self) -> list[Exhibit]:
        scored, classes = self.winner.scored, self.cohort.classes
        return [
            *figures.curves(self.performances, classes),
            self.performance_table("Each sample is called at a threshold that was set without it."),
            self.minor_table(),
            figures.confusion_matrix(scored, classes),
            *tables.operating_points(scored, self.threshold),
            *(tables.recalibration(scored) if self.external else []),
        ]

    def faults(self) -> list[Finding]:
        slope, intercept = (self.winner.metrics[f"calibration_{name}"] for name in ("slope", "intercept"))
        faults = []
        if intercept.low > 0.2 or intercept.high < -0.2:
            faults.append(
                f"too {'low' if intercept.estimate > 0 else 'high'} on average, with an intercept of "
                f"{intercept.text()} where 0 is ideal"
            )
        faults += slope_fault(slope)
        advice = "Before quoting them as risks, recalibrate on the new site with 'phenocast update'."
        if blank_share(self.cohort) >= MANY_BLANKS:
            advice = (
                "Leaving out the samples with no outcome can cause this, so do not recalibrate on the rest."
            )
        message = (
            f"The predicted probabilities are {', and '.join(faults)}. The ranking is unaffected. {advice}"
        )
        return [Finding("miscalibrated", message)] if faults else []

    def counts(self) -> dict[str, Any]:
        return super().counts() | {"positives": int(self.cohort.y.sum())}

    def words(self) -> Words:
        (control, case), (negative, positive) = class_names(self.cohort), self._members()
        found, cleared = (100 * self.winner.metrics[name].estimate for name in ("sensitivity", "specificity"))
        source = "calibrated to the training prevalence by Platt scaling of subject-held-out scores"
        source = "those of the regression itself" if self.as_fitted else source
        return Words(
            self._counted(),
            f"separates {case} from {control}",
            f"tell {case} from {control}",
            "AUROC",
            f"At its threshold it finds {found:.0f} of every 100 {case} samples and clears {cleared:.0f} of "
            f"every 100 {control} samples.",
            f"{positive} (positive) against {negative}",
            f"Samples were called by the model's own threshold of {self.threshold:.3g}."
            if self.external
            else f"Probabilities were {source}, and the threshold was "
            f"{describe_rule(self.evaluation.protocol.threshold)}.",
        )


class ManyClassView(ClassView):
    headline = ("accuracy", "brier", "calibration_slope")

    def exhibits(self) -> list[Exhibit]:
        classes, best = self.cohort.classes, next(iter(self.performances))
        overall = self.performance_table(
            "Each sample is called as its likeliest class. Accuracy, MCC, Brier score and log loss take all "
            "classes at once; the others are means over classes (macro averages)."
        )
        cancelling = ["Calibration intercept", "Observed over expected"]  # between the classes
        kept = ~overall.table["Metric"].isin(cancelling)
        by_class = self.metric_table({name: (self.winner, f"/{code}") for code, name in enumerate(classes)})
        return [
            *figures.curves(self.performances, classes),
            replace(overall, table=overall.table[kept]),
            self.minor_table(),
            Exhibit(
                "metrics-by-class",
                "Performance by class",
                f"Each class against the rest, for {best}.",
                by_class,
            ),
            figures.confusion_matrix(self.winner.scored, classes),
        ]

    def faults(self) -> list[Finding]:
        return []

    def summary(self, performance: Performance, suffix: str = "") -> dict[str, Any]:
        each = {
            name: View.summary(self, performance, f"/{code}") for code, name in enumerate(self.cohort.classes)
        }
        return super().summary(performance) | {"classes": each}

    def words(self) -> Words:
        metrics, classes = self.winner.metrics, class_names(self.cohort)
        scores = [(metrics[f"auroc/{code}"].estimate, name) for code, name in enumerate(classes)]
        ranked = sorted(pair for pair in scores if np.isfinite(pair[0])) or scores
        return Words(
            self._counted(),
            f"separates the {len(classes)} classes",
            f"tell the {len(classes)} classes apart",
            "macro AUROC",
            f"It does best on {ranked[-1][1]} ({ranked[-1][0]:.2f}) and worst on {ranked[0][1]} "
            f"({ranked[0][0]:.2f}). It names the right class for {metrics['accuracy'].estimate:.0%} of "
            "samples; always naming the commonest would give "
            f"{np.bincount(self.cohort.y).max() / len(self.cohort):.0%}.",
            ", ".join(self._members()),
            "Samples were called by their likeliest class."
            if self.external
            else "Probabilities were calibrated to the training prevalence by temperature scaling with class "
            "intercepts of subject-held-out scores, and samples were called as their likeliest class.",
        )
