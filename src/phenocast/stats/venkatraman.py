"""Venkatraman's permutation tests of whether two ROC curves are the same, permuting whole subjects.

Tied scores share their ranks evenly, so neither the statistic nor the p-value depends on row order.
"""

import numpy as np

from phenocast._util.arrays import Array
from phenocast.stats.delong import Test


def venkatraman_paired(
    y: Array,
    first: Array,
    second: Array,
    groups: Array | None = None,
    n_permutations: int = 2000,
    seed: int = 0,
) -> Test:
    """For two scores of the same samples. Each permutation swaps the two within random subjects."""
    y, cuts = np.asarray(y), np.arange(1, len(y) + 1)
    ranks = np.array([_doubled_ranks(first), _doubled_ranks(second)])
    subject = _subjects(groups, y, *ranks)

    def distance(pair: Array) -> float:
        cases = [np.interp(cuts, np.bincount(r).cumsum(), np.bincount(r, y).cumsum()) for r in pair]
        return float(2 * np.abs(cases[0] - cases[1]).sum())

    rng, n_subjects = np.random.default_rng(seed), subject.max() + 1
    swaps = ((rng.random(n_subjects) < 0.5)[subject] for _ in range(n_permutations))
    return _test(distance(ranks), [distance(np.where(swap, ranks[::-1], ranks)) for swap in swaps])


def venkatraman_unpaired(
    y: Array,
    scores: Array,
    in_second: Array,
    groups: Array | None = None,
    n_permutations: int = 2000,
    seed: int = 0,
) -> Test:
    """For two sets of subjects, told apart by `in_second`, each with both classes.

    Each permutation deals the subjects out again, exchanging only those with the same classes.
    """
    y, scores, in_second = np.asarray(y), np.asarray(scores), np.asarray(in_second, dtype=bool)
    prevalence = y.mean()

    def masses(side: Array) -> tuple[Array, Array]:
        """Each row's weight as a case and as a control, which give its set the pooled prevalence."""
        labels = y[side]
        return prevalence * labels / labels.sum(), (1 - prevalence) * (1 - labels) / (1 - labels).sum()

    # Sets differ in size and prevalence, so ranks are exchangeable only as shares of the pooled mixture.
    common = np.empty(len(y))
    for side in (~in_second, in_second):
        position = np.unique(scores[side], return_inverse=True)[1]
        mass = np.bincount(position, np.add(*masses(side)))
        common[side] = (mass.cumsum() - mass / 2)[position].round(12)
    order = np.argsort(common)

    def staircase(side: Array) -> tuple[Array, Array, float]:
        """At each distinct score, the share passed and the share misclassified; and the first row's share."""
        rows = order[side[order]]
        ends = np.flatnonzero(np.diff(common[rows], append=np.inf))
        cases, controls = (np.append(0, mass.cumsum()[ends]) for mass in masses(rows))
        passed = cases + controls
        return passed, cases + 1 - prevalence - controls, passed[1] / (ends[0] + 1)

    def distance(second: Array) -> float:
        (x_1, wrong_1, start_1), (x_2, wrong_2, start_2) = staircase(~second), staircase(second)
        grid = np.maximum(np.sort(np.append(x_1, x_2), kind="stable"), max(start_1, start_2))
        return float(
            np.trapezoid(np.abs(np.interp(grid, x_1, wrong_1) - np.interp(grid, x_2, wrong_2)), grid)
        )

    subject = _subjects(groups, y, common, in_second)
    side = np.bincount(subject, in_second) > 0
    classes = (np.bincount(subject, y) > 0) + 2 * (np.bincount(subject, 1 - y) > 0)
    by_classes, rng = np.argsort(classes, kind="stable"), np.random.default_rng(seed)
    permuted = []
    for _ in range(n_permutations):
        dealt = np.empty_like(side)
        dealt[np.argsort(classes + rng.random(len(side)))] = side[by_classes]
        permuted.append(distance(dealt[subject]))
    return _test(distance(in_second), permuted)


def _doubled_ranks(scores: Array) -> Array:
    """Twice the mid-rank, which is a whole number."""
    _, position, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return (2 * counts.cumsum() - counts + 1)[position]


def _subjects(groups: Array | None, *values: Array) -> Array:
    """Subject codes that do not depend on row order: by name, or else by the rows' values."""
    return np.argsort(np.lexsort(values)) if groups is None else np.unique(groups, return_inverse=True)[1]


def _test(observed: float, permuted: list[float]) -> Test:
    as_large = np.count_nonzero(np.array(permuted) >= observed - 1e-9)
    return Test(observed, float((as_large + 1) / (len(permuted) + 1)))
