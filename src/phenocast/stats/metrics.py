"""The area under the ROC curve, and each row's part in it."""

import numpy as np

from phenocast._util.arrays import Array


def placements(y: Array, scores: Array) -> Array:
    """For each row, the share of the other class that it is correctly ranked against. Ties count half."""
    case = np.asarray(y).astype(bool)
    values, position = np.unique(scores, return_inverse=True)
    cases = np.bincount(position[case], minlength=len(values)) / case.sum()
    controls = np.bincount(position[~case], minlength=len(values)) / (~case).sum()
    controls_below, cases_above = controls.cumsum() - controls / 2, 1 - cases.cumsum() + cases / 2
    return np.where(case, controls_below[position], cases_above[position])


def auroc(y: Array, scores: Array) -> float:
    """The AUROC, or NaN if `y` has one class.

    With a column per class of three or more, it is the mean of each present class against the rest.
    """
    y, scores = np.asarray(y), np.asarray(scores)
    present = np.unique(y)
    if len(present) < 2:
        return np.nan
    if scores.ndim == 2 and scores.shape[1] > 2:
        return float(np.mean([auroc(y == label, scores[:, label]) for label in present]))
    return float(placements(y, scores if scores.ndim == 1 else scores[:, -1])[y == 1].mean())
