"""The forest kernel on continuous outcomes and times to event."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from phenocast._util.errors import InputError
from phenocast.models import Binned, ForestRegressor, SurvivalForest
from tests.models.examples import continuous, survival

ONE_TREE = {"n_estimators": 1, "bootstrap": False, "max_features": None}
both = pytest.mark.parametrize(
    ("forest", "example"), [(ForestRegressor, continuous), (SurvivalForest, survival)]
)


@pytest.mark.parametrize(("zeros", "gaps"), [(0, 0), (0.7, 0), (0, 0.15)])
@pytest.mark.parametrize(
    "settings",
    [{"max_depth": 3, "min_samples_leaf": 8}, {"min_samples_leaf": 20}, {"min_impurity_decrease": 0.04}],
)
def test_a_tree_is_scikit_learns(settings, zeros, gaps):
    X, y, _ = continuous(200)
    rng = np.random.default_rng(1)
    X = np.where(rng.random(X.shape) < gaps, np.nan, X.astype(np.float32) * (rng.random(X.shape) >= zeros))
    weights = rng.uniform(0.2, 3, len(y))
    ours = ForestRegressor(**ONE_TREE, **settings).fit(X, y, sample_weight=weights)
    theirs = DecisionTreeRegressor(**settings).fit(X, y, weights)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-4)


@pytest.mark.parametrize("peer", [RandomForestRegressor, ExtraTreesRegressor])
def test_a_forest_is_as_accurate_as_scikit_learns(peer):
    (X, y, _), (new, _, truth) = continuous(600), continuous(2000, seed=1)
    shared = {"max_features": 3, "min_samples_leaf": 2, "random_state": 0}
    ours = ForestRegressor(60, extra_trees=peer is ExtraTreesRegressor, **shared).fit(X, y)
    assert ours.score(new, truth) == pytest.approx(peer(60, **shared).fit(X, y).score(new, truth), abs=0.015)


def test_one_wild_value_costs_the_other_rows_no_precision():
    X, y, _ = continuous()
    y[0] = -1e14
    assert_allclose(ForestRegressor(**ONE_TREE).fit(X[:250], y[:250]).predict(X[:250]), y[:250], rtol=1e-12)


def test_the_cut_is_found_in_a_node_too_large_for_its_integers():
    rng = np.random.default_rng(0)
    X = rng.integers(100, size=(1_200_000, 1)).astype(float)
    forest = ForestRegressor(**ONE_TREE, max_depth=1).fit(X, 0.2 * (X[:, 0] > 36) + rng.normal(size=len(X)))
    assert forest.form_.threshold[0] == 36.5


def log_rank_cut(x, y, least):
    """By brute force: the cut with the largest log-rank statistic, under its permutation variance."""
    is_event, time = y["event"] == 1, y["time"]

    def statistic(left):
        excess = sum(left[i] - left[time >= time[i]].mean() for i in np.flatnonzero(is_event))
        return excess**2 / left.var() if least <= left.sum() <= len(left) - least else -1

    return max((statistic(x <= cut), cut) for cut in np.unique(x))


def test_every_survival_split_maximises_the_log_rank_statistic_of_its_own_rows():
    X, y, _ = survival(150, 2, digits=1, competing=0.3)
    X = X.round(1)
    trees = SurvivalForest(**ONE_TREE, max_depth=3, min_samples_leaf=12).fit(X, y).form_
    waiting, n_checked = [(0, np.arange(len(y)))], 0
    for node, rows in waiting:
        if (feature := trees.feature[node]) >= 0:
            (_, cut), column = max((log_rank_cut(X[rows, j], y[rows], 12), j) for j in range(2))
            left = X[rows, feature] <= trees.threshold[node]
            assert_array_equal(left, X[rows, column] <= cut)
            waiting += [(trees.left[node], rows[left]), (trees.left[node] + 1, rows[~left])]
            n_checked += 1
    assert n_checked >= 5


def test_survival_scores_and_curves_follow_the_true_hazard():
    (X, y, _), (new, _, truth) = survival(2500, 3, competing=0.5), survival(300, 3, seed=7)
    forest = SurvivalForest(60, min_samples_leaf=15, max_features=2, random_state=0).fit(X, y)
    rate = np.exp(truth - 1)
    incidence = rate / (rate + 0.5) * (1 - np.exp(-0.5 * (rate + 0.5)))
    assert np.corrcoef(forest.predict(new), truth)[0, 1] > 0.9
    assert (
        np.abs([curve(0.5) for curve in forest.predict_cumulative_incidence(new)] - incidence).mean() < 0.06
    )


@both
def test_layout_threads_and_units_change_nothing(forest, example):
    X, y, _ = example()
    X[X < 0.6] = 0
    rescaled = y.copy()
    (rescaled["time"] if y.dtype.names else rescaled)[:] *= 1024
    expected = forest(8, random_state=0).fit(X, y).form_.threshold
    for table, outcome, jobs in [(sparse.csr_array(X), y, 1), (Binned.of(X), y, 3), (X, rescaled, 1)]:
        assert_array_equal(
            forest(8, n_jobs=jobs, random_state=0).fit(table, outcome).form_.threshold, expected
        )


@both
def test_out_of_bag_scores_never_saw_the_subject(forest, example):
    X, y, truth = example(150)
    groups = np.tile(np.arange(150), 3)
    model = forest(80, oob_score=True, random_state=0).fit(X[groups], y[groups], groups)
    drawn = np.unpackbits(model.in_bag_, axis=1, count=450, bitorder="little")
    assert_array_equal(drawn[:, :150], drawn[:, 300:])
    assert_allclose(model.held_out_, model.form_.out_of_bag_means(X[groups], model.in_bag_))
    assert np.corrcoef(model.held_out_[:150, 0], truth)[0, 1] > 0.6


def test_constant_outcomes_and_no_events():
    X, y, _ = survival(40)
    assert_allclose(ForestRegressor(3).fit(X, np.full(40, 0.1)).predict(X), 0.1)
    y["event"] = 0
    with pytest.raises(InputError, match="at least one event"):
        SurvivalForest().fit(X, y)
