"""The curves and the confusion matrix."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.evaluation.assessment.performance import Performance
from phenocast.stats import benefit
from phenocast.stats import curves as stats
from phenocast.stats.intervals import Interval
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import t_quantile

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
    roc, recall = _roc(lines, hue), _precision_recall(lines, hue)
    if not first.scored.binary:
        return [roc, _calibration(lines, hue), recall]
    return [roc, _calibration({label: lines[label]}, hue), _decision(lines, first.inflation), recall]


def horizon_curves(lines: Lines, note: str, inflation: float) -> list[Exhibit]:
    """For the event by a horizon, from two-class predictions with censoring weights."""
    lines = {name: line for name, line in lines.items() if np.isfinite(line[1]["auroc"].estimate)}
    if not lines:
        return []
    best = dict([next(iter(lines.items()))])
    shown = [_calibration(best, "Recipe"), _roc(lines, "Recipe"), _decision(lines, inflation)]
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


def _calibration(lines: Lines, hue: str) -> Exhibit:
    x, y = "Predicted probability", "Observed share"
    parts = (stats.smooth_calibration(scored).assign(**{hue: name}) for name, (scored, _) in lines.items())
    table = pd.concat(parts).rename(columns={"predicted": x, "observed": y})
    top = min(1.0, np.ceil(table[[x, "high"]].to_numpy().max(initial=0.1) * 10) / 10)
    caption = "A smooth curve, with 95% bands. On the diagonal, a probability can be read as a risk."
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


def _decision(lines: Lines, inflation: float) -> Exhibit:
    x, y = "Threshold probability", "Net benefit"
    best, (scored, _) = next(iter(lines.items()))
    prevalence, reach = scored.prevalence, t_quantile(scored) * inflation
    thresholds = benefit.plausible_thresholds(prevalence)
    found = {name: np.array(benefit.net_benefit(one, thresholds, reach)) for name, (one, _) in lines.items()}
    named = {name: (thresholds, values[:, 0]) for name, values in found.items()}
    named |= {
        "Treat all": (thresholds, benefit.treating_all(scored, thresholds)),
        "Treat none": (thresholds, 0 * thresholds),
    }
    table = _tidy(named, "Policy", x, y)
    table.loc[table["Policy"] == best, ["low", "high"]] = found[best][:, 1:]
    caption = (
        f"Acting on the model helps at thresholds where its line is above both simple policies. The band is "
        f"{best}'s 95% interval. This holds for the cohort's own prevalence of {prevalence:.1%}."
    )
    y_range = (-prevalence / 5, 1.1 * max(prevalence, found[best].max()))
    return Exhibit(
        "decision-curve",
        "Decision curve",
        caption,
        table,
        "line",
        x,
        y,
        "Policy",
        "low",
        "high",
        y_range=y_range,
    )
