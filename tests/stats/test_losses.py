import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss

from phenocast._util.arrays import per_class
from phenocast.stats.losses import LogLoss, Loss

rng = np.random.default_rng(0)
WEIGHTS = rng.uniform(0.5, 2, 30)
LOSSES = {f"{k} classes": LogLoss.of(np.arange(30) % 7 % k, WEIGHTS) for k in (2, 3)}
LOSSES["squared"] = Loss.of(rng.normal(5, 3, 30), WEIGHTS)
LOSSES["Cox"] = Loss.of(
    np.rec.fromarrays([rng.integers(3, size=30), rng.integers(6, size=30)], names="event,time"), WEIGHTS
)


@pytest.mark.parametrize("width", [1, 3])
def test_log_loss_is_scikit_learns(width):
    scores, y = rng.normal(size=(30, width)) * 3, np.arange(30) % max(width, 2)
    expected = log_loss(y, per_class(LogLoss.link.apply(scores)), sample_weight=WEIGHTS, normalize=False)
    assert LogLoss.of(y, WEIGHTS).value(scores) == pytest.approx(expected)


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_derivatives_are_those_of_the_value(loss):
    scores = rng.normal(size=(30, len(loss.constant())))
    slopes = approx_fprime(scores.ravel(), lambda flat: loss.value(flat.reshape(30, -1)))
    bends = approx_fprime(scores.ravel(), lambda flat: loss.gradient(flat.reshape(30, -1)).ravel())
    np.testing.assert_allclose(loss.gradient(scores).ravel(), slopes, atol=1e-5)
    np.testing.assert_allclose(loss.curvature(scores).ravel(), np.diag(bends), atol=1e-5)
    np.testing.assert_allclose(loss.gradient(np.tile(loss.constant(), (30, 1))).sum(axis=0), 0, atol=1e-9)
    if scores.shape[1] == 1:
        np.testing.assert_allclose(loss.hessian(scores, np.eye(30)), bends, atol=1e-5)
