import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from phenocast.forms.neighbours import nearest
from phenocast.models import NeighboursClassifier


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_scikit_learns(weights, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 5)), rng.integers(n_classes, size=100)
    ours, theirs = (
        model(7, weights=weights).fit(X[:100], y).predict_proba(X[90:])
        for model in (NeighboursClassifier, KNeighborsClassifier)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_ties_go_to_the_earlier_point_and_k_stops_at_the_points():
    positions, distances = nearest(np.zeros((1, 1)), np.array([[2.0], [-1.0], [1.0]]), 5)
    assert positions.tolist() == [[1, 2, 0]]
    assert distances.tolist() == [[1, 1, 2]]
