"""From an evaluation to its summary, exhibits and findings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation import Evaluation
from phenocast.evaluation.assessment import cohort_tables, comparisons, figures, strata, tables
from phenocast.evaluation.assessment.performance import METRICS, Performance, scored_folds
from phenocast.stats.bootstrap import resamples_for
from phenocast.stats.intervals import Interval
from phenocast.stats.selection import selection_optimism


@dataclass(frozen=True)
class Assessment:
    evaluation: Evaluation
    performances: dict[str, Performance]  # by recipe label
    best: str
    corrected: Interval  # the best recipe's AUROC without the optimism of its having been picked
    threshold: float  # the best recipe's, in the final model if there is one; NaN with more than two classes
    summary: dict[str, Any]
    exhibits: list[Exhibit]
    findings: list[Finding]

    @property
    def winner(self) -> Performance:
        return self.performances[self.best]


def assess(evaluation: Evaluation, seed: int = 0) -> Assessment:
    cohort = evaluation.cohort
    performances = {
        label: Performance.of(scored_folds(cohort, results), seed)
        for label, results in evaluation.results.items()
    }
    best = max(performances, key=lambda label: np.nan_to_num(performances[label].auroc.estimate))
    winner = performances[best]
    candidates = [performance.scored for performance in performances.values()]
    corrected = winner.auroc.shifted(-selection_optimism(candidates, resamples_for(len(winner.scored)), seed))
    final = evaluation.finals.get(best)
    threshold = float(
        final.threshold if final else np.median([r.threshold for r in evaluation.results[best]])
    )

    ranked = {best: winner, **performances}
    exhibits = [
        *figures.curves(ranked, cohort.classes),
        *tables.metric_tables(ranked, cohort.classes),
        *comparisons.comparisons(ranked, seed),
        figures.confusion_matrix(winner.scored, cohort.classes),
        *tables.operating_points(winner.scored, threshold),
        *(tables.recalibration(winner.scored) if evaluation.folds.scheme == "external" else []),
        *strata.by_stratum(cohort, winner, seed),
        *cohort_tables.describe(cohort),
    ]
    skipped = _one_class_folds(evaluation)
    summary = {
        "cohort": {
            "samples": len(cohort),
            "subjects": int(cohort.groups.max() + 1),
            "features": cohort.n_features,
            "positives": int(cohort.y.sum()) if len(cohort.classes) == 2 else None,
            "classes": {name: int((cohort.y == code).sum()) for code, name in enumerate(cohort.classes)},
        },
        "validation": {
            "scheme": evaluation.folds.scheme,
            "description": evaluation.folds.description,
            "folds": len(evaluation.folds),
            "skipped_folds": skipped,
        },
        "best": best,
        "best_corrected": as_json(corrected)["estimate"],
        "best_corrected_interval": as_json(corrected),
        "threshold": threshold if np.isfinite(threshold) else None,
        "recipes": {label: _metrics(one, cohort.classes) for label, one in performances.items()},
    }
    findings = _signal(corrected) or _calibration(winner)
    if skipped:
        message = (
            f"{skipped} of {len(evaluation.folds)} test folds hold one class, so they have no AUROC and are "
            "left out of its mean. Fewer folds, or folds that each hold both classes, would use every "
            "sample."
        )
        findings.append(Finding("one-class-folds", message))
    return Assessment(evaluation, performances, best, corrected, threshold, summary, exhibits, findings)


def as_json(interval: Interval) -> dict[str, float | None]:
    return {name: value if np.isfinite(value) else None for name, value in interval._asdict().items()}


def _metrics(performance: Performance, classes: tuple[str, ...]) -> dict[str, Any]:
    metrics: dict[str, Any] = {name: as_json(performance.metrics[name]) for name in METRICS}
    if len(classes) > 2:
        metrics["classes"] = {
            label: {name: as_json(performance.metrics[f"{name}/{code}"]) for name in METRICS}
            for code, label in enumerate(classes)
        }
    return metrics


def _one_class_folds(evaluation: Evaluation) -> int:
    return sum(len(np.unique(evaluation.cohort.y[fold.test])) < 2 for fold in evaluation.folds)


def _signal(auroc: Interval) -> list[Finding]:
    if not auroc.low <= 0.5:
        return []
    message = (
        f"No evidence of signal: the AUROC is {auroc.text()}, and chance is 0.50. Do not use the model or "
        f"interpret its features. A true AUROC of up to {max(auroc.high, 0.5):.2f} remains possible; more "
        "subjects would narrow that, whereas trying settings until one passes would not."
    )
    return [Finding("no-signal", message)]


def _calibration(performance: Performance) -> list[Finding]:
    """Only a fault that is both certain and large enough to matter, in a model that has a signal."""
    if not performance.scored.binary or not performance.auroc.low > 0.5:
        return []
    slope, intercept = (performance.metrics[f"calibration_{name}"] for name in ("slope", "intercept"))
    faults = []
    if intercept.low > 0.2 or intercept.high < -0.2:
        faults.append(
            f"too {'low' if intercept.estimate > 0 else 'high'} on average, with an intercept of "
            f"{intercept.text()} where 0 is ideal"
        )
    if slope.low > 1.25 or slope.high < 0.8:
        faults.append(
            f"too {'timid' if slope.estimate > 1 else 'extreme'}, with a slope of {slope.text()} where 1 is "
            "ideal"
        )
    message = (
        f"The predicted probabilities are {', and '.join(faults)}. The ranking is unaffected. Recalibrate "
        "before quoting them as risks; if only the prevalence differs, predict --prevalence does so."
    )
    return [Finding("miscalibrated", message)] if faults else []
