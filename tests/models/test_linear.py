import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from phenocast.models import LogisticClassifier


def problem(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, (n_rows, n_columns))
    return X, (rng.uniform(size=n_rows) < expit(2 * X[:, 0] - 1.5 * X[:, 1])).astype(int)


@pytest.mark.parametrize("shape", [(200, 8), (40, 90)])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_coefficients_match_scikit_learn(penalty, shape):
    X, y = problem(*shape)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    ours = LogisticClassifier(penalty, 0.04).fit(X, y, sample_weight=weights)
    reference = LogisticRegression(
        C=1 / (0.04 * weights.sum()),
        l1_ratio=float(penalty == "l1"),
        solver="saga",
        tol=1e-7,
        max_iter=50_000,
    ).fit(X, y, sample_weight=weights)
    assert_allclose(ours.coef_, reference.coef_, atol=3e-3)
    assert_allclose(ours.predict_proba(X), reference.predict_proba(X), atol=3e-3)


def test_repeated_rows_do_not_weaken_the_chosen_penalty():
    X, y = problem(40, 60)
    X, y, subjects = np.repeat(X, 4, axis=0), np.repeat(y, 4), np.repeat(np.arange(40), 4)
    grouped = LogisticClassifier(random_state=0).fit(X, y, groups=subjects)
    assert grouped.strength_ > 10 * LogisticClassifier(random_state=0).fit(X, y).strength_


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_three_classes_and_constant_columns(penalty):
    X, _ = problem(150, 5)
    X[:, 4] = 7
    labels = np.array(["a", "b", "c"])[X[:, :3].argmax(axis=1)]
    model = LogisticClassifier(penalty, random_state=0).fit(X, labels)
    assert model.score(X, labels) > 0.9
    assert_allclose(model.held_out_.sum(axis=1), 1)
    assert_allclose(model.coef_[:, 4], 0, atol=1e-9)
