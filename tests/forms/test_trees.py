from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

from phenocast.forms.trees import Nodes, Trees


@pytest.fixture(scope="module")
def grown():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1]
    X[rng.random(X.shape) < 0.1] = np.nan
    return RandomForestRegressor(5, random_state=0).fit(X[:300], y[:300]), X


def converted(forest, offset=0.0):
    trees = [
        Nodes(
            tree.children_left,
            tree.children_right,
            tree.feature,
            tree.threshold,
            tree.missing_go_to_left,
            tree.value[:, 0],
            tree.weighted_n_node_samples,
            tree.impurity,
        )
        for tree in (estimator.tree_ for estimator in forest.estimators_)
    ]
    return Trees.from_nodes(trees, offset, divisor=len(trees))


def test_another_librarys_trees_predict_as_they_do_there(grown):
    forest, X = grown
    for rows in (X, sparse.csr_array(X), np.asfortranarray(X)):
        assert_allclose(converted(forest, offset=2).apply(rows)[:, 0], forest.predict(X) + 2)


def test_staged_means_cut_trees_and_depths_in_the_order_asked(grown):
    forest, X = grown
    counts, depths = [5, 2], [6, None, 1]
    staged = converted(forest).staged_means(X[:40], counts, depths)[..., 0]
    paths = [
        [tree.tree_.value[np.flatnonzero(path), 0, 0] for path in tree.decision_path(X[:40]).toarray()]
        for tree in forest.estimators_
    ]
    for by_depth, count in zip(staged, counts, strict=True):
        for found, depth in zip(by_depth, depths, strict=True):
            reached = [[path[: depth and depth + 1][-1] for path in tree] for tree in paths[:count]]
            assert_allclose(found, np.mean(reached, axis=0))


def test_no_trees_leave_the_offset():
    assert_allclose(Trees.from_nodes([], np.array([1.0, 2])).apply(np.zeros((3, 1))), [[1, 2]] * 3)


def test_a_matrix_that_is_too_narrow_is_refused(grown):
    with pytest.raises(ValueError, match="column 3"):
        converted(grown[0]).apply(np.zeros((1, 3)))


@pytest.mark.parametrize(
    ("field", "wrong"), [("left", 0), ("left", 10**6), ("left", 3), ("feature", -2), ("starts", 1)]
)
def test_damaged_arrays_are_refused(grown, field, wrong):
    trees = converted(grown[0])
    damaged = getattr(trees, field).copy()
    damaged[0] = wrong
    with pytest.raises(ValueError, match="do not describe trees"):
        replace(trees, **{field: damaged})
