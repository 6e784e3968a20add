import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from phenocast.models import LinearCox, SurvivalForest
from phenocast.stats.losses import CoxLoss
from tests.models.examples import survival
from tests.models.make_cox_reference import problem

R = json.loads(Path(__file__).with_name("cox_reference.json").read_text())
X, Y, WEIGHTS = problem()


@pytest.mark.parametrize(
    ("name", "strength", "weights"), [("plain", 0, None), ("weighted", 0, WEIGHTS), ("ridge", 0.05, None)]
)
def test_coefficients_are_those_of_coxph(name, strength, weights):
    model = LinearCox(strength=strength).fit(X, Y, sample_weight=weights)
    assert_allclose(model.coef_[0], R[name], rtol=0, atol=1e-8)


def test_likelihood_variance_and_residuals_are_those_of_coxph():
    loss, scores = CoxLoss(Y, WEIGHTS), X @ np.array(R["weighted"])[:, None]
    assert_allclose([-loss.value(0 * scores), -loss.value(scores + 900)], R["loglik"], atol=1e-8)
    assert_allclose(np.linalg.inv(loss.hessian(scores, X)), R["variance"], atol=1e-9)
    assert_allclose(-CoxLoss(Y).gradient(X @ np.array(R["plain"])[:, None])[:, 0], R["martingale"], atol=1e-9)


def test_a_forest_of_one_leaf_gives_the_curves_of_survfit():
    forest = SurvivalForest(1, min_samples_split=999, bootstrap=False).fit(X, Y)
    alive, had_event, _ = np.transpose(R["states"])
    assert_allclose(forest.predict_survival_function(X[:1], return_array=True)[0], alive, atol=1e-12)
    assert_allclose(forest.predict_cumulative_incidence(X[:1], return_array=True)[0], had_event, atol=1e-12)
    assert_allclose(forest.predict_cumulative_hazard_function(X[:1])[0](forest.unique_times_), R["hazard"])


@pytest.mark.parametrize("shape", [(200, 8), (40, 90)])
def test_the_lasso_meets_its_conditions_for_a_minimum(shape):
    X, y, _ = survival(*shape, digits=1)
    slopes, loss = LinearCox("l1", 0.08).fit(X, y).coef_[0], CoxLoss(y).mean()
    pull = approx_fprime(slopes, lambda at: loss.value(X @ at[:, None]))
    assert 0 < np.count_nonzero(slopes) < len(slopes)
    assert_allclose(pull[slopes != 0], -0.08 * np.sign(slopes[slopes != 0]), atol=1e-6)
    assert np.abs(pull).max() < 0.08 + 1e-6


def test_collinear_constant_and_separating_columns_stay_finite():
    awkward = np.column_stack([X, X[:, 0], np.ones(len(X)), -Y["time"] * 1e3])
    for strength in (0, None):
        assert np.isfinite(LinearCox(strength=strength).fit(awkward, Y).predict(awkward)).all()
