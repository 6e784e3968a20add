import numpy as np
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from phenocast.forms.dense import Dense
from phenocast.models import NetworkClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "identity"])
def test_dense_layers_compute_what_scikit_learns_do(activation):
    X, y = make_moons(40, random_state=0)
    theirs = MLPClassifier((5, 3), activation, max_iter=2, random_state=0).fit(X, y)
    scores = Dense(tuple(theirs.coefs_), tuple(theirs.intercepts_), activation).apply(X)
    np.testing.assert_allclose(1 / (1 + np.exp(-scores)), theirs.predict_proba(X)[:, 1:])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_without_hidden_layers_it_is_weighted_logistic_regression(n_classes):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(200, 3)), rng.uniform(0.2, 3, 200)
    X, weight = (X - X.mean(axis=0)) / X.std(axis=0), weight / weight.mean()
    y = (X + rng.gumbel(size=X.shape))[:, :n_classes].argmax(axis=1)
    ours = NetworkClassifier((), alpha=5, learning_rate=0.05, batch_size=200, max_epochs=500, patience=100)
    ours.set_params(random_state=0).fit(X, y, sample_weight=weight)
    theirs = LogisticRegression(C=1 / 5).fit(X, y, sample_weight=weight)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_hidden_layers_learn_a_curved_boundary(activation):
    X, y = make_moons(600, noise=0.15, random_state=0)
    network = NetworkClassifier((32, 16), activation, alpha=0.01, max_epochs=150, random_state=0)
    assert network.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.96


def test_early_stopping_is_not_fooled_by_repeated_subjects():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    X, y = rng.normal(size=(60, 20))[groups], rng.integers(2, size=60)[groups]
    network = NetworkClassifier(early_stopping=True, random_state=0)
    assert network.fit(X, y, groups).n_epochs_ < 25 < network.fit(X, y).n_epochs_


def test_a_seed_repeats_the_fit_and_gaps_are_filled():
    X, y = load_iris(return_X_y=True)
    X[::9, 0] = np.nan
    first, second = (NetworkClassifier(random_state=3).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert first.score(X, y) > 0.93
