import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from phenocast import InputError
from phenocast.models import CoxEquation, LinearEquation, LogisticEquation

REFERENCE = json.loads((Path(__file__).parent / "equation_reference.json").read_text())
DATA = pd.DataFrame(REFERENCE["data"])
X = DATA[["age", "marker", "stage"]].to_numpy()
MODELS = {
    "logistic": (LogisticEquation, DATA["ill"].to_numpy()),
    "linear": (LinearEquation, DATA["amount"].to_numpy()),
    "cox": (CoxEquation, DATA[["event", "time"]].to_records(index=False)),
}


@pytest.mark.parametrize("name", MODELS)
def test_unshrunk_coefficients_and_intervals_are_those_of_r(name):
    cls, y = MODELS[name]
    model, first = cls((2,), n_knots=4, shrinkage=False).fit(X, y), int(name == "cox")
    assert [list(knots) for knots in model.basis_.knots.values()] == list(REFERENCE["knots"].values())
    expected = np.array(REFERENCE[name]["intervals"])
    assert_allclose(model.estimates_.intervals()[first:], expected, rtol=0, atol=1e-6)
    assert_allclose(model.coef_, expected[1 - first :, 0], rtol=0, atol=1e-6)

    clustered = model.fit(X, y, groups=DATA["subject"]).estimates_
    assert_allclose(clustered.errors[first:], REFERENCE[name]["by_subject"], rtol=0, atol=1e-6)


@given(st.integers(0, 999), st.sampled_from([1e-6, 1, 1e7]), st.sampled_from([0, 1, 9]), st.booleans())
def test_no_knot_or_filler_is_one_persons_value(seed, unit, digits, floored):
    rng = np.random.default_rng(seed)
    x = unit * np.round(np.maximum(rng.normal(30, 20, 150), 30 if floored else -np.inf), digits)
    basis = LinearEquation(n_knots=5).fit(x[:, None], rng.normal(size=150)).basis_
    knots = basis.knots[0]
    assert len(knots) >= 3 and x.min() < knots[0] and knots[-1] < x.max()
    assert not np.isclose(x[:, None], knots, rtol=1e-9, atol=0).any()
    assert np.count_nonzero(x == basis.usual[0]) not in (1, 2, 3, 4)


@pytest.mark.parametrize(("n_rows", "n_knots"), [(100, 0), (240, 3), (600, 4), (2400, 5)])
def test_splines_grow_with_the_sample(n_rows, n_knots):
    rng = np.random.default_rng(0)
    basis = LogisticEquation().fit(rng.normal(size=(n_rows, 5)), np.arange(n_rows) % 2).basis_
    assert len(basis.knots.get(0, ())) == n_knots


def test_shrinkage_keeps_a_real_bend_and_predicts_better_among_noise():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2400, 12))
    truth = expit(X[:, 0] ** 2 - 1 + X[:, 1])
    y = rng.random(2400) < truth
    shrunk, free = (LogisticEquation(n_knots=4, shrinkage=s).fit(X[:400], y[:400]) for s in (True, False))
    errors = [np.mean((model.predict_proba(X[400:])[:, 1] - truth[400:]) ** 2) for model in (shrunk, free)]
    assert errors[0] < 0.8 * errors[1]
    left, middle, right = shrunk.predict_proba(np.outer([-1.5, 0, 1.5], np.eye(12)[0]))[:, 1]
    assert min(left, right) > middle + 0.15


def test_copying_each_subjects_row_adds_no_confidence():
    y, rows = MODELS["logistic"][1], np.repeat(np.arange(len(X)), 4)
    once = LogisticEquation((2,), n_knots=0).fit(X, y)
    copied = LogisticEquation((2,), n_knots=0).fit(X[rows], y[rows], groups=rows)
    assert_allclose(copied.coef_, once.coef_, rtol=0.02)
    assert_allclose(copied.estimates_.errors, once.estimates_.errors, rtol=0.3)


def test_gaps_copies_constants_and_separation_are_survived():
    y = MODELS["logistic"][1]
    gappy = np.where(np.arange(len(X)) % 6, X[:, 0], np.nan)
    awkward = np.column_stack([gappy, 2 * gappy, np.ones(len(X)), np.full(len(X), np.nan), y])
    model = LogisticEquation().fit(awkward, y)
    assert model.score(awkward, y) == 1 and np.abs(model.coef_).max() < 50
    copies = [
        i + 1 for i, term in enumerate(model.basis_.terms) if term.column in (1, 2) and term.kind != "spline"
    ]
    assert not model.estimates_.errors[copies].any()


@pytest.mark.parametrize("name", ["logistic", "cox"])
def test_a_term_that_separates_gets_no_narrow_interval_from_repeated_subjects(name):
    cls, y = MODELS[name]
    flag = np.isin(
        np.arange(len(X)), np.flatnonzero(DATA["ill" if name == "logistic" else "event"] == 0)[:12]
    )
    estimates = cls(n_knots=0).fit(np.c_[X, flag], y, groups=DATA["subject"]).estimates_
    assert estimates.errors[-1] > abs(estimates.values[-1]) > 5
    assert estimates.errors[1:-1].max() < 1


def test_more_terms_than_events_need_shrinkage():
    X, y = np.random.default_rng(0).normal(size=(40, 30)), np.arange(40) % 2
    assert LogisticEquation().fit(X, y).estimates_ is None
    with pytest.raises(InputError, match="Use shrinkage"):
        LogisticEquation(shrinkage=False).fit(X, y)
