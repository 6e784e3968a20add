import numpy as np
import pytest
from scipy.special import logit
from sklearn.datasets import load_iris, make_classification
from sklearn.svm import SVC, LinearSVC

from phenocast._util.errors import InputError
from phenocast.models import LinearSupportVectorClassifier, SupportVectorClassifier


def margins(model, X):
    return logit(model.predict_proba(X)[:, 1]) / 2


@pytest.fixture(scope="module")
def data():
    X, y = make_classification(300, 8, flip_y=0.1, weights=[0.7], random_state=0)
    return X[:200] - X[:200].mean(axis=0), y[:200], X[200:]


@pytest.mark.parametrize(("C", "gamma"), [(0.1, 1), (1, 1), (20, 0.3), (5, 4)])
def test_radial_margins_are_libsvms(data, C, gamma):
    X, y, new = data
    expected = SVC(C=C, gamma=gamma / (X.shape[1] * X.var())).fit(X, y).decision_function(new)
    np.testing.assert_allclose(margins(SupportVectorClassifier(C, gamma).fit(X, y), new), expected, atol=0.01)


@pytest.mark.parametrize("C", [0.01, 1])
def test_linear_margins_are_liblinears(data, C):
    X, y, new = data
    ours, theirs = LinearSupportVectorClassifier(C).fit(X, y), LinearSVC(C=C, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=2e-3)
    np.testing.assert_allclose(margins(ours, new), theirs.decision_function(new), atol=0.01)


@pytest.mark.parametrize("machine", [SupportVectorClassifier, LinearSupportVectorClassifier])
def test_three_classes_gaps_and_constant_tables(machine):
    X, y = load_iris(return_X_y=True)
    X[::10, 1] = np.nan
    assert machine().fit(X, y).score(X, y) > 0.93
    assert np.isfinite(machine().fit(np.ones((6, 2)), [0, 1] * 3).predict_proba(np.ones((1, 2)))).all()
    with pytest.raises(InputError, match="one class"):
        machine().fit(X[:50], y[:50])
