import json
import tracemalloc
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from phenocast.forms.sphere import exp_map, log_map, to_sphere
from phenocast.steps.sphere import PrincipalGeodesics, frechet_mean

GEOMSTATS = json.loads((Path(__file__).parents[1] / "reference" / "geomstats.json").read_text())


def test_geometry_matches_geomstats():
    counts = np.array(GEOMSTATS["counts"])
    fitted = PrincipalGeodesics().fit(counts)
    logs = log_map(to_sphere(counts), fitted.mean_)
    signs = np.sign((fitted.components_ * GEOMSTATS["components"]).sum(axis=1))
    assert_allclose(fitted.mean_, GEOMSTATS["mean"], atol=1e-6)
    assert_allclose(logs, GEOMSTATS["logs"], atol=1e-6)
    assert_allclose(exp_map(logs / 2, fitted.mean_), GEOMSTATS["halfway"], atol=1e-6)
    assert_allclose(fitted.components_ * signs[:, None], GEOMSTATS["components"], atol=1e-5)
    assert_allclose(fitted.transform(counts) * signs, GEOMSTATS["coordinates"], atol=1e-5)
    assert_allclose(fitted.explained_variance_ratio_, GEOMSTATS["variance_ratio"], atol=1e-6)


@given(st.integers(0, 1000), st.integers(1, 15), st.integers(2, 20))
def test_log_and_exp_are_inverse_and_the_mean_is_central(seed, n_samples, n_features):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(1, (n_samples, n_features))
    counts[:, 0] += 1
    points = to_sphere(counts)
    mean = frechet_mean(points)
    logs = log_map(points, mean)
    assert_allclose(exp_map(logs, mean), points.toarray(), atol=1e-6)
    assert_allclose(logs @ mean, 0, atol=1e-6)
    assert_allclose(logs.mean(axis=0), 0, atol=1e-6)
    assert np.isfinite(PrincipalGeodesics().fit_transform(counts)).all()


def test_a_feature_or_sample_that_is_empty_in_training_does_no_harm():
    counts = np.random.default_rng(0).poisson(3, (20, 6))
    training = counts.copy()
    training[:, 0] = training[0] = 0
    assert np.isfinite(PrincipalGeodesics().fit(training).transform(np.vstack([counts, training]))).all()


def test_wide_tables_need_little_memory():
    table = sparse.random_array((91, 36_349), density=0.02, format="csr", rng=0)
    tracemalloc.start()
    PrincipalGeodesics().fit_transform(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 91 * 36_349 * 8
