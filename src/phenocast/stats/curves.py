"""ROC, precision-recall and calibration curves of two-class predictions, on small fixed grids."""

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline
from scipy.special import expit

from phenocast._util.arrays import Array
from phenocast.stats.recalibration import log_odds
from phenocast.stats.scored import Scored

GRID = np.linspace(0, 1, 101)
_KNOTS = ((0.1, 0.9), (0.1, 0.5, 0.9), (0.05, 0.35, 0.65, 0.95))  # quantiles, for ever more cases


def rates(scored: Scored, thresholds: Array) -> tuple[Array, Array]:
    """The shares of cases and of controls that reach each threshold."""
    order = np.argsort(scored.probability)
    below = np.searchsorted(scored.probability[order], thresholds)
    sums = (np.r_[0, (scored.weight * (scored.y == label))[order].cumsum()] for label in (1, 0))
    sensitivity, false_alarms = (1 - running[below] / running[-1] for running in sums)
    return sensitivity, false_alarms


def roc_curve(scored: Scored) -> tuple[Array, Array]:
    """1 - specificity and sensitivity, averaged over the folds so that the area is the reported AUROC."""
    heights = []
    for fold in np.unique(scored.fold):
        part = scored.where((scored.fold == fold) & (scored.weight > 0))
        if len(part) and part.y.min() < part.y.max():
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


def smooth_calibration(scored: Scored) -> pd.DataFrame:
    """The observed share along the predicted one, by a natural spline in the log-odds, with 95% limits.

    It spans the middle 95% of the predictions. The limits count subjects, and take the weights as given.
    """
    scored = scored.where(scored.weight > 0)
    x, fewest = log_odds(scored.probability), min(scored.size(scored.y == label)[1] for label in (0, 1))
    knots = np.unique(np.quantile(x, _KNOTS[(fewest >= 20) + (fewest >= 100)]))
    first, last = (float(f"{end:.2g}") for end in expit(np.quantile(x, [0.025, 0.975])))
    predicted = np.linspace(first, last, 41).clip(1e-6, 1 - 1e-6)
    if fewest < 3 or len(knots) < 2:
        return pd.DataFrame(columns=["predicted", "observed", "low", "high"], dtype=float)
    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")

    def basis(values: Array) -> Array:
        inside = np.clip(values, knots[0], knots[-1])
        return spline(inside) + spline(inside, 1) * (values - inside)[:, None]

    X, heights = basis(x), np.zeros(len(knots))
    for _ in range(50):  # a faint pull towards the diagonal keeps separated classes finite
        fitted = expit(X @ heights)
        information = (X.T * (scored.weight * fitted * (1 - fitted))) @ X + 0.01 * np.eye(len(knots))
        moves = X * (scored.weight * (scored.y - fitted))[:, None]
        step = np.linalg.solve(information, moves.sum(axis=0) - 0.01 * (heights - knots))
        heights += step / max(np.abs(step).max() / 2, 1)
        if np.abs(step).max() < 1e-8:
            break
    by_subject = np.linalg.solve(information, np.array([np.bincount(scored.subject, m) for m in moves.T]))
    along = basis(log_odds(predicted))
    reach = 1.96 * np.sqrt(((along @ (by_subject @ by_subject.T)) * along).sum(axis=1))
    observed, low, high = expit(along @ heights + np.outer([0, -1, 1], reach))
    return pd.DataFrame({"predicted": predicted, "observed": observed, "low": low, "high": high})
