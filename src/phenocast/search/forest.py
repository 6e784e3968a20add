"""Scoring many forests on one fold for the price of a few."""

from dataclasses import replace
from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np
from sklearn.base import clone

from phenocast._util.arrays import Array, Matrix, per_class
from phenocast._util.jit import kernel
from phenocast.forms.trees import LEAF, Flat, Trees, dense_blocks
from phenocast.models.forest import ForestClassifier
from phenocast.models.forest_bins import Binned
from phenocast.search.candidates import Predictor

_KEPT_FORESTS = 8


def forest_evaluator(
    model: ForestClassifier,
    X_train: Matrix,
    y_train: Array,
    X_test: Matrix,
    y_test: Array,
    groups: Array | None = None,
    sample_weight: Array | None = None,
) -> Predictor:
    """A `Search` evaluator that bins the fold once and cuts small forests out of large ones.

    `n_estimators`, `max_depth` and `min_samples_split` only say when to stop growing, so one unlimited forest
    holds a fair draw of the forest for every value of them. Any other setting grows a forest of its own.
    Give `model` the most trees that the search may ask for.
    """
    binned = Binned.of(X_train)
    defaults = model.get_params()

    @lru_cache(_KEPT_FORESTS)
    def grown(n_trees: int, **others: Any) -> tuple[Trees, Array]:
        forest = clone(model).set_params(
            **others, n_estimators=n_trees, max_depth=None, min_samples_split=2, oob_score=False
        )
        forest.fit(binned, y_train, groups, sample_weight)
        return forest.form_, _rows_per_node(forest.form_, X_train, forest.in_bag_)

    def predict(params: dict[str, Any]) -> Array:
        others = dict(params)
        n_trees, depth, least_split = (
            others.pop(name, defaults[name]) for name in ("n_estimators", "max_depth", "min_samples_split")
        )
        trees, n_rows = grown(max(n_trees, model.n_estimators), **others)
        if isinstance(least_split, float):
            least_split = ceil(least_split * len(y_train))
        cut = replace(trees, feature=np.where(n_rows < least_split, LEAF, trees.feature))
        return per_class(cut.staged_means(X_test, [n_trees], [depth])[0, 0])

    return predict


def _rows_per_node(trees: Trees, X: Matrix, in_bag: Array) -> Array:
    """How many distinct training rows reached each node. `cover` would count a row drawn twice as two."""
    counts = np.zeros(len(trees.feature), dtype=np.int32)
    for first, block in dense_blocks(X):
        _count_rows(block, first, in_bag, trees.starts, trees.flat, counts)
    return counts


@kernel
def _count_rows(block: Array, first: int, in_bag: Array, starts: Array, nodes: Flat, counts: Array) -> None:
    feature, threshold, left, missing_left, _, _, _ = nodes
    for tree in range(len(starts) - 1):
        for row in range(len(block)):
            if in_bag[tree, (first + row) >> 3] >> ((first + row) & 7) & 1:
                node = starts[tree]
                while feature[node] != LEAF:
                    counts[node] += 1
                    x = block[row, feature[node]]
                    goes_right = not missing_left[node] if np.isnan(x) else x > threshold[node]
                    node = starts[tree] + left[node] + goes_right
