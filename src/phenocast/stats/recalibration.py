"""The calibration line: a logistic regression of the outcome on the log-odds that a model gave."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from phenocast._util.arrays import Array


class Line(NamedTuple):
    intercept: float
    slope: float
    probability: Array  # recalibrated


def log_odds(probability: Array) -> Array:
    return logit(np.clip(probability, 1e-15, 1 - 1e-15))


def recalibrate(y: Array, probability: Array, slope: bool = True, weights: Array | float = 1.0) -> Line:
    """The maximum-likelihood line, or with `slope=False` the best intercept for a slope of 1.

    Coefficients are NaN where no maximum exists, as when the classes are perfectly separated.
    """
    odds = log_odds(probability)
    X = np.column_stack([np.ones(len(y)), odds] if slope else [np.ones(len(y))])
    coefficients, offset = np.zeros(X.shape[1]), 0 if slope else odds
    for _ in range(40):
        fitted = expit(offset + X @ coefficients)
        information = (X.T * (weights * fitted * (1 - fitted))) @ X
        if np.linalg.eigvalsh(information)[0] < 1e-10:
            break
        step = np.linalg.solve(information, X.T @ (weights * (y - fitted)))
        change = np.abs(X @ step).mean()
        if change < 1e-9:
            return Line(coefficients[0], coefficients[1] if slope else 1.0, fitted)
        coefficients += step / max(change / 2, 1)  # a damped step cannot overshoot from far away
    return Line(np.nan, np.nan, fitted)
