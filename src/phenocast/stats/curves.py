"""ROC, precision-recall, calibration and decision curves of two-class predictions, on small fixed grids."""

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.stats.intervals import share_limits
from phenocast.stats.scored import Scored

GRID = np.linspace(0, 1, 101)


def rates(scored: Scored, thresholds: Array) -> tuple[Array, Array]:
    """The shares of cases and of controls that reach each threshold."""
    cases, controls = (np.sort(scored.probability[scored.y == label]) for label in (1, 0))
    sensitivity, false_alarms = (1 - np.searchsorted(p, thresholds) / len(p) for p in (cases, controls))
    return sensitivity, false_alarms


def roc_curve(scored: Scored) -> tuple[Array, Array]:
    """1 - specificity and sensitivity, averaged over the folds so that the area is the reported AUROC."""
    heights = []
    for fold in np.unique(scored.fold):
        part = scored.where(scored.fold == fold)
        if part.y.min() < part.y.max():
            sensitivity, false_alarms = rates(part, np.r_[np.inf, np.unique(part.probability)[::-1]])
            heights.append(np.interp(GRID, false_alarms, sensitivity))
    return np.r_[0, GRID], np.r_[0, np.mean(heights, axis=0)]


def precision_recall_curve(scored: Scored) -> tuple[Array, Array]:
    """Recall, and the precision at the highest threshold that reaches it."""
    cases = np.sort(scored.probability[scored.y == 1])[::-1]
    thresholds = cases[np.ceil(GRID[1:] * len(cases) - 1e-9).astype(int) - 1]
    sensitivity, false_alarms = rates(scored, thresholds)
    hits = sensitivity * len(cases)
    return GRID[1:], hits / (hits + false_alarms * (len(scored) - len(cases)))


def net_benefit(scored: Scored, thresholds: Array) -> tuple[Array, Array]:
    """True positives less weighted false positives, per sample: by the model, and by treating everyone."""
    prevalence, harm = scored.y.mean(), thresholds / (1 - thresholds)
    sensitivity, false_alarms = rates(scored, thresholds)
    model = sensitivity * prevalence - false_alarms * (1 - prevalence) * harm
    return model, prevalence - (1 - prevalence) * harm


def calibration_curve(scored: Scored) -> pd.DataFrame:
    """Predicted and observed shares in up to ten equal groups, with subject-level 95% limits."""
    n_groups = int(np.clip(scored.size()[1] // 25, 3, 10))
    edges = np.quantile(scored.probability, np.linspace(0, 1, n_groups + 1)[1:-1])
    group = np.searchsorted(edges, scored.probability)
    rows = []
    for part in (scored.where(group == code) for code in np.unique(group)):
        observed, size = part.y.mean(), part.size()
        error = np.linalg.norm(np.bincount(part.subject, part.y - observed)) / len(part)
        rows.append((part.probability.mean(), observed, *share_limits(observed, float(error), 1.96, *size)))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high"])
