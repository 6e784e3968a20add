"""AUROC, average precision and the Kolmogorov-Smirnov distance, under many subject weightings at once.

Rows are sorted once. Each weighting then costs one pass, with the weightings in the innermost loop
so that the compiler vectorises it.
"""

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel


class Ranking:
    """Two-class predictions, ranked within each part (a fold, or a repeat) that has both classes."""

    def __init__(self, y: Array, scores: Array, subject: Array, part: Array) -> None:
        part = np.unique(part, return_inverse=True)[1]
        cases, controls = np.bincount(part, y), np.bincount(part, 1 - y)
        usable = (cases > 0) & (controls > 0)
        order = np.lexsort((-scores, part))
        order = order[usable[part[order]]]
        self._cases, self._controls = cases[usable, None], controls[usable, None]
        self._y, self._subject = y[order].astype(np.intp), subject[order].astype(np.intp)
        self._bounds = np.r_[0, (cases + controls)[usable].cumsum()].astype(np.intp)
        self._ends_tie = np.r_[np.diff(scores[order]) != 0, True]
        self._ends_tie[self._bounds[1:] - 1] = True

    def measure(self, weights: Array) -> dict[str, Array]:
        """The mean over parts for each column of subjects x weightings `weights`.

        A part counts for as much as a weighting has changed its size. Small folds then still show
        their sampling error, even with one case each, and an emptied fold drops out.
        """
        cases, controls, pairs, precision, gap = _walk(
            self._y, self._subject, self._ends_tie, self._bounds, weights
        )
        per_pair = 1 / (self._cases * self._controls)
        with np.errstate(invalid="ignore"):
            all_pairs = (cases * controls * per_pair).sum(axis=0)
            return {
                "auroc": (pairs * per_pair).sum(axis=0) / all_pairs,
                "auprc": (precision / self._cases).sum(axis=0) / (cases / self._cases).sum(axis=0),
                "ks": (gap * per_pair).sum(axis=0) / all_pairs,
            }


@kernel(fastmath=True)
def _walk(y: Array, subject: Array, ends_tie: Array, bounds: Array, weights: Array) -> Array:
    """Per part and weighting: cases, controls, concordant pairs, summed precision and the widest gap."""
    width = weights.shape[1]
    sums = np.zeros((5, len(bounds) - 1, width))
    for part in range(len(bounds) - 1):
        for row in range(bounds[part], bounds[part + 1]):
            total, weight = sums[1 - y[row], part], weights[subject[row]]
            for b in range(width):
                total[b] += weight[b]
        cases, controls = sums[0, part], sums[1, part]
        pairs, precision, gap = sums[2, part], sums[3, part], sums[4, part]
        tied = np.zeros((2, width))
        hits, alarms, new_alarms, new_hits = np.zeros(width), np.zeros(width), tied[0], tied[1]
        for row in range(bounds[part], bounds[part + 1]):
            total, weight = tied[y[row]], weights[subject[row]]
            for b in range(width):
                total[b] += weight[b]
            if not ends_tie[row]:
                continue
            for b in range(width):
                pairs[b] += new_alarms[b] * (hits[b] + new_hits[b] / 2)
                hits[b] += new_hits[b]
                alarms[b] += new_alarms[b]
            for b in range(width):
                precision[b] += new_hits[b] * hits[b] / max(hits[b] + alarms[b], 1.0)
            for b in range(width):
                gap[b] = max(gap[b], abs(hits[b] * controls[b] - alarms[b] * cases[b]))
            for b in range(width):
                new_hits[b] = new_alarms[b] = 0.0
    return sums
