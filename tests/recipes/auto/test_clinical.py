from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from phenocast import explain
from phenocast.data.outcome import Classes
from phenocast.data.schema import Column, Schema
from phenocast.recipes.auto import clinical as auto_clinical
from phenocast.recipes.base import Plan

KINDS = {
    "lab": "number", "outlying": "number", "visit": "date", "code": "category", "rare": "category",
    "constant": "number", "empty": "number", "blank": "category",
}  # fmt: skip
SCHEMA = Schema(columns=tuple(Column(name, kind) for name, kind in KINDS.items()))


def messy(n_rows, seed):
    """Gaps that matter, wild outliers, a date, a code of 200 levels, a rare level, and useless columns."""
    rng = np.random.default_rng(seed)
    lab, other, day = rng.normal(size=(3, n_rows))
    code, gap = rng.integers(200, size=n_rows), rng.random(n_rows) < 0.2
    log_odds = np.where(gap, 1.5, lab**2 - 1) + other + 0.5 * day + 1.5 * np.sin(code * 7)
    other[rng.random(n_rows) < 0.02] = 1e15
    rare, nothing = rng.random(n_rows) < 0.002, np.full(n_rows, np.nan)
    columns = [
        np.where(gap, np.nan, lab),
        other,
        19_000 + 300 * day,
        code,
        rare,
        np.ones(n_rows),
        nothing,
        nothing,
    ]
    return np.column_stack(columns), (rng.random(n_rows) < expit(log_odds)) * 1, log_odds


def fitted(X, y, groups=None, effort="standard"):
    return auto_clinical.build(Plan(SCHEMA, len(y), Classes.of(y).spec, effort)).fit(X, y, groups=groups)


@pytest.fixture(scope="module")
def model():
    return fitted(*messy(2000, 0)[:2])


def test_a_messy_table_is_predicted_nearly_as_well_as_by_the_truth(model):
    X, y, truth = messy(3000, 1)
    predicted = model.predict_proba(X)[:, 1]
    assert roc_auc_score(y, predicted) > roc_auc_score(y, truth) - 0.04
    assert predicted.mean() == pytest.approx(y.mean(), abs=0.02)


def test_held_out_scores_are_no_better_than_those_of_new_rows(model):
    X, y, _ = messy(3000, 1)
    held_out = roc_auc_score(messy(2000, 0)[1], model.held_out_[:, 0])
    assert held_out < roc_auc_score(y, model.predict_proba(X)[:, 1]) + 0.02


def test_an_unseen_code_scores_like_an_average_one(model):
    X = messy(500, 2)[0]
    usual = logit(model.predict_proba(X)[:, 1])
    X[:, 3] = -1
    assert logit(model.predict_proba(X)[:, 1]).mean() == pytest.approx(usual.mean(), abs=0.2)


def test_explanations_are_exact_and_no_rows_are_kept(model):
    X = messy(5, 2)[0]
    found = explain.attribute(model.export(), X, X, 0)
    assert found.exact and not any(form.holds_rows for form in model.export().walk())
    np.testing.assert_allclose(
        expit(found.base + found.values.sum(axis=1)), model.export().apply(X), atol=1e-6
    )


def test_repeated_subjects_are_not_memorised():
    groups = np.repeat(np.arange(150), 4)
    y = np.random.default_rng(0).integers(2, size=150)[groups]
    held_out = fitted(messy(150, 0)[0][groups], y, groups).held_out_
    assert roc_auc_score(y, held_out[:, 0]) < 0.62


def test_three_classes():
    X, y, log_odds = messy(600, 0)
    y = np.digitize(log_odds, [-0.7, 0.7])
    model = fitted(X[:400], y[:400])
    assert roc_auc_score(y[400:], model.predict_proba(X[400:]), multi_class="ovr") > 0.75
    np.testing.assert_allclose(model.held_out_.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("y", "groups"), [([0] * 11 + [1], None), ([0] * 6 + [1] * 6, [0] * 6 + [1] * 6), ([0, 1], None)]
)
def test_tables_too_small_to_split_well_still_get_a_model(y, groups):
    X = messy(len(y), 0)[0]
    assert np.isfinite(fitted(X, np.array(y), groups).predict_proba(X)).all()


@pytest.mark.parametrize(
    ("n_rows", "n_members", "phrase"),
    [(500, 4, "extra trees"), (50_000, 2, "3 inner"), (10**6, 2, "a fifth")],
)
def test_the_description_follows_the_size(n_rows, n_members, phrase):
    plan = replace(Plan(SCHEMA, 0), n_rows=n_rows)
    assert len(auto_clinical.build(plan).members) == n_members
    assert phrase in auto_clinical.describe(plan)
