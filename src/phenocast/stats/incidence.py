"""From held-out risk scores to absolute risks, by a Cox model of each cause on its own score."""

import numpy as np
from scipy.optimize import minimize_scalar

from phenocast._util.arrays import Array
from phenocast.data.outcome import COMPETING, EVENT, with_events
from phenocast.forms.outcomes import Incidence
from phenocast.stats.losses import CoxLoss

# Standard deviations of priors on the log of a slope, which keeps it positive and the ranking as it is:
# over all follow-up around 1, and between two horizons around the former.
_OVERALL_PRIOR, _PERIOD_PRIOR = 1.5, 0.3
_STEPS = 8  # between horizons, where the order in which two causes strike matters


def fit_incidence(
    held_out: Array, y: Array, groups: Array | None, horizons: tuple[float, ...], as_fitted: bool = False
) -> Incidence:
    """`held_out` has a column for the event, and may have one for the competing event. NaN is unscored.

    Each period up to a horizon has its own slopes, so hazards need be proportional only within it. With
    `as_fitted` they are all 1, and only the baseline hazards are estimated.
    """
    scored = np.isfinite(held_out).all(axis=1)
    if not (y["event"][scored] == EVENT).any():  # too few subjects to hold any out
        held_out, scored = np.zeros_like(held_out), np.ones(len(y), dtype=bool)
    y, centers = y[scored], held_out[scored].mean(axis=0)
    scores = held_out[scored] - centers
    per_row = 1.0 if groups is None else len(np.unique(groups[scored])) / len(y)
    causes = [EVENT, COMPETING] if scores.shape[1] > 1 or (y["event"] == COMPETING).any() else [EVENT]
    n_steps = _STEPS if len(causes) > 1 else 1
    ends = np.unique(horizons)

    overall, slopes, hazards = np.zeros(len(causes)), [], []
    for cause, score in enumerate(scores.T):
        everyone = CoxLoss(with_events(y, y["event"] == causes[cause]))
        overall[cause] = 1.0 if as_fitted else _slope(everyone, score, per_row, 1.0, _OVERALL_PRIOR)
    for start, end in zip([-np.inf, *ends], ends, strict=False):
        rows = y["time"] > start
        times = np.linspace(max(start, 0), end, n_steps + 1)[1:]
        fits = []
        for cause, code in enumerate(causes):
            loss = CoxLoss(with_events(y, (y["event"] == code) & (y["time"] <= end))[rows])
            score = scores[rows, min(cause, scores.shape[1] - 1)]
            if (slope := overall[cause]) and not as_fitted:
                slope = _slope(loss, score, per_row, slope, _PERIOD_PRIOR)
            fits.append((slope, np.diff(loss.cumulative_hazard(slope * score[:, None], times), prepend=0)))
        slopes.append(np.tile([slope for slope, _ in fits], (n_steps, 1)))
        hazards.append(np.column_stack([steps for _, steps in fits]))
    last_steps = (np.searchsorted(ends, horizons) + 1) * n_steps - 1
    return Incidence(centers, float(overall[0]), np.vstack(slopes), np.vstack(hazards), last_steps)


def _slope(loss: CoxLoss, score: Array, per_row: float, expected: float, prior: float) -> float:
    """The most probable one, with the evidence counted in subjects rather than rows."""

    def surprise(change: float) -> float:
        return per_row * loss.value(expected * np.exp(change) * score[:, None]) + (change / prior) ** 2 / 2

    best = minimize_scalar(surprise, bounds=(-5 * prior, 4 * prior), options={"xatol": 1e-7})
    return float(expected * np.exp(best.x))
