import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import Lasso
from sklearn.metrics import roc_auc_score

from phenocast.data.outcome import TimeToEvent
from phenocast.data.schema import Schema
from phenocast.models.sparse_lasso import SparseLassoRegressor
from phenocast.recipes.auto import records
from phenocast.recipes.base import Plan


def counts(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return sparse.csr_array(rng.poisson(0.1, (n, p)).astype(float)), rng


def test_a_stage_is_the_lasso_on_standardised_fourth_roots():
    X, rng = counts(2000, 50)
    roots = X.toarray() ** 0.25
    y = roots[:, :5] @ [1, -1, 0.5, 0.3, 0.1] + rng.normal(size=2000)
    stage = next(stage for stage in SparseLassoRegressor().stages(X, y, X, y) if stage.size < 2)
    standard = (roots - roots.mean(axis=0)) / roots.std(axis=0)
    reference = Lasso(alpha=stage.size * y.std() / np.sqrt(len(y)), tol=1e-10).fit(standard, y)
    np.testing.assert_allclose(stage.scores[:, 0], reference.predict(standard), atol=0.02)


@pytest.mark.parametrize("strength", [0, 2])
def test_held_out_scores_are_honest_among_a_thousand_columns(strength):
    X, rng = counts(1500, 1000)
    signal = strength * (X[:, :3].sum(axis=1) > 0)
    y = (rng.random(1500) < expit(signal - 1)).astype(int)
    model = records.build(Plan(Schema(), len(y), effort="quick")).fit(X, y)
    assert roc_auc_score(y, model.held_out_[:, 0]) == pytest.approx(roc_auc_score(y, signal), abs=0.05)


def test_times_to_event():
    X, rng = counts(1500, 100)
    signal = 1.5 * (X[:, :3].sum(axis=1) > 0)
    outcome = TimeToEvent.of(rng.integers(2, size=1500), rng.exponential(np.exp(-signal)), (1.0,))
    model = records.build(Plan(Schema(), 1500, outcome.spec, "quick")).fit(X, outcome.y)
    assert np.corrcoef(model.predict(X), signal)[0, 1] > 0.85
