"""Whether two tables hold the same people, from how their taxa vary together.

In any one set of people, pairs of taxa correlate a little more or less than they do in general, by chance.
Those departures survive another profiler, other ids and even another assay, and they need no labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata

from phenocast._util.arrays import Array

SAME_PEOPLE = 2.3  # about one pair of unrelated public studies in a hundred is as alike
_LEAST_PREVALENCE = 0.1
_RIDGE = 0.5
_STEPS, _REACH = 3, 2.0  # a departure is kept in thirds of its usual size, up to twice that
_LIKENESS_OF_PLACE = 0.03  # the spread in correlation that a shared country or protocol explains
_UNSEEN = np.iinfo(np.int8).min


def partial_correlations(shares: Array) -> Array:
    """Of each pair of columns' ranks given all the others, in a common unit. NaN where one is rare."""
    is_seen = ((shares > 0).mean(axis=0) >= _LEAST_PREVALENCE) & (np.ptp(shares, axis=0) > 0)
    ranks = rankdata(shares, axis=0)
    scores = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9) * is_seen
    precision = np.linalg.inv(scores.T @ scores / len(scores) + _RIDGE * np.eye(len(is_seen)))
    scale = np.sqrt(np.diag(precision))
    pairs = np.triu_indices(len(is_seen), 1)
    found = np.where(np.outer(is_seen, is_seen), -precision / np.outer(scale, scale), np.nan)[pairs]
    return found / np.sqrt(np.nansum(found**2) / max(np.isfinite(found).sum(), 1) + 1e-12)


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The common clades that fingerprints are taken of, and their usual partial correlations."""

    places: Array
    usual: Array

    @classmethod
    def of(cls, places: Array, studies: Sequence[Array]) -> Self:
        found = np.array([partial_correlations(shares[:, places]) for shares in studies])
        usual = np.nansum(found, axis=0) / (np.isfinite(found).sum(axis=0) + 1)
        return cls(places, usual.astype(np.float16))

    def fingerprint(self, shares: Array) -> Array:
        """From people x clades."""
        found = partial_correlations(shares[:, self.places])
        is_seen = np.isfinite(found)
        usual = self.usual.astype(np.float64) * is_seen
        departures = found - usual * (np.nan_to_num(found) @ usual) / (usual @ usual + 1e-9)
        return np.where(is_seen, np.round(_STEPS * departures.clip(-_REACH, _REACH)), _UNSEEN).astype(np.int8)


def likeness(fingerprint: Array, others: Array) -> Array:
    """For each row of `others`: its correlation with `fingerprint`, in standard errors."""
    is_shared = (others != _UNSEEN) & (fingerprint != _UNSEEN)
    ours, theirs = (np.where(is_shared, one, 0).astype(np.float32) for one in (fingerprint, others))
    sizes = np.sqrt(np.square(ours).sum(axis=1) * np.square(theirs).sum(axis=1))
    correlations = (ours * theirs).sum(axis=1) / np.maximum(sizes, 1)
    return correlations / np.sqrt(1 / np.maximum(is_shared.sum(axis=1), 1) + _LIKENESS_OF_PLACE**2)
