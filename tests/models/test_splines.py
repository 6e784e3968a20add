import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from phenocast.forms.curves import Curve, Curves
from phenocast.models import splines
from phenocast.models.spline_terms import term
from phenocast.models.splines import SplineClassifier


def design(x, is_category):
    """A term's centred columns, written out densely."""
    part = term(x, is_category)
    basis = np.zeros((len(x), len(part.shares)))
    np.add.at(basis, (np.arange(len(x))[:, None], part.positions), part.weights)
    columns = basis if part.shapes is None else basis @ part.shapes
    return columns - columns.mean(axis=0), part


def table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.normal(size=n_rows), rng.integers(40, size=n_rows), rng.integers(3, size=n_rows)]
    )
    X[rng.random(n_rows) < 0.1, 0] = np.nan
    log_odds = np.where(np.isnan(X[:, 0]), 2, np.abs(X[:, 0]) * 1.5 - 1) + (X[:, 1] % 2 - 0.5)
    return X, (rng.random(n_rows) < expit(log_odds)) * 1, log_odds


def test_curves_interpolate_numbers_and_look_up_levels():
    knots, values = np.array([0.0, 2.0]), np.array([10.0, 20.0])
    form = Curves.of([Curve(0, knots, values, -1), Curve(0, knots, values, -2, unseen=7)])
    outputs = form.apply(np.array([[-5], [0], [1], [2], [1e300], [np.nan]]))
    np.testing.assert_array_equal(outputs.T, [[10, 10, 15, 20, 20, -1], [7, 10, 7, 20, 7, -2]])


@pytest.mark.parametrize(("column", "is_category"), [(0, False), (2, True)])
def test_a_term_s_columns_are_uncorrelated_with_the_stated_variances(column, is_category):
    columns, part = design(table(300)[0][:, column], is_category)
    np.testing.assert_allclose(columns.T @ columns / 300, np.diag(part.variances), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_fit_is_scikit_learn_s_ridge_on_the_same_basis(n_classes):
    X, y, _ = table(400)
    y = y + (X[:, 2] == 0) * y * (n_classes - 2)
    columns = np.hstack([design(x, column > 0)[0] for column, x in enumerate(X.T)])
    wanted = LogisticRegression(C=1 / 2, tol=1e-8, max_iter=1000).fit(columns, y).predict_proba(columns)
    ours = SplineClassifier((1, 2), strength=2).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(ours, wanted, atol=0.01)


@pytest.mark.parametrize("most_rows", [10_000, 3_000])
def test_a_bend_a_gap_and_many_levels_are_recovered(monkeypatch, most_rows):
    monkeypatch.setattr(splines, "_MOST_ROWS", most_rows)
    X, y, _ = table(6000)
    X_new, _, truth = table(500, seed=1)
    predicted = SplineClassifier((1, 2), strength=2).fit(X, y).predict_proba(X_new)[:, 1]
    assert np.abs(logit(predicted) - truth).mean() < 0.3


def test_wild_values_in_training_leave_the_rest_alone():
    X, y, _ = table(500)
    wild = X.copy()
    wild[:4, 0] = [1e12, 1e300, -1e9, 99_999]
    before, after = (SplineClassifier((1, 2), 2).fit(rows, y).predict_proba(X) for rows in (X, wild))
    assert np.abs(before - after).mean() < 0.02
