"""One Cox model for each feature, with Breslow's ties and a variance that allows for repeated rows."""

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel

_MOST_STEPS = 25
_RIDGE = 1e-6  # keeps redundant covariates, and those that separate the events, from stopping the fit


def cox(terms: Array, time: Array, event: Array, groups: Array) -> tuple[float, float, Array]:
    """The last term's coefficient and standard error, and each row's martingale residual.

    Rows are in order of falling time.
    """
    beta = np.zeros(terms.shape[1])
    ridge = _RIDGE * np.eye(len(beta))
    for _ in range(_MOST_STEPS):
        scores, information, residuals = _sums(terms, np.exp(terms @ beta), time, event)
        inverse = np.linalg.inv(information + ridge)
        step = inverse @ (scores.sum(axis=0) - _RIDGE * beta)
        if (size := np.abs(step).max()) < 1e-6:
            break
        beta += step / max(size, 1)
    variance = inverse[-1, -1]
    if np.bincount(groups).max() > 1:
        influence = np.bincount(groups, scores @ inverse[-1])
        variance = max(variance, influence @ influence)
    return beta[-1], variance**0.5, residuals


@kernel
def _sums(terms: Array, risk: Array, time: Array, event: Array) -> tuple[Array, Array, Array]:
    """Each row's score residuals, the information, and each row's martingale residual."""
    n_rows, width = terms.shape
    means, totals = np.empty((n_rows, width)), np.empty(n_rows)
    running, total, start = np.zeros(width), 0.0, 0
    for i in range(n_rows):
        total += risk[i]
        for a in range(width):
            running[a] += risk[i] * terms[i, a]
        if i == n_rows - 1 or time[i + 1] != time[i]:
            for tied in range(start, i + 1):
                totals[tied] = total
                for a in range(width):
                    means[tied, a] = running[a] / total
            start = i + 1
    scores, information, residuals = np.empty((n_rows, width)), np.zeros((width, width)), np.empty(n_rows)
    running, hazard, end = np.zeros(width), 0.0, n_rows
    for i in range(n_rows - 1, -1, -1):
        hazard += event[i] / totals[i]
        for a in range(width):
            running[a] += event[i] / totals[i] * means[i, a]
        if i == 0 or time[i - 1] != time[i]:
            for row in range(i, end):
                residuals[row] = event[row] - risk[row] * hazard
                for a in range(width):
                    expected = event[row] * means[row, a] - risk[row] * running[a]
                    scores[row, a] = residuals[row] * terms[row, a] - expected
                    for b in range(width):
                        information[a, b] += risk[row] * hazard * terms[row, a] * terms[row, b]
                        information[a, b] -= event[row] * means[row, a] * means[row, b]
            end = i
    return scores, information, residuals
