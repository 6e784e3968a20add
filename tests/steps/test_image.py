import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from phenocast.forms.sphere import log_map, to_sphere
from phenocast.steps.image import FeatureImage, smallest_rectangle, spread
from phenocast.steps.sphere import frechet_mean

COUNTS = np.random.default_rng(0).poisson(np.geomspace(30, 0.5, 40), (30, 40))


@given(st.integers(0, 1000), st.integers(1, 30))
def test_no_rotation_gives_a_smaller_rectangle(seed, n_points):
    points = np.random.default_rng(seed).normal(size=(n_points, 2)) @ [[3, 1], [0, 1]]
    turned = smallest_rectangle(points)
    rotations = [[[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]] for a in np.linspace(0, np.pi, 500)]
    assert_allclose(pdist(turned), pdist(points))
    assert np.ptp(turned, axis=0).prod() <= np.ptp(points @ rotations, axis=1).prod(axis=1).min() + 1e-9


@given(st.integers(1, 150), st.integers(2, 9))
def test_spreading_shares_pixels_only_when_it_must(n_points, size):
    counts = np.bincount(spread(np.random.default_rng(0).normal(size=(n_points, 2)) ** 3, size))
    assert len(counts) <= size**2
    assert counts.max() == -(-n_points // size**2)


@pytest.mark.parametrize("normalisation", ["independent", "shared"])
def test_pixels_are_the_mean_of_their_scaled_roots_plus_the_constant(normalisation):
    step = FeatureImage(6, normalisation=normalisation, constant=0.25).fit(COUNTS)
    roots = np.sqrt(COUNTS / COUNTS.sum(axis=1, keepdims=True))
    if normalisation == "independent":
        scaled = (roots - roots.min(axis=0)) / np.ptp(roots, axis=0)
    else:
        scaled = np.log1p(roots) / np.log1p(roots.max())
    expected = np.zeros((30, 36))
    for pixel in set(step.pixel_):
        expected[:, pixel] = scaled[:, step.pixel_ == pixel].mean(axis=1) + 0.25
    assert_allclose(step.images(COUNTS).reshape(30, 36), expected, atol=1e-6)


def test_only_the_constant_tells_a_true_zero_from_background():
    for constant, lit in ((0, 1), (1e-8, 40)):
        step = FeatureImage(8, collisions="spread", constant=constant).fit(COUNTS)
        assert np.count_nonzero(step.images(np.eye(40)[:1])) == lit


@pytest.mark.parametrize("layout", ["geodesic", "pca", "kernel-pca", "tsne"])
def test_features_that_vary_together_lie_together(layout):
    rng = np.random.default_rng(0)
    counts = rng.poisson(50 * np.repeat(rng.lognormal(size=(40, 3)), 8, axis=1))
    step = FeatureImage(16, layout, values="tangent", random_state=0).fit(counts)
    distances, same = pdist(step.positions_), pdist(np.arange(24)[:, None] // 8) == 0
    assert distances[same].mean() < distances[~same].mean() / 2
    assert step.images(counts).max() <= 1 + 1e-8


def test_the_sparse_pca_layout_is_scikit_learns_on_the_tangent_vectors():
    X = np.random.default_rng(0).poisson(np.geomspace(0.2, 20, 30), (25, 30)).astype(float)
    points = to_sphere(X)
    reference = PCA(2).fit_transform(log_map(points, frechet_mean(points)).T)
    assert_allclose(pdist(FeatureImage(8, "pca").fit(X).positions_), pdist(reference), atol=1e-6)
