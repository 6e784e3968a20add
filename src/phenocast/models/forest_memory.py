"""What the tree-growing kernel reads and writes. It allocates nothing itself."""

from typing import NamedTuple

import numpy as np

from phenocast._util.arrays import Array
from phenocast.forms.trees import Flat
from phenocast.models.forest_bins import NO_BIN

FIELD_BITS = 21  # of each field in a packed histogram entry
GROUP = 3  # features whose histograms are filled together
# A tally has class weights for each bin, for the node, and for the left side of a split.
NODE_ROW, LEFT_ROW, TALLY_ROWS = NO_BIN + 1, NO_BIN + 2, NO_BIN + 3


class Rules(NamedTuple):
    max_features: int
    max_depth: int
    most_nodes: int
    min_split: int
    min_leaf: int
    min_leaf_share: float
    min_decrease: float
    entropy: bool
    random_cuts: bool
    n_draws: int  # units drawn for each tree; 0 for no bootstrap
    balance_bags: bool


class Rows(NamedTuple):
    label: Array
    weight: Array
    unit: Array  # what the bootstrap draws: the row's subject, or the row
    class_weight: Array


class Numbers(NamedTuple):
    """An outcome that is not classes. A node's values are its means of `value` and of any `exposure`.

    For times to event the rows are in order of time, `value` is 1 for an event, and `exposure` is the
    cohort's cumulative hazard at that time. Otherwise `time` and `exposure` are empty.
    """

    value: Array
    exposure: Array
    time: Array


class Scratch(NamedTuple):
    """One thread's working space."""

    draws: Array  # per unit
    weight: Array  # per row, in this tree
    entry: Array  # per row, what it adds to a histogram
    targets: Array  # per row of the node, its number to split on and its weight
    class_weight: Array  # in this tree
    items: Array  # 2 x rows: the nodes' rows, at even and at odd depths
    words: Array  # the node's rows as bits: which words it has, and their bits
    bits: Array
    pool: Array  # features, shuffled as they are drawn
    group: Array  # the features being tried, and where their codes start
    origins: Array
    stack: Array
    histograms: Array
    occupied: Array

    @staticmethod
    def of(rows: Rows, n_features: int) -> Scratch:
        n_rows, n_histograms = len(rows.label), 2 * GROUP - 1
        return Scratch(
            draws=np.empty(int(rows.unit.max()) + 1, dtype=np.int32),
            weight=np.empty(n_rows),
            entry=np.empty(n_rows, dtype=np.int64),
            targets=np.empty((n_rows, 2)),
            class_weight=np.empty_like(rows.class_weight),
            items=np.empty((2, n_rows + 1), dtype=np.int64),
            words=np.empty(n_rows // 64 + 1, dtype=np.uint32),
            bits=np.empty(n_rows // 64 + 1, dtype=np.int64),
            pool=np.empty(n_features, dtype=np.uint32),
            group=np.zeros(GROUP, dtype=np.uint32),
            origins=np.zeros(GROUP, dtype=np.int64),
            stack=np.empty((n_rows + 2, 5), dtype=np.int64),
            histograms=np.zeros((n_histograms, NO_BIN + 1), dtype=np.int64),
            occupied=np.zeros((n_histograms, NO_BIN // 64), dtype=np.int64),
        )


def empty_nodes(n_nodes: int, n_outputs: int) -> Flat:
    return Flat(
        feature=np.empty(n_nodes, dtype=np.int32),
        threshold=np.empty(n_nodes),
        left=np.empty(n_nodes, dtype=np.int32),
        missing_left=np.empty(n_nodes, dtype=np.bool_),
        value=np.empty((n_nodes, n_outputs)),
        cover=np.empty(n_nodes, dtype=np.float32),
        gain=np.empty(n_nodes, dtype=np.float32),
    )


def nodes_between(nodes: Flat, start: int, stop: int | None) -> Flat:
    return Flat(*(field[start:stop] for field in nodes))


def resized(nodes: Flat, n_kept: int, n_nodes: int) -> Flat:
    new = empty_nodes(n_nodes, nodes.value.shape[1])
    for target, source in zip(new, nodes, strict=True):
        target[:n_kept] = source[:n_kept]
    return new
