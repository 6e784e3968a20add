import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score

from phenocast._util.errors import InputError
from phenocast.forms.trees import LEAF
from phenocast.models import Binned, ForestClassifier, forest_bins, forest_growth


def simulated(n_rows=200, n_features=8, n_classes=2, zeros=0.0, gaps=0.0):
    X, y = make_classification(n_rows, n_features, n_informative=4, n_classes=n_classes, random_state=0)
    rng = np.random.default_rng(0)
    X = X.astype(np.float32).astype(np.float64) * (rng.random(X.shape) >= zeros)
    return np.where(rng.random(X.shape) < gaps, np.nan, X), y


def assert_same_trees(one, other):
    for field in ("starts", "feature", "threshold", "left", "missing_left", "value", "cover"):
        assert_array_equal(getattr(one.form_, field), getattr(other.form_, field))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("zeros", "gaps"), [(0, 0), (0.6, 0), (0, 0.15), (0.6, 0.1)])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 2},
        {"min_samples_leaf": 30, "criterion": "entropy"},
        {"min_weight_fraction_leaf": 0.14, "class_weight": {0: 2.7, 1: 1}},
        {"min_samples_split": 0.4, "class_weight": "balanced"},
        {"min_impurity_decrease": 0.025},
    ],
)
def test_without_randomness_the_tree_is_scikit_learns(n_classes, zeros, gaps, settings):
    X, y = simulated(250, n_classes=n_classes, zeros=zeros, gaps=gaps)
    rng = np.random.default_rng(1)
    weights = rng.integers(1, 1000, 250) if zeros else rng.uniform(0.5, 2, 250)
    ours = ForestClassifier(1, bootstrap=False, max_features=None, **settings)
    ours.fit(sparse.csr_array(X), y, sample_weight=weights)
    theirs = RandomForestClassifier(1, bootstrap=False, max_features=None, random_state=0, **settings)
    theirs.fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


@pytest.mark.parametrize("peer", [RandomForestClassifier, ExtraTreesClassifier])
def test_random_trees_are_distributed_like_scikit_learns(peer):
    X, y = simulated(300, 30, zeros=0.7)
    ours = ForestClassifier(2000, extra_trees=peer is ExtraTreesClassifier, random_state=0).fit(
        X[100:], y[100:]
    )
    theirs = peer(300, random_state=0).fit(X[100:], y[100:])
    assert np.abs(ours.predict_proba(X[:100]) - theirs.predict_proba(X[:100])).mean() < 0.03
    their_size = np.mean([tree.tree_.node_count for tree in theirs.estimators_])
    assert len(ours.form_.feature) / 2000 == pytest.approx(their_size, rel=0.03)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.01)


@pytest.mark.parametrize("extra_trees", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_layout_and_threads_change_nothing(monkeypatch, extra_trees, n_classes):
    X, y = simulated(700, 50, n_classes, zeros=0.7, gaps=0.01)

    def grown(X, n_jobs=1):
        model = ForestClassifier(7, extra_trees=extra_trees, oob_score=True, n_jobs=n_jobs, random_state=0)
        return model.fit(X, y)

    plain = grown(X)
    monkeypatch.setattr(forest_growth, "_FIRST_NODES", 0)
    monkeypatch.setattr(forest_bins, "_CHUNK_CELLS", 64)
    for skips_zeros in (False, True):
        monkeypatch.setattr(forest_bins, "_skipping_pays", lambda *_, answer=skips_zeros: answer)
        for other in (grown(X, n_jobs=3), grown(sparse.csr_array(X), n_jobs=2)):
            assert_same_trees(plain, other)
            assert_array_equal(plain.held_out_, other.held_out_)
            assert_array_equal(plain.predict_proba(X), other.predict_proba(sparse.csr_array(X)))


@pytest.mark.parametrize("extra_trees", [False, True])
def test_real_thresholds_send_training_rows_where_their_bins_did(extra_trees):
    X, y = simulated(9000, gaps=0.05)
    model = ForestClassifier(1, bootstrap=False, min_samples_leaf=3, extra_trees=extra_trees, random_state=0)
    trees = model.fit(X, y).form_
    shares, is_leaf = model.predict_proba(X)[:, 1], trees.feature == LEAF
    assert trees.cover[is_leaf].min() == 3
    assert_allclose(
        np.sort(shares), np.sort(trees.value[is_leaf, 0].repeat(trees.cover[is_leaf].astype(int)))
    )


@given(
    X=arrays(
        float, (12, 3), elements=st.sampled_from([0, -0.0, 1, 1 + 2e-16, -1e300, 1e300, 5e-324, np.nan])
    ),
    n_classes=st.integers(2, 3),
    extra_trees=st.booleans(),
)
def test_a_full_tree_tells_all_distinct_rows_apart(X, n_classes, extra_trees):
    y = np.arange(12) % n_classes
    model = ForestClassifier(2, bootstrap=False, extra_trees=extra_trees, random_state=0).fit(X, y)
    same = ((X[:, None] == X) | (np.isnan(X[:, None]) & np.isnan(X))).all(axis=2)
    assert_allclose(model.predict_proba(X), same @ np.eye(n_classes)[y] / same.sum(axis=1, keepdims=True))


def test_out_of_bag_scores_never_come_from_the_rows_own_subject():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(100), 4)
    X, y = rng.normal(size=(100, 20))[subjects] + 0.1 * rng.normal(size=(400, 20)), subjects % 2
    model = ForestClassifier(60, oob_score=True, random_state=0)
    assert roc_auc_score(y, model.fit(X, y).held_out_[:, 0]) > 0.99
    assert roc_auc_score(y, model.fit(X, y, subjects.astype(str)).held_out_[:, 0]) < 0.62
    drawn = np.unpackbits(model.in_bag_, axis=1, bitorder="little").reshape(60, 100, 4)
    assert (drawn == drawn[:, :, :1]).all()


def test_out_of_bag_scores_are_the_mean_of_the_trees_that_left_the_row_out():
    X, y = simulated(600, n_classes=3)
    model = ForestClassifier(4, oob_score=True, random_state=0).fit(X, y)
    sums = model.form_.staged_means(X, [1, 2, 3, 4], [None])[:, 0] * np.arange(1, 5)[:, None, None]
    left_out = 1 - np.unpackbits(model.in_bag_, axis=1, bitorder="little")[:, :, None]
    with np.errstate(invalid="ignore"):
        expected = (np.diff(sums, axis=0, prepend=0) * left_out).sum(axis=0) / left_out.sum(axis=0)
    assert np.isnan(expected).any()
    assert_allclose(model.held_out_, expected, atol=1e-12)


def test_balanced_bags_start_from_even_shares():
    X, y = simulated()
    trees = ForestClassifier(5, class_weight="balanced_subsample").fit(X, y * (X[:, 0] > 0)).form_
    assert_allclose(trees.value[trees.starts[:-1]], 0.5)


def test_weights_too_large_to_pack_give_the_same_shares():
    X, y = simulated()
    model = ForestClassifier(3, max_depth=2, random_state=0)
    plain = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(X, y, sample_weight=np.full(200, 2.0**15)).predict_proba(X), plain)


def test_columns_of_a_binned_matrix_fit_like_those_columns():
    X, y = simulated(zeros=0.6)
    columns = np.array([6, 1, 4])
    model = ForestClassifier(20, oob_score=True, random_state=0)
    expected = model.fit(X[:, columns], y).held_out_
    assert_array_equal(model.fit(Binned.of(X).take(columns), y).held_out_, expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_estimators": 0},
        {"criterion": "twoing"},
        {"max_features": "half"},
        {"min_samples_leaf": 1.5},
        {"oob_score": True, "bootstrap": False},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        ForestClassifier(**settings).fit(*simulated())
