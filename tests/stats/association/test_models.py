"""The fits against R's (see reference.R), and the tails against enumeration."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from phenocast.data.outcome import TimeToEvent
from phenocast.stats.association import Design, mixed, pool, q_values
from phenocast.stats.association.estimates import combined, moment_tails

R = json.loads((Path(__file__).parent / "reference.json").read_text())
DATA = pd.DataFrame(R["data"], dtype=float).sample(frac=1, random_state=0)
RESPONSE, AGE, SUBJECTS = DATA[["y"]].T.to_numpy(), DATA[["age"]].to_numpy(), DATA["subject"].to_numpy(int)


@pytest.mark.parametrize("term", ["case", "flare"])
def test_the_mixed_model_is_lmertests(term):
    found = Design(DATA[term].to_numpy(), SUBJECTS, AGE).test(RESPONSE, is_guarded=False)
    np.testing.assert_allclose(np.ravel([found.effect, found.se, found.df, found.p]), R[term], rtol=2e-3)


def test_single_samples_give_least_squares_whatever_covariates_are_redundant():
    design = Design(DATA["case"].to_numpy(), np.arange(len(DATA)), np.hstack([AGE, 2 * AGE, 0 * AGE]))
    found = design.test(RESPONSE, is_guarded=False)
    np.testing.assert_allclose(np.ravel([found.effect, found.se, found.p]), R["plain"], rtol=1e-5)


def test_hazard_ratios_and_residuals_are_coxphs():
    y = TimeToEvent.of(DATA["event"], DATA["time"], [5]).y
    n_known = DATA["y"].count()
    per_sd = np.sqrt((n_known - 1) / n_known)  # R's scale() divides by n - 1
    effect, naive, robust = per_sd * np.array(R["cox"])
    for groups, se in ((np.arange(len(y)), naive), (SUBJECTS, max(naive, robust))):
        design = Design(y, groups, AGE)
        found = design.hazard_ratios(RESPONSE, design.test(RESPONSE))
        np.testing.assert_allclose(np.ravel([found.effect, found.se]), [effect, se], rtol=1e-4)
    np.testing.assert_allclose(design.exposure, np.array(R["martingale"])[DATA.index], atol=1e-5)


def test_the_moments_are_those_of_every_relabelling():
    values = np.random.default_rng(0).lognormal(0, 1.5, 14)
    sums = np.array([values[list(cases)].sum() for cases in combinations(range(14), 4)])
    terms = np.column_stack([np.ones(14), np.arange(14) < 4])
    found = mixed.fit(values[None], terms, np.arange(15), False, np.zeros(1))[:, 0]
    expected = [stats.zscore(sums)[0], stats.skew(sums), stats.kurtosis(sums)]
    np.testing.assert_allclose(found[[mixed.SCORE, mixed.SKEW, mixed.KURTOSIS]], expected)


@pytest.mark.parametrize("curve", [stats.beta(2, 9), stats.beta(30, 30.1), stats.gamma(3), stats.t(9)])
def test_a_pearson_curve_gets_its_own_tails(curve):
    mean, variance, skew, kurtosis = curve.stats("mvsk")
    z = np.array([1.5, 3, 4.5])
    expected = curve.sf(mean + z * variance**0.5) + curve.cdf(mean - z * variance**0.5)
    np.testing.assert_allclose(moment_tails(z[1:], skew, kurtosis), expected[1:], rtol=0.01)


def test_a_taxon_of_three_controls_is_no_finding():
    y, present = 1.0 * (np.arange(130) >= 20), 1.0 * (np.arange(130) < 3)
    design, exact = Design(y, np.arange(130)), stats.hypergeom.pmf(3, 130, 20, 3)
    assert design.test(present[None], is_guarded=False).p < exact / 100
    assert exact / 4 < design.test(present[None]).p < exact * 2


def test_paired_samples_get_the_paired_t_test():
    before, after = np.random.default_rng(1).normal([[0], [0.8]], 1, (2, 15)) + np.arange(15)
    found = Design(np.repeat([0, 1], 15), np.tile(np.arange(15), 2)).test(np.r_[before, after][None])
    assert found.p == pytest.approx(stats.ttest_rel(before, after).pvalue, rel=0.01)


def test_pooling_by_hand():
    effects, errors = np.array([1, 2, 6.0]), np.array([0.5, 0.5, 1])
    q = 4 * 1 + 4 * 0 + 1 * 16  # about the weighted mean of 2
    tau2 = (q - 2) / (9 - 33 / 9)
    weights = 1 / (errors**2 + tau2)
    found = pool(np.c_[[*effects, np.nan], [np.nan] * 3 + [3]], np.c_[[*errors, 1], [1] * 4])
    np.testing.assert_allclose(found.effect, [weights @ effects / weights.sum(), 3])
    np.testing.assert_allclose(found.se, [weights.sum() ** -0.5, 1])
    np.testing.assert_allclose([found.tau2[0], found.i2[0], *found.n_studies], [tau2, 0.9, 3, 1])


def test_p_values_are_combined_and_adjusted():
    p = np.random.default_rng(2).random(40) ** 4
    np.testing.assert_allclose(q_values(np.r_[np.nan, p])[1:], stats.false_discovery_control(p))
    np.testing.assert_allclose(combined(np.array([p, p, p * np.nan]), np.ones(3)), np.minimum(p, 0.99))
