"""Platt scaling, and its many-class form: one slope on the log-odds and an intercept per class."""

import numpy as np
from scipy.optimize import minimize

from phenocast._util.arrays import Array, compact
from phenocast.forms.base import Form
from phenocast.forms.compose import chain
from phenocast.forms.linear import Linear, Link
from phenocast.stats.losses import LogLoss

# The prior's standard deviation for the log of the slope. On that scale a slope stays positive, so
# calibration never reverses a ranking, however unlucky the held-out scores of a small cohort are.
_SLOPE_PRIOR = 1.5
_WIDEST_LOG_ODDS = 20.0  # well inside the range where distinct log-odds give distinct probabilities


def fit_calibration(
    held_out: Array, y: Array, groups: Array | None = None, weights: Array | None = None
) -> Form:
    """A map from a model's probabilities to calibrated ones, whose mean is the prevalence of `y`.

    `held_out` has one column for two classes, else one per class, and NaN in rows that no model
    could score. If a class has no scored row, the map leaves probabilities almost as they are.
    """
    y = np.asarray(y)
    weights = np.ones(len(y)) if weights is None else weights
    width = held_out.shape[1]
    scored = np.isfinite(held_out).all(axis=1)
    logits = Link("logit").apply(held_out[scored])
    slope, center, intercept = 1.0, np.zeros(width), np.zeros(width)
    if len(np.unique(y[scored])) == max(width, 2):
        n_subjects = len(logits) if groups is None else len(np.unique(np.asarray(groups)[scored]))
        center = logits.mean(axis=0)
        prevalence = np.bincount(y, weights) / weights.sum()
        slope, intercept = _fit(logits - center, y[scored], weights[scored], prevalence, n_subjects)
    return chain(Link("logit"), Linear(slope * np.eye(width), intercept - slope * center, center), Link())


def _fit(logits: Array, y: Array, weights: Array, prevalence: Array, n_subjects: int) -> tuple[float, Array]:
    """The most probable slope and intercepts, with the evidence counted in subjects rather than rows."""
    binary = logits.shape[1] == 1
    if not binary:
        logits = logits - logits.mean(axis=1, keepdims=True)
    # Platt's softened targets keep separable classes finite; softened towards the prevalence, they keep it.
    softening = 1 / (n_subjects + 1)
    targets = (1 - softening) * np.eye(len(prevalence))[y] + softening * prevalence
    log_loss = LogLoss(compact(targets), weights * (prevalence / np.bincount(y, weights))[y])
    prior = 1 / (_SLOPE_PRIOR**2 * n_subjects)

    def loss(parameters: Array) -> tuple[float, Array]:
        log_slope, stretched = parameters[0], np.exp(parameters[0]) * logits
        scores = stretched + parameters[1:]
        errors = log_loss.gradient(scores)
        gradient = np.r_[(errors * stretched).sum() + prior * log_slope, errors.sum(axis=0)]
        return log_loss.value(scores) + prior * log_slope**2 / 2, gradient

    steepest = np.log(_WIDEST_LOG_ODDS / max(np.abs(logits).max(), 1e-3))
    base_rates = np.log(prevalence[1:] / prevalence[0] if binary else prevalence)
    best = minimize(
        loss,
        np.r_[0.0, base_rates],
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, steepest)] + [(None, None)] * len(base_rates),
        options={"ftol": 1e-13, "gtol": 1e-8},
    ).x
    return float(np.exp(best[0])), best[1:]
