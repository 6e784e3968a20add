import lightgbm
import numpy as np
import pytest
import xgboost
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from phenocast._util.errors import InputError
from phenocast.models.boosted import BoostedClassifier
from phenocast.search import Real, Search
from phenocast.stats import splits

LIBRARIES = ["xgboost", "lightgbm", "scikit-learn"]


def table(n_classes=2, n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    X = (rng.normal(size=(n_rows, 4)) + np.outer(y, [1.5, 0.5, 0, 0])).round(1)
    X[rng.random(n_rows) < 0.1 + 0.1 * y, 1] = np.nan
    return X, y


def new_rows(n_classes):
    """Rows on the training grid, so many lie exactly on a cut, with gaps where training had none."""
    X, y = table(n_classes, seed=1)
    X[::7, 0] = np.nan
    return X, y


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_exported_trees_score_as_the_library_does(library, n_classes):
    X_new, y_new = new_rows(n_classes)
    model = BoostedClassifier(library, n_estimators=12, subsample=0.8, random_state=0)
    for stage in list(model.stages(*table(n_classes), X_new, y_new)):
        np.testing.assert_allclose(stage.export().apply(X_new), stage.scores, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("library", LIBRARIES)
def test_probabilities_match_the_library_s_own_estimator(library, n_classes):
    shared = {"learning_rate": 0.1, "max_depth": 3}
    reference = {
        "xgboost": xgboost.XGBClassifier(
            n_estimators=10, min_child_weight=5 * (n_classes - 1) / n_classes**2
        ),
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=10, min_child_samples=5, reg_lambda=1, verbose=-1),
        "scikit-learn": HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=5, l2_regularization=1),
    }[library].set_params(**shared)
    ours = BoostedClassifier(library, 10, early_stopping=False, **shared).fit(*table(n_classes))
    X_new, _ = new_rows(n_classes)
    wanted = reference.fit(*table(n_classes)).predict_proba(X_new)
    np.testing.assert_allclose(ours.predict_proba(X_new), wanted, atol=1e-5)


@pytest.mark.parametrize("library", LIBRARIES)
def test_early_stopping_is_not_fooled_by_repeated_subjects(library):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 5)
    X, y = rng.normal(size=(100, 5))[groups], groups % 2
    model = BoostedClassifier(library, 100, random_state=0)
    assert model.fit(X, y, groups).n_estimators_ < 25 < model.fit(X, y).n_estimators_


@pytest.mark.parametrize("library", LIBRARIES)
def test_awkward_tables_give_finite_probabilities(library):
    X, y = table()
    X[:, 2], X[0, 3] = np.nan, 1e300
    model = BoostedClassifier(library, 10, subsample=0.5, random_state=0)
    for rows, labels in [
        (X, y),
        (np.ones((20, 2)), y[:20]),
        (X[:2], y[:2]),
        (X[:7], np.eye(7, dtype=int)[0]),
    ]:
        assert np.isfinite(model.fit(rows, labels).predict_proba(rows)).all()


def test_sparse_zeros_are_zeros_and_weights_count():
    X, y = table()
    model = BoostedClassifier(n_estimators=10, early_stopping=False)
    plain = model.fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(model.fit(sparse.csr_array(X), y).predict_proba(X), plain)
    assert model.feature_importances_.argmax() == 0
    assert model.fit(X, y, sample_weight=1 + 9 * y).predict_proba(X)[:, 1].mean() > 0.7


def test_a_search_settles_the_rounds_and_its_loss_is_what_a_refit_gives():
    X, y = table()
    space = {"learning_rate": Real(0.1, 0.4)}
    search = Search(BoostedClassifier(random_state=0), space, n_trials=3, random_state=0).fit(X, y)
    assert search.settled().get_params()["n_estimators"] == search.best_params_["n_estimators"] < 100
    fixed = Search(search.settled(), space, n_trials=1, random_state=0).fit(X, y)
    refits = [
        log_loss(y[test], fixed.settled().fit(X[train], y[train]).predict_proba(X[test]))
        for train, test in splits.inner_folds(y, None, 5, 0)
    ]
    assert fixed.best_loss_ == pytest.approx(np.mean(refits), abs=1e-6)


def test_an_unknown_library_is_named():
    with pytest.raises(InputError, match=r"library='xgbost'.*'xgboost'"):
        BoostedClassifier("xgbost").fit(*table())
