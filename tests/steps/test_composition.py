import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import gmean
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from phenocast.steps import CLR, Closure, MedianImputer, OneHot, Presence, Root, Standardise, TaxonFilter


@given(st.integers(0, 1000))
def test_counts_and_percentages_close_to_the_very_same_numbers(seed):
    counts = np.random.default_rng(seed).poisson(2, (8, 12)) + np.eye(8, 12)
    percentages = sparse.csr_array(100 * counts / counts.sum(axis=1, keepdims=True))
    assert_array_equal(Closure().fit_transform(counts), Closure().fit_transform(percentages).toarray())


def test_closure_of_empty_rows_and_missing_cells():
    table = np.array([[0, 0, 0], [1, np.nan, 3]])
    assert_array_equal(Closure().fit_transform(table), [[0, 0, 0], [0.25, 0, 0.75]])
    assert_array_equal(Closure(keep_missing=True).fit_transform(table)[1], [0.25, np.nan, 0.75])


def test_scales():
    shares = np.array([[0.0, 0.36, 0.64], [0.25, 0.25, 0.5]])
    expected = np.log((shares + 0.01) / gmean(shares + 0.01, axis=1, keepdims=True))
    assert_allclose(CLR(0.01).fit_transform(shares), expected)
    assert_allclose(Root().fit_transform(shares)[0], [0, 0.6, 0.8])
    assert_array_equal(Presence().fit_transform(shares)[0], [0, 1, 1])


def test_filter_by_prevalence_abundance_and_count():
    shares = np.array([[0.5, 0.001, 0, 0.499, 0], [0.2, 0.001, 0.7, 0.099, 0], [0.9, 0.001, 0, 0.099, 0]])
    assert list(TaxonFilter().fit(shares).kept_) == [0, 1, 2, 3]
    assert list(TaxonFilter(0.5, 0.01).fit(shares).kept_) == [0, 3]
    assert list(TaxonFilter(max_features=2).fit(shares).kept_) == [0, 2]


def test_imputing_and_scaling_match_scikit_learn():
    X = np.random.default_rng(0).normal(size=(30, 4))
    X[::4, 1], X[:, 3] = np.nan, 5
    assert_allclose(MedianImputer().fit_transform(X), SimpleImputer(strategy="median").fit_transform(X))
    assert_allclose(Standardise().fit_transform(X), StandardScaler().fit_transform(X))


def test_missing_is_a_level_and_an_unseen_level_is_none():
    step = OneHot((0,)).fit(np.array([[0, 9], [0, 8], [1, 7], [np.nan, 6]]))
    assert_array_equal(step.transform([[np.nan, 1], [-1, 2]]), [[1, 0, 0, 1], [2, 0, 0, 0]])
