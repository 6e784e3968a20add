"""Tables of metrics."""

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.evaluation.assessment.performance import METRICS, Performance, columns
from phenocast.stats.curves import rates
from phenocast.stats.recalibration import Line, recalibrate
from phenocast.stats.scored import Scored

_MEANINGS = {
    "auroc": "How often a case outranks a control; 0.5 is chance",
    "auprc": "Average PPV; the prevalence is chance",
    "sensitivity": "Share of cases that are found",
    "specificity": "Share of controls that are cleared",
    "ppv": "Share of positive calls that are right",
    "npv": "Share of negative calls that are right",
    "accuracy": "Share of all calls that are right",
    "f1": "Harmonic mean of sensitivity and PPV",
    "mcc": "Correlation of calls with the truth; 0 is chance",
    "ks": "Widest gap between the classes' scores",
    "brier": "Squared error of the probabilities; lower is better",
    "log_loss": "Punishes confident mistakes; lower is better",
    "calibration_slope": "Ideally 1; below it, probabilities are too extreme",
    "calibration_intercept": "Ideally 0; below it, probabilities are too high",
}


def metric_tables(performances: dict[str, Performance], classes: tuple[str, ...]) -> list[Exhibit]:
    """All metrics by recipe, and by class for the first recipe."""

    def table(sources: dict[str, tuple[Performance, str]]) -> pd.DataFrame:
        rows: list[dict[str, float | str]] = [{"Metric": title} for title in METRICS.values()]
        for heading, (performance, suffix) in sources.items():
            rows = [
                row | columns(heading, performance.metrics[name + suffix])
                for row, name in zip(rows, METRICS, strict=True)
            ]
        return pd.DataFrame(rows)

    caption = "Held-out performance, with subject-level 95% intervals. AUROC is the mean over test folds. "
    overall = table({label: (performance, "") for label, performance in performances.items()})
    overall["Meaning"] = [_MEANINGS[name] for name in METRICS]
    if len(classes) == 2:
        caption += "Each sample is called at a threshold that was set without it."
        return [Exhibit("metrics", "Performance", caption, overall)]
    caption += (
        "Each sample is called as its likeliest class. Accuracy, MCC, Brier score and log loss take all "
        "classes at once; the others are means over classes (macro averages)."
    )
    overall = overall[overall["Metric"] != METRICS["calibration_intercept"]]  # the classes' errors cancel
    label, first = next(iter(performances.items()))
    by_class = table({name: (first, f"/{code}") for code, name in enumerate(classes)})
    return [
        Exhibit("metrics", "Performance", caption, overall),
        Exhibit(
            "metrics-by-class", "Performance by class", f"Each class against the rest, for {label}.", by_class
        ),
    ]


def operating_points(scored: Scored, threshold: float) -> list[Exhibit]:
    if not scored.binary or scored.y.min() == scored.y.max():
        return []
    top = np.ceil(max(scored.probability.max(), threshold) * 10) / 10
    thresholds = np.union1d(np.linspace(0, top, 201)[1:-1], threshold)
    sensitivity, false_alarms = rates(scored, thresholds)
    table = pd.DataFrame(
        {"Threshold": thresholds, "Sensitivity": sensitivity, "Specificity": 1 - false_alarms}
    )
    caption = "Held-out sensitivity and specificity if one threshold is applied to every test fold."
    return [Exhibit("operating-points", "Choosing a threshold", caption, table)]


def recalibration(scored: Scored) -> list[Exhibit]:
    """What updating a saved model to this cohort would gain."""
    if not scored.binary or scored.y.min() == scored.y.max():
        return []
    y, p = scored.y, scored.probability
    updates = {
        "None (as saved)": Line(0.0, 1.0, p),
        "Intercept": recalibrate(y, p, slope=False),
        "Intercept and slope": recalibrate(y, p),
    }
    rows = [
        (name, intercept, slope, updated.mean(), y.mean(), ((updated - y) ** 2).mean())
        for name, (intercept, slope, updated) in updates.items()
        if np.isfinite(intercept)
    ]
    names = ["Update", "Intercept", "Slope", "Mean predicted", "Observed", "Brier score"]
    caption = (
        "Updated log-odds are the intercept plus the slope times the model's log-odds. Updates are fitted "
        "and scored on this cohort, so their Brier scores are slightly optimistic. No other result uses "
        "them."
    )
    return [
        Exhibit("recalibration", "Recalibration to this cohort", caption, pd.DataFrame(rows, columns=names))
    ]
