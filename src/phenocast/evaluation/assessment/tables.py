"""Tables for two classes: thresholds and recalibration."""

import numpy as np
import pandas as pd

from phenocast.data.exhibits import Exhibit
from phenocast.stats.curves import rates
from phenocast.stats.recalibration import Line, recalibrate
from phenocast.stats.scored import Scored


def operating_points(scored: Scored, threshold: float) -> list[Exhibit]:
    if len(np.unique(scored.y[scored.weight > 0])) < 2:
        return []
    top = np.ceil(max(scored.probability.max(), threshold) * 10) / 10
    thresholds = np.union1d(np.linspace(0, top, 201)[1:-1], threshold)
    sensitivity, false_alarms = rates(scored, thresholds)
    table = pd.DataFrame(
        {"Threshold": thresholds, "Sensitivity": sensitivity, "Specificity": 1 - false_alarms}
    )
    # The model's own threshold has seen every sample, so its figures are those of the folds' own thresholds.
    right = [np.average(scored.called == code, weights=scored.weight * (scored.y == code)) for code in (1, 0)]
    table.loc[thresholds == threshold, ["Sensitivity", "Specificity"]] = right
    caption = (
        "Held-out sensitivity and specificity if one threshold is applied to every test fold. At the model's "
        "own, each fold is called at the threshold that was set without it."
    )
    return [Exhibit("operating-points", "Choosing a threshold", caption, table)]


def recalibration(scored: Scored) -> list[Exhibit]:
    """What updating a saved model to this cohort would gain."""
    if scored.y.min() == scored.y.max():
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
        "them. 'phenocast update' saves an update, and judges it on held-out subjects."
    )
    return [
        Exhibit("recalibration", "Recalibration to this cohort", caption, pd.DataFrame(rows, columns=names))
    ]
