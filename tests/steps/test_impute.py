import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.linear_model import BayesianRidge, Ridge

from phenocast.steps.impute import ChainedImputer, _from_neighbours


def correlated(n_rows, n_columns, share=0.1, seed=0):
    """A table of three factors plus noise, and a copy with gaps."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_columns)) + 5
    truth += 0.5 * rng.normal(size=truth.shape)
    return truth, np.where(rng.random(truth.shape) < share, np.nan, truth)


def error(filled, truth, X):
    return np.sqrt(np.mean((filled - truth)[np.isnan(X)] ** 2))


def test_the_start_is_scikit_learns_neighbour_imputation():
    _, X = correlated(60, 12)
    np.testing.assert_allclose(_from_neighbours(X, 4), KNNImputer(n_neighbors=4).fit_transform(X))


@pytest.mark.parametrize("shape", [(25, 60), (200, 6), (30, 29)])
def test_each_equation_is_a_ridge_on_the_rows_where_its_column_is_observed(shape):
    _, X = correlated(*shape)
    imputer = ChainedImputer(n_neighbors=0, max_iter=1).fit(X)
    form = imputer.export()
    Z = np.nan_to_num((X - form.center) / form.scale)
    for j in range(6):
        others, seen = np.delete(Z, j, axis=1), ~np.isnan(X[:, j])
        ridge = Ridge(imputer.penalties_[j]).fit(others[seen], Z[seen, j])
        np.testing.assert_allclose(np.delete(form.basis @ form.loadings[j], j), ridge.coef_, atol=1e-6)
        assert form.intercept[j] == pytest.approx(ridge.intercept_, abs=1e-6)


def test_penalties_are_those_of_bayesian_ridge():
    truth, _ = correlated(200, 8)
    Z = (truth - truth.mean(axis=0)) / truth.std(axis=0)
    fits = [BayesianRidge().fit(np.delete(Z, j, axis=1), Z[:, j]) for j in range(8)]
    expected = [fit.lambda_ / fit.alpha_ for fit in fits]
    np.testing.assert_allclose(ChainedImputer().fit(truth).penalties_, expected, rtol=0.2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("shape", [(30, 50), (400, 10)])
def test_new_rows_are_filled_as_well_as_by_iterative_imputer(shape):
    truth, X = correlated(shape[0] + 200, shape[1])
    train, new = X[: shape[0]], X[shape[0] :]
    ours, theirs = (
        error(imputer.fit(train).transform(new), truth[shape[0] :], new)
        for imputer in (ChainedImputer(), IterativeImputer(max_iter=3))
    )
    assert ours < 1.02 * theirs


@pytest.mark.parametrize(("share", "most_error"), [(0.6, 1.25), (0.8, 1.35)])
def test_rows_that_are_mostly_gaps_come_near_the_best_possible_error(share, most_error):
    truth, X = correlated(1500, 15, share)
    center, covariance = truth.mean(axis=0), np.cov(truth.T)
    best = X.copy()
    for row, gap in zip(best, np.isnan(X), strict=True):
        weights = np.linalg.solve(covariance[np.ix_(~gap, ~gap)], (row - center)[~gap])
        row[gap] = center[gap] + covariance[np.ix_(gap, ~gap)] @ weights
    assert error(ChainedImputer().fit_transform(X), truth, X) < most_error * error(best, truth, X)


def test_a_rarely_measured_column_is_learned_from_a_start_at_its_mean():
    truth, X = correlated(1000, 10, share=0)
    X[60:, 0] = np.nan
    assert error(ChainedImputer(n_neighbors=0).fit_transform(X), truth, X) < 0.7  # its noise alone is 0.5


def test_gaps_are_filled_in_columns_that_had_none_in_training():
    truth, X = correlated(300, 10)
    assert error(ChainedImputer().fit(truth[:200]).transform(X[200:]), truth[200:], X[200:]) < 0.75


def test_a_tall_table_is_fitted_on_a_share_of_its_rows():
    truth, X = correlated(3000, 8)
    whole, part = (error(ChainedImputer(max_rows=n).fit_transform(X), truth, X) for n in (3000, 600))
    assert part != whole
    assert part < 1.03 * whole


@given(st.integers(1, 12), st.integers(1, 12), st.floats(0, 1), st.booleans(), st.integers(0, 99))
def test_any_counts_come_out_whole_and_non_negative(n_rows, n_columns, share, standardise, seed):
    rng = np.random.default_rng(seed)
    X = rng.poisson(rng.lognormal(-1, 2, n_columns), (n_rows, n_columns)).astype(float)
    X[:, -1] = X[:, 0]
    X[rng.random(X.shape) < share] = np.nan
    before, observed = X.copy(), ~np.isnan(X)
    imputer = ChainedImputer(standardise=standardise).fit(sparse.csr_array(X))
    filled = imputer.transform(X)
    np.testing.assert_array_equal(X, before)
    np.testing.assert_array_equal(filled[observed], X[observed])
    assert (filled >= 0).all()
    np.testing.assert_array_equal(imputer.transform(X[-1:]), filled[-1:])
