import numpy as np
import pytest
from scipy.stats import skew

import phenocast
from phenocast.steps import Unskew
from tests import examples


def test_only_long_tailed_numbers_are_logged():
    rng = np.random.default_rng(0)
    marker = rng.lognormal(3, 1.5, 400)
    X = np.column_stack([marker, marker * (rng.random(400) < 0.4), rng.normal(60, 9, 400), marker // 1])
    X[0, 0] = np.nan
    done = Unskew(categorical=(3,)).fit(X).transform(X)
    assert np.corrcoef(done[1:, 0], np.log(marker[1:]))[0, 1] > 0.98
    assert skew(done[:, 1]) < skew(X[:, 1]) / 3
    assert np.isnan(done[0, 0])
    np.testing.assert_array_equal(done[:, 2:], X[:, 2:])


@pytest.mark.parametrize(
    ("recipe", "test"),
    [
        ("auto", lambda ill, noise: np.exp(2 * noise + 4 * ill)),
        ("auto", lambda ill, noise: noise * (1 + 4 * ill)),
        ("lasso", lambda ill, noise: np.exp(2 * noise + 4 * ill)),
    ],
    ids=["skewed", "u-shaped", "lasso"],
)
def test_taxa_that_hold_nothing_cost_a_covariate_no_more_than_noise(recipe, test):
    data = examples.microbiome(240, 1, effect=0)
    ill = data["metadata"]["diagnosis"] == "case"
    data["metadata"]["test"] = test(ill, np.random.default_rng(1).normal(size=240))
    run = {"recipe": recipe, "effort": "quick", "repeats": 1, "folds": 3, "jobs": 1}
    added = phenocast.train(**data, covariates="test", **run).summary["added_value"]
    assert added["covariates_only"]["estimate"] > 0.85
    assert added["gain"]["estimate"] > -0.03
