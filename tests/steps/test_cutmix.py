import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from phenocast._util.arrays import dense
from phenocast._util.errors import InputError
from phenocast.steps import CutMix


@given(st.integers(0, 1000), st.booleans())
def test_classes_balance_and_children_keep_their_sources_total_and_covariates(seed, as_sparse):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.poisson(0.4, (20, 5)), rng.normal(size=20)])
    y = np.repeat([0, 1, 2], [12, 7, 1])
    mixed, labels, source = CutMix(5, seed).resample(sparse.csr_array(X) if as_sparse else X, y)
    mixed = dense(mixed)
    assert np.bincount(labels).tolist() == [12, 12, 12]
    np.testing.assert_array_equal(mixed[:20], X)
    np.testing.assert_array_equal(mixed[:, 5], X[source, 5])
    np.testing.assert_allclose(mixed[:, :5].sum(axis=1), X[source, :5].sum(axis=1))


def test_a_child_takes_a_uniform_share_of_taxa_from_each_parent_whatever_their_depths():
    first, second = np.tile([1.0, 0.0], 200), np.tile([0.0, 1000.0], 200)
    X = np.vstack([first, second, np.ones((1000, 400))])
    children = CutMix(random_state=0).resample(X, np.repeat([0, 1], [2, 1000])).X[1002:]
    for child in children[:50]:
        assert np.ptp(child[child > 0]) < 1e-9
    from_first = (children[:, ::2] > 0).mean(axis=1)
    crossed = from_first[(from_first > 0) & (from_first < 1)]
    np.testing.assert_allclose(np.quantile(crossed, [0.25, 0.5, 0.75]), [0.25, 0.5, 0.75], atol=0.06)


def test_strata_are_balanced_apart_and_never_mixed():
    strata = np.repeat(["gut", "mouth", "skin"], [10, 10, 4])
    y = np.repeat([0, 1, 0, 1, 1], [8, 2, 3, 7, 4])
    X = np.random.default_rng(0).random((24, 9)) * np.repeat(strata[:, None] == np.unique(strata), 3, axis=1)
    mixed, labels, source = CutMix(random_state=0).resample(X, y, strata)
    counts = [np.bincount(labels[strata[source] == site]).tolist() for site in np.unique(strata)]
    assert counts == [[8, 8], [7, 7], [0, 4]]
    np.testing.assert_array_equal(mixed > 0, X[source] > 0)


def test_log_values_are_refused():
    with pytest.raises(InputError, match="negative"):
        CutMix().resample(-np.ones((3, 2)), np.array([0, 0, 1]))
