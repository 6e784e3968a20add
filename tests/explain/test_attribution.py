from itertools import product
from math import factorial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from phenocast.explain import attribute
from phenocast.forms.columns import Indicators, Scale, Take
from phenocast.forms.compose import Beside, Sum, chain
from phenocast.forms.composition import Close
from phenocast.forms.dense import Dense
from phenocast.forms.linear import Linear, Link
from phenocast.forms.trees import LEAF, Nodes, Trees
from phenocast.models import ForestClassifier


def spread(attribution, n_inputs):
    values = np.zeros((len(attribution.values), n_inputs, attribution.values.shape[2]))
    values[:, attribution.columns] = attribution.values
    return values


def shapley_by_definition(worth, n_players):
    worths = {known: worth(np.array(known)) for known in product([False, True], repeat=n_players)}
    values = [0.0] * n_players
    for known, value in worths.items():
        for player in np.flatnonzero(known):
            without = (*known[:player], False, *known[player + 1 :])
            weight = factorial(sum(without)) * factorial(n_players - sum(known)) / factorial(n_players)
            values[player] = values[player] + weight * (value - worths[without])
    return np.array(values)


def expectation(trees, row, known):
    def below(root, node):
        if (feature := trees.feature[node]) == LEAF:
            return trees.value[node]
        left = root + trees.left[node]
        if known[feature]:
            goes_left = (
                trees.missing_left[node] if np.isnan(row[feature]) else row[feature] <= trees.threshold[node]
            )
            return below(root, left + (not goes_left))
        return np.average([below(root, left), below(root, left + 1)], 0, trees.cover[left : left + 2])

    return sum(below(root, root) for root in trees.starts[:-1]) / trees.divisor


def cohort(n_classes, n_rows=60, n_features=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    risk = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows)
    return X, risk.argsort().argsort() * n_classes // n_rows


def linear(n_inputs, n_outputs, seed=0):
    rng = np.random.default_rng(seed)
    return Linear(
        rng.normal(size=(n_inputs, n_outputs)), rng.normal(size=n_outputs), rng.normal(size=n_inputs)
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_tree_values_are_shapley_values(n_classes):
    X, y = cohort(n_classes)
    X[::4, 0] = np.nan
    trees = ForestClassifier(3, random_state=0).fit(X, y).export()
    values = spread(attribute(trees, X[:3], X), 5)
    for row, found in zip(X, values, strict=False):
        expected = shapley_by_definition(lambda known, row=row: expectation(trees, row, known), 5)
        assert_allclose(found, expected, atol=1e-12)


def test_tree_values_match_the_shap_package():
    reference = np.load(Path(__file__).with_name("shap_reference.npz"))
    fields = [np.split(reference[name], np.cumsum(reference["sizes"])[:-1]) for name in Nodes._fields[:-1]]
    trees = [Nodes(*tree, gain=np.zeros(len(tree[0]))) for tree in zip(*fields, strict=True)]
    found = attribute(Trees.from_nodes(trees, np.zeros(3), len(trees)), reference["X"], reference["X"])
    assert found.exact
    assert_allclose(spread(found, 30), reference["values"], atol=1e-10)
    assert_allclose(found.base[0], reference["base"])


def test_very_deep_trees_stay_exact():
    X = sparse.eye_array(300, format="csr")
    trees = ForestClassifier(2, bootstrap=False, random_state=0).fit(X, np.arange(300) % 2).export()
    found = attribute(trees, X[:100], None)
    assert_allclose(found.base + found.values.sum(axis=1), trees.apply(X[:100]), atol=1e-10)


def test_trees_without_splits_credit_nothing():
    X = np.ones((8, 2))
    found = attribute(ForestClassifier(3, bootstrap=False).fit(X, np.arange(8) < 2).export(), X, X)
    assert found.values.shape == (8, 0, 1)
    assert_allclose(found.base, 0.25)


def test_credit_returns_to_the_users_columns():
    X = np.array([[1.0, 2, 9], [3, 0, 9]])
    prepare = Beside((Take(np.array([0])), Indicators(np.array([1, 1]), np.array([0.0, 2.0]))))
    score = Linear(np.array([[4.0], [1], [10]]), np.zeros(1), np.array([0, 0.5, 0.25]))
    found = attribute(
        chain(prepare, Scale(np.array([2.0, 0, 0]), np.array([2.0, 1, 1])), score, Link()), X, X
    )
    assert found.columns.tolist() == [0, 1]
    assert_allclose(found.values[:, :, 0], [[-2, -0.5 + 7.5], [2, 0.5 - 2.5]])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_calibrated_blend_adds_up_to_its_score_before_calibration(n_classes):
    X, y = cohort(n_classes)
    width = 1 if n_classes == 2 else n_classes
    forest = ForestClassifier(10, random_state=0).fit(X[:, :3], y).export()
    members = (
        chain(Take(np.arange(3)), forest, Link("logit")),
        chain(linear(5, width), Link()),
        chain(linear(5, width, seed=1), Link(), Link("logit"), linear(width, width)),
    )
    blend = Sum(members, np.array([0.5, 0.3, 0.2]), np.full(width, 0.1))
    found = attribute(chain(blend, Link(), Link("logit"), linear(width, width), Link()), X, X)
    assert found.exact
    assert_allclose(found.base + found.values.sum(axis=1), blend.apply(X), atol=1e-8)


def test_a_wide_sparse_table_is_never_made_dense():
    X = sparse.random_array((10_000, 50_000), density=1e-4, format="csr", rng=0)
    weights = np.zeros((50_000, 1))
    weights[[7, 49_000]] = 1
    found = attribute(chain(Close(), Linear(weights, np.zeros(1), np.zeros(50_000))), X, X)
    assert found.values.shape == (10_000, 2, 1)


def test_sampled_values_approach_shapley_values():
    rng = np.random.default_rng(0)
    network = Dense((rng.normal(size=(5, 8)), rng.normal(size=(8, 1))), (np.zeros(8), np.zeros(1)))
    X, background = rng.normal(size=(4, 5)), rng.normal(size=(1, 5))
    found = attribute(chain(network, Link()), X, background, seed=0)
    assert not found.exact
    assert_allclose(found.base + found.values.sum(axis=1), network.apply(X))
    expected = np.array(
        [
            shapley_by_definition(lambda known, x=x: network.apply(np.where(known, x, background))[0], 5)
            for x in X
        ]
    )
    assert np.abs(found.values - expected).mean() < 0.08 * np.abs(expected).mean()


def test_sampling_finds_the_few_features_that_matter_among_thousands():
    rng = np.random.default_rng(0)
    weights = np.zeros((4000, 1))
    weights[[5, 1700, 3999], 0] = [3, -2, 1]
    X = rng.normal(size=(3, 4000))
    found = attribute(Dense((weights,), (np.zeros(1),)), X, np.zeros((1, 4000)), seed=0)
    assert_allclose(found.values, X[:, :, None] * weights, atol=1e-12)
