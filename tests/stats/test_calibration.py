import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, softmax

from phenocast.stats.calibration import fit_calibration


def test_recovers_true_risks_from_overconfident_scores_of_a_balanced_fit():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 1))
    risks = expit(0.5 * scores - 2)
    y = (rng.random(20_000) < risks[:, 0]).astype(int)
    assert np.abs(fit_calibration(expit(scores), y).apply(expit(scores)) - risks).mean() < 0.005


@given(st.integers(0, 1000), st.sampled_from([-2, 0, 1, 50]), st.sampled_from([0.01, 1]))
def test_keeps_the_ranking_and_the_prevalence(seed, effect, spread):
    y = (np.arange(24) % 3 == 0).astype(int)
    scores = effect * y + np.random.default_rng(seed).normal(size=24)
    held_out = expit(spread * (scores - scores.mean()) / scores.std())[:, None]
    calibrated = fit_calibration(held_out, y).apply(np.sort(held_out, axis=0))[:, 0]
    assert (np.diff(calibrated) > 0).all()
    assert calibrated.mean() == approx(y.mean(), abs=1e-4)


def test_copies_of_a_subject_add_no_confidence():
    y = np.arange(12) % 2
    held_out = (0.3 + 0.4 * y + np.linspace(0, 0.1, 12))[:, None]
    rows = np.tile(np.arange(12), 10)
    copied = fit_calibration(held_out[rows], y[rows], rows)
    assert copied.apply(held_out) == approx(fit_calibration(held_out, y).apply(held_out), abs=1e-5)


def test_unscored_rows_still_count_towards_the_prevalence():
    y = np.repeat([0, 1], [90, 10])
    held_out = np.where(np.arange(100) < 80, np.nan, 0.5)[:, None]
    assert fit_calibration(held_out, y).apply(np.array([[0.5]])) == approx(0.1, abs=1e-4)
    assert fit_calibration(held_out * np.nan, y).apply(np.array([[0.7]])) == approx(0.7, abs=1e-3)


def test_three_classes_keep_their_shares():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    held_out = softmax(np.eye(3)[y] + rng.normal(size=(600, 3)), axis=1)
    assert fit_calibration(held_out, y).apply(held_out).mean(axis=0) == approx(np.bincount(y) / 600, abs=1e-4)
