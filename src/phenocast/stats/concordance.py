"""Harrell's and Uno's C in n log n, with R's rules for ties."""

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.jit import kernel
from phenocast.data.outcome import EVENT
from phenocast.stats.influence import Estimate, ratio


def concordance(y: Array, risk: Array, weights: Array | None = None) -> Estimate:
    """Of the pairs in which one is known to have the event first, the share where it has the higher risk.

    Equal risks count half. Two events at one time are no pair, but an event comes before a censoring at
    its time. A competing event censors. A pair counts by the weight of the row whose event came first.
    """
    is_event = y["event"] == EVENT
    order = np.lexsort((~is_event, y["time"]))
    time, is_event = y["time"][order], is_event[order]
    changes = (np.diff(time) != 0) | (is_event[1:] != is_event[:-1])
    bounds = np.r_[0, np.flatnonzero(changes) + 1, len(y)]
    rank = np.unique(risk, return_inverse=True)[1][order]
    leading = is_event * (1.0 if weights is None else weights[order])
    agreeing, pairs = np.empty((2, len(y)))
    agreeing[order], pairs[order] = _pairs(rank, leading, bounds)
    share = ratio(agreeing, pairs)
    return Estimate(share.value, 2 * share.influence)  # every pair was counted from both sides


@kernel
def _pairs(rank: Array, leading: Array, bounds: Array) -> tuple[Array, Array]:
    """Each row's concordant pairs and all its pairs. Rows are in order of time, and tied within `bounds`."""
    agreeing, pairs = np.zeros(len(rank)), np.zeros(len(rank))
    tree, tied, total = np.zeros(rank.max() + 2), np.zeros(rank.max() + 1), 0.0
    for tie in range(len(bounds) - 1):  # against earlier events
        for row in range(bounds[tie], bounds[tie + 1]):
            agreeing[row] = total - _below(tree, rank[row]) - tied[rank[row]] / 2
            pairs[row] = total
        for row in range(bounds[tie], bounds[tie + 1]):
            if leading[row]:
                _add(tree, tied, rank[row], leading[row])
                total += leading[row]
    tree[:], tied[:] = 0.0, 0.0
    for tie in range(len(bounds) - 2, -1, -1):  # against everyone who lasted longer
        for row in range(bounds[tie], bounds[tie + 1]):
            if leading[row]:
                agreeing[row] += leading[row] * (_below(tree, rank[row]) + tied[rank[row]] / 2)
                pairs[row] += leading[row] * (len(rank) - bounds[tie + 1])
        for row in range(bounds[tie], bounds[tie + 1]):
            _add(tree, tied, rank[row], 1.0)
    return agreeing, pairs


@kernel
def _add(tree: Array, tied: Array, rank: int, weight: float) -> None:
    """Into a Fenwick tree."""
    tied[rank] += weight
    node = rank + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node


@kernel
def _below(tree: Array, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total
