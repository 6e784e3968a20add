import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from phenocast.models.forest import ForestClassifier
from phenocast.search import Categorical, Integer, Search, forest_evaluator, sensitivity
from phenocast.search.scoring import log_loss
from phenocast.stats import splits

SETTINGS = [
    {"n_estimators": 40},
    {"n_estimators": 7, "max_depth": 2},
    {"n_estimators": 20, "min_samples_split": 17},
    {"n_estimators": 20, "min_samples_split": 0.3},
    {"n_estimators": 60, "max_depth": 5, "min_samples_split": 9, "min_samples_leaf": 3},
]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("settings", SETTINGS)
def test_a_cut_forest_is_the_forest_grown_with_those_settings(settings, layout):
    """With one feature no split depends on chance, so the two agree exactly."""
    rng = np.random.default_rng(0)
    X, y, groups = rng.normal(size=(150, 1)), rng.integers(3, size=120), np.arange(120) // 2
    X[::11] = np.nan
    X = layout(X)
    predict = forest_evaluator(ForestClassifier(40, random_state=1), X[:120], y, X[120:], y[:30], groups)
    grown = ForestClassifier(**settings, random_state=1).fit(X[:120], y, groups)
    np.testing.assert_allclose(predict(settings), grown.predict_proba(X[120:]))


def test_a_cut_forest_predicts_like_scikit_learns():
    X, y = make_classification(260, 8, random_state=0)
    settings = {"n_estimators": 300, "max_depth": 4, "min_samples_split": 20, "min_samples_leaf": 2}
    predict = forest_evaluator(ForestClassifier(400, random_state=0), X[:160], y[:160], X[160:], y[160:])
    expected = RandomForestClassifier(**settings, random_state=0).fit(X[:160], y[:160]).predict_proba(X[160:])
    assert np.abs(predict(settings) - expected).mean() < 0.02


def test_sensitivity_is_cross_validation_with_one_setting_changed():
    X, y = make_classification(90, 6, random_state=0)
    groups = np.arange(90) // 3
    space = {"max_depth": Integer(1, 4), "criterion": Categorical(["gini", "entropy"])}
    search = Search(ForestClassifier(20, random_state=0), space, "grid", 8, 3, random_state=0).fit(
        X, y, groups
    )
    table = sensitivity(search, X, y, groups=groups)
    assert table["value"].tolist() == [1, 2, 3, 4, "gini", "entropy"]
    stump = ForestClassifier(20, **search.best_params_ | {"max_depth": 1}, random_state=0)
    losses = [
        log_loss(y[test], stump.fit(X[train], y[train], groups[train]).predict_proba(X[test]))
        for train, test in splits.inner_folds(y, groups, 3, 0)
    ]
    assert table["loss"][0] == pytest.approx(np.mean(losses))
    assert table["error"][0] == pytest.approx(np.std(losses, ddof=1) / np.sqrt(3))
