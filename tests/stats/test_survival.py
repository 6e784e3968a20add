"""Against R's survival and cmprsk on data full of ties, and against the definitions."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit

from phenocast.data.outcome import TimeToEvent, happened_by
from phenocast.stats import curves, incidence, influence
from phenocast.stats.benefit import net_benefit
from phenocast.stats.censoring import FollowUp
from phenocast.stats.concordance import concordance
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import bootstrap, scoring_of
from phenocast.stats.scoring.survival import at_horizon

R = json.loads(Path(__file__).with_name("survival_references.json").read_text())
X, TIME, STATUS, SUBJECT, VALUE = (
    np.array(R["data"][k]) for k in ("x", "time", "status", "subject", "value")
)
HORIZON = R["horizon"]
SINGLE, COMPETING = (TimeToEvent.of(status, TIME, [HORIZON]) for status in (STATUS == 1, STATUS))


def close(value):
    return approx(value, abs=1e-8)


def scored(outcome, risk, probability):
    rows, zeros = np.arange(len(risk)), np.zeros(len(risk), dtype=int)
    predicted = np.column_stack([risk, probability])
    return Scored(outcome.y, predicted, (probability > 0.3) * 1, rows, rows, zeros, zeros, outcome.spec)


def simulated(n, seed=0, competing=0.0, horizons=(1.0,)):
    """Scores of two causes, the outcome, and a function for the true risk by a time."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(n, 2))
    rates = np.exp(scores) * [0.4, competing]
    with np.errstate(divide="ignore"):
        latent = rng.exponential(size=(n, 3)) / np.column_stack([np.full(n, 0.6), rates])
    outcome, total = TimeToEvent.of(latent.argmin(axis=1), latent.min(axis=1), horizons), rates.sum(axis=1)
    return scores, outcome, lambda time: rates[:, 0] / total * -np.expm1(-total * time)


def test_harrells_c_and_its_clustered_error_are_rs():
    found = concordance(COMPETING.y, X)
    assert (found.value, found.error(SUBJECT)) == close((R["harrell"], R["harrell_error"]))


def test_kaplan_meier_with_greenwoods_error_and_the_number_at_risk_are_rs():
    follow_up = FollowUp(SINGLE.y)
    risk, moves = follow_up.incidence(HORIZON)
    assert (1 - risk, np.linalg.norm(moves)) == close((R["kaplan_meier"], R["greenwood"]))
    assert follow_up.at_risk(np.array([HORIZON])) == R["at_risk"]


def test_cumulative_incidence_is_survivals_and_cmprsks():
    found = influence.Estimate(*FollowUp(COMPETING.y).incidence(HORIZON))
    assert found.value == close(R["aalen_johansen"]) and found.value == close(R["cuminc"])
    assert found.error(SUBJECT) == close(R["aalen_johansen_error"])


def test_metrics_at_a_horizon_are_rs():
    assert FollowUp(SINGLE.y).weights(SINGLE.y, HORIZON) == close(R["weights"])
    ours = {
        name: values[0] for name, values in bootstrap(scored(SINGLE, X, np.array(R["risk"])), 0, 0).items()
    }
    for name, key in {"uno_c": "uno", "auroc": "auroc", "calibration_slope": "calibration_slope"}.items():
        assert ours[name] == close(R[key]), name
    assert ours["brier"] == close(R["brier"])
    assert ours["observed_expected"] == close((1 - R["kaplan_meier"]) / np.mean(R["risk"]))


def test_but_for_its_faint_priors_the_calibration_is_rs_cox_model():
    form = incidence.fit_incidence(X[:, None], SINGLE.y, None, (TIME.max(), HORIZON))
    assert form.slope == approx(R["cox"], rel=0.002)
    assert form.apply(X[:, None])[:, 2] == approx(R["risk"], abs=0.025)


def test_spearman_is_rs():
    assert influence.spearman(X, VALUE).value == close(R["spearman"])


@pytest.mark.parametrize(
    "statistic",
    [
        lambda i: influence.spearman(X[i], VALUE[i]),
        lambda i: influence.slope(X[i], VALUE[i]),
        lambda i: influence.weighted_auroc(STATUS[i] == 1, X[i], 1.0 + TIME[i] % 3),
        lambda i: influence.calibration_slope(STATUS[i] == 1, expit(X[i]), 1.0 + TIME[i] % 3),
        lambda i: concordance(COMPETING.y[i], X[i], 1.0 + TIME[i] % 3),
    ],
)
def test_an_influence_is_the_change_from_one_more_copy_of_a_row(statistic):
    rows, copies = np.arange(len(X)), 40
    found = statistic(rows)
    for row in (0, 1, 2, 3):
        moved = statistic(np.r_[np.tile(rows, copies), row]).value - found.value
        assert copies * moved == approx(found.influence[row], rel=0.01, abs=1e-6)


@given(st.lists(st.tuples(*[st.integers(0, n) for n in (2, 4, 3)]), min_size=1, max_size=25))
def test_concordance_counts_the_pairs_of_its_definition(rows):
    status, time, risk = np.array(rows).T
    outcome = TimeToEvent.of(status, time, [1])
    first = (status == 1)[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & (status != 1)))
    agreeing = (np.sign(risk[:, None] - risk) + 1) / 2
    expected = agreeing[first].mean() if first.any() else np.nan
    assert concordance(outcome.y, risk).value == approx(expected, nan_ok=True)
    assert outcome.varies() == first.any()


@pytest.mark.parametrize("competing", [0.0, 0.5])
def test_absolute_risks_are_the_true_ones_at_each_horizon(competing):
    horizons = (1.5, 0.5, 2.5)
    scores, outcome, truth = simulated(8000, competing=competing, horizons=horizons)
    scoring = scoring_of(outcome.spec)
    held_out = 3 + 0.4 * scores[:, : len(scoring.targets(outcome.y))]
    predicted = scoring.calibrate(held_out, outcome.y, None, "youden")[0].apply(held_out)
    for column, horizon in enumerate(horizons, 1):
        assert np.abs(predicted[:, column] - truth(horizon)).mean() < 0.015
    assert (np.diff(predicted[:, [2, 1, 3]]) >= 0).all()
    assert np.polyfit(scores[:, 0], predicted[:, 0], 1)[0] == approx(1, abs=0.06)


def test_a_model_of_classes_is_calibrated_to_everyone_and_not_to_the_known():
    scores, outcome, truth = simulated(8000)
    known, classes = outcome.contrast()
    held_out = np.full((8000, 1), np.nan)
    held_out[known] = expit(scores[known, :1])
    form, _ = scoring_of(outcome.spec).calibrate_known(held_out, outcome.y, None, "youden")
    assert classes.y.mean() > truth(1).mean() + 0.05
    assert form.apply(expit(scores[:, :1]))[:, 1].mean() == approx(truth(1).mean(), abs=0.015)


def test_censored_metrics_and_curves_are_those_of_the_complete_data():
    scores, outcome, truth = simulated(30_000, competing=0.3)
    p = truth(1)
    complete = Scored.of(np.random.default_rng(1).random(len(p)) < p, p, threshold=0.3)
    censored = scored(outcome, scores[:, 0], p)
    ours, wanted = bootstrap(censored, 0, 0), bootstrap(complete, 0, 0)
    for name in ("auroc", "brier", "sensitivity", "specificity", "ppv", "npv"):
        assert ours[name][0] == approx(wanted[name][0], abs=0.015), name
    thresholds = np.array([0.1, 0.3, 0.5])
    benefits = (np.array(net_benefit(one, thresholds, 0))[:, 0] for one in (at_horizon(censored), complete))
    assert np.subtract(*benefits) == approx(0, abs=0.012)
    assert happened_by(outcome.y, 1).mean() < p.mean() - 0.04  # what ignoring the censoring would give


def test_the_smooth_calibration_curve_follows_a_bend_and_counts_subjects():
    rng = np.random.default_rng(0)
    p = expit(rng.normal(size=6000))
    one = Scored.of(rng.random(6000) < expit(logit(p) + 0.25 * logit(p) ** 2), p)
    curve = curves.smooth_calibration(one)
    x = logit(curve["predicted"])
    assert np.abs(curve["observed"] - expit(x + 0.25 * x**2)).max() < 0.04
    copies = np.repeat(np.arange(6000), 3)
    tripled = curves.smooth_calibration(replace(one.where(copies), row=np.arange(18000)))
    assert tripled["high"].to_numpy() == approx(curve["high"].to_numpy(), abs=2e-3)
