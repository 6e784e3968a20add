"""The curves and the confusion matrix."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.evaluation.assessment.performance import Performance
from phenocast.stats import curves as stats
from phenocast.stats.intervals import Interval
from phenocast.stats.scored import Scored

Lines = dict[str, tuple[Scored, dict[str, Interval]]]


def curves(performances: dict[str, Performance], classes: tuple[str, ...]) -> list[Exhibit]:
    """A line per recipe; with three or more classes, a line per class of the first recipe."""
    label, first = next(iter(performances.items()))
    lines: Lines
    if first.scored.binary:
        hue, lines = "Recipe", {name: (one.scored, one.metrics) for name, one in performances.items()}
    else:
        hue, lines = (
            "Class",
            {
                name: (one, {metric: first.metrics[f"{metric}/{code}"] for metric in ("auroc", "auprc")})
                for code, (name, one) in enumerate(zip(classes, first.scored.against_rest(), strict=True))
            },
        )
    lines = {name: line for name, line in lines.items() if np.isfinite(line[1]["auroc"].estimate)}
    if not lines:
        return []
    shown = [_roc(lines, hue), _precision_recall(lines, hue)]
    if not first.scored.binary:
        return [*shown, _calibration(lines, hue)]
    return [*shown, _calibration({label: lines[label]}, hue), _decision(lines)]


def horizon_curves(lines: Lines, note: str) -> list[Exhibit]:
    """For the event by a horizon, from two-class predictions with censoring weights."""
    lines = {name: line for name, line in lines.items() if np.isfinite(line[1]["auroc"].estimate)}
    if not lines:
        return []
    best = dict([next(iter(lines.items()))])
    shown = [_calibration(best, "Recipe", smooth=True), _roc(lines, "Recipe"), _decision(lines)]
    return [replace(exhibit, caption=f"{exhibit.caption} {note}") for exhibit in shown]


def confusion_matrix(scored: Scored, classes: tuple[str, ...]) -> Exhibit:
    k, repeats = len(classes), len(np.unique(scored.repeat))
    counts = np.bincount(scored.y * k + scored.called, minlength=k * k)
    table = pd.DataFrame(
        {"True class": np.repeat(classes, k), "Called": np.tile(classes, k), "Samples": counts / repeats}
    )
    averaged = f", averaged over {repeats} repeats" if repeats > 1 else ""
    caption = f"Held-out samples by their true and called class{averaged}."
    return Exhibit(
        "confusion-matrix",
        "Confusion matrix",
        caption,
        table,
        "heatmap",
        "Called",
        "True class",
        value="Samples",
    )


def _tidy(lines: dict[str, tuple], hue: str, x: str, y: str) -> pd.DataFrame:
    return pd.concat(pd.DataFrame({hue: name, x: xs, y: ys}) for name, (xs, ys) in lines.items())


def _roc(lines: Lines, hue: str) -> Exhibit:
    x, y = "1 − specificity", "Sensitivity"
    named = {f"{name}: {m['auroc'].text()}": stats.roc_curve(scored) for name, (scored, m) in lines.items()}
    caption = "The mean curve over test folds, with its area and 95% interval. The diagonal is chance."
    table = _tidy(named, hue, x, y)
    return Exhibit("roc", "ROC curve", caption, table, "line", x, y, hue, diagonal=True, y_range=(0, 1))


def _precision_recall(lines: Lines, hue: str) -> Exhibit:
    x, y = "Recall (sensitivity)", "Precision (PPV)"
    named = {
        f"{name}: {metrics['auprc'].text()}": stats.precision_recall_curve(scored)
        for name, (scored, metrics) in lines.items()
    }
    caption = "All held-out predictions, with the average precision and its 95% interval."
    prevalence = float(next(iter(lines.values()))[0].y.mean()) if hue == "Recipe" else None
    if prevalence:
        caption += " The dashed line is the prevalence, which is chance."
    return Exhibit(
        "precision-recall",
        "Precision-recall curve",
        caption,
        _tidy(named, hue, x, y),
        "line",
        x,
        y,
        hue,
        reference=prevalence,
        y_range=(0, 1),
    )


def _calibration(lines: Lines, hue: str, smooth: bool = False) -> Exhibit:
    x, y = "Predicted probability", "Observed share"
    curve = stats.smooth_calibration if smooth else stats.calibration_curve
    parts = (curve(scored).assign(**{hue: name}) for name, (scored, _) in lines.items())
    table = pd.concat(parts).rename(columns={"predicted": x, "observed": y})
    top = min(1.0, np.ceil(table[[x, "high"]].to_numpy().max(initial=0.1) * 10) / 10)
    method = "A smooth curve" if smooth else "Samples in equal groups by predicted probability"
    caption = f"{method}, with 95% bands. On the diagonal, a probability can be read as a risk."
    return Exhibit(
        "calibration",
        "Calibration",
        caption,
        table,
        "line",
        x,
        y,
        hue,
        "low",
        "high",
        diagonal=True,
        y_range=(0, top),
    )


def _decision(lines: Lines) -> Exhibit:
    x, y = "Threshold probability", "Net benefit"
    scored = next(iter(lines.values()))[0]
    prevalence = scored.prevalence
    thresholds = stats.GRID[1:-1] * min(1, np.ceil(50 * prevalence) / 10)
    named = {name: (thresholds, stats.net_benefit(one, thresholds)[0]) for name, (one, _) in lines.items()}
    named["Treat all"] = thresholds, stats.net_benefit(scored, thresholds)[1]
    named["Treat none"] = thresholds, 0 * thresholds
    caption = (
        "Acting on the model helps at thresholds where its line is above both simple policies. This holds "
        f"for the cohort's own prevalence of {prevalence:.1%}."
    )
    table, y_range = _tidy(named, "Policy", x, y), (-prevalence / 5, 1.1 * prevalence)
    return Exhibit(
        "decision-curve", "Decision curve", caption, table, "line", x, y, "Policy", y_range=y_range
    )
