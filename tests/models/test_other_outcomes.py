"""Linear models, splines and boosting on continuous outcomes and times to event."""

import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import Lasso, Ridge

from phenocast import models
from phenocast.ensembles import Blend, FoldAverage
from phenocast.stats.losses import Loss
from phenocast.stats.newton import Newton, RidgePath
from tests.models.examples import continuous, survival

REGRESSORS = [
    FoldAverage(models.SplineRegressor(), random_state=0),
    *(
        models.BoostedRegressor(name, max_depth=2, random_state=0)
        for name in ("xgboost", "lightgbm", "scikit-learn")
    ),
    Blend([models.LinearRegressor(random_state=0), models.SplineRegressor()], random_state=0),
]
SURVIVAL = [
    FoldAverage(models.SplineCox(), random_state=0),
    *(models.BoostedCox(name, max_depth=2, random_state=0) for name in ("xgboost", "lightgbm")),
    Blend(
        [models.LinearCox(random_state=0), FoldAverage(models.SplineCox(), random_state=0)], 0, random_state=0
    ),
]


@pytest.mark.parametrize("shape", [(200, 8), (40, 90)])
def test_least_squares_matches_scikit_learn(shape):
    X, y, _ = continuous(*shape)
    y = 30 * y + 1000
    peers = {"l2": Ridge(0.05 * len(y)), "l1": Lasso(0.05 * y.std(), tol=1e-12, max_iter=10**5)}
    for penalty, peer in peers.items():
        assert_allclose(
            models.LinearRegressor(penalty, 0.05).fit(X, y).predict(X), peer.fit(X, y).predict(X), atol=1e-5
        )


@pytest.mark.parametrize("example", [continuous, survival])
def test_the_quick_ridge_path_ends_where_newtons_method_does(example):
    X, y, _ = example(80, 30)
    quick, exact = RidgePath(X, Loss.of(y)), Newton(X, Loss.of(y), "l2", 1e-12)
    for strength in (3, 0.3, 0.03):
        quick.advance(strength)
        exact.advance(strength)
        assert_allclose(quick.slopes, exact.slopes, atol=2e-3)


@pytest.mark.parametrize(
    ("model", "example"),
    [(each, continuous) for each in REGRESSORS] + [(each, survival) for each in SURVIVAL],
)
def test_a_bent_effect_is_recovered_on_its_own_scale(model, example):
    (X, y, _), (new, _, truth) = example(1200, 3), example(500, 3, seed=9)
    errors = clone(model).fit(X, y).predict(new) - truth
    assert errors.std() < 0.33 * truth.std()
    assert y.dtype.names or abs(errors.mean()) < 0.1


@pytest.mark.parametrize("model", REGRESSORS)
def test_the_outcomes_units_do_not_matter(model):
    X, y, _ = continuous(200, 3)
    rescaled = clone(model).fit(X, 1e7 + y / 1e2).predict(X)
    assert_allclose((rescaled - 1e7) * 1e2, clone(model).fit(X, y).predict(X), atol=0.02)
