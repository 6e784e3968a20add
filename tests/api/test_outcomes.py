"""Whole studies of continuous outcomes and of times to event."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import phenocast
from phenocast import InputError
from phenocast.simulate.survival import simulate_survival

QUICK = {"recipe": "ridge", "repeats": 1, "jobs": 1}
RELAPSE = {"target": "status", "positive": "relapse", "competing": "death", "duration": "followup_months"}


def estimates(study):
    metrics = study.summary["recipes"][study.summary["best"]]
    return {name: value["estimate"] for name, value in metrics.items() if "estimate" in value}


def codes(study):
    return [finding.code for finding in study.findings]


@pytest.fixture(scope="module")
def relapse(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    table = simulate_survival(1500).table
    return phenocast.train(table, **RELAPSE, **QUICK, horizon="60,24", subgroups="sex", out=out), out


def skewed(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3))
    level = np.exp(5 + 0.8 * x[:, 0] + rng.normal(0, 0.5, n))
    return pd.DataFrame(x, columns=["a", "b", "c"]).assign(level=level)


def visits(n, seed):
    """A visit table in which 40% of the windows are cut short, and the true risks."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    rate = np.exp(x) / 400
    event, left = rng.exponential(1 / rate), np.minimum(rng.exponential(300, n), 180)
    status, duration = (event <= left) * 1, np.minimum(event, left)
    table = {
        "patient_id": np.arange(n),
        "date": "2020-01-01",
        "age": 50 + 10 * x,
        "outcome": np.where((status == 0) & (duration < 180), np.nan, status),
        "info_horizon_days": 180,
        "info_duration_days": duration,
        "info_status": status,
    }
    return pd.DataFrame(table), -np.expm1(-180 * rate)


def test_a_time_to_event_gives_true_risks_for_new_patients(relapse):
    study, out = relapse
    new = simulate_survival(2000, seed=1)
    scored = phenocast.load(out).predict(new.table.drop(columns=["status", "followup_months"]), explain=True)
    assert np.abs(scored["probability"] - new.truth["risk_60"]).mean() < 0.05
    assert (scored["probability_24"] <= scored["probability"]).all()
    assert scored["reasons"].str.contains("raised by|lowered by").all()
    assert list(study.predictions)[5:] == ["duration", "truth", "risk", "probability", "probability_24"]
    assert set(study.predictions["truth"]) == {0, 1, 2}
    assert {"stage", "marker"} <= set(study.importance["feature"][:4])
    assert study.importance.set_index("feature")["hazard_ratio"]["marker"] > 1
    assert "Held-out C-index" in phenocast.inspect(out / "model.phenocast")


def test_its_report_has_the_curves_and_no_ones_own_time(relapse):
    study, out = relapse
    names = {exhibit.name for exhibit in study.exhibits}
    assert {"risk-groups", "at-risk", "calibration", "decision-curve", "metrics-by-horizon"} <= names
    assert (pd.read_csv(out / "figures/risk-groups.csv")["Time (months)"] % 0.5 == 0).all()
    summary = json.loads((out / "summary.json").read_text(), parse_constant=pytest.fail)
    assert {"c_index", "auroc", "brier", "observed_expected"} <= set(summary["recipes"]["ridge"])
    assert "Aalen-Johansen" in (out / "report.html").read_text(encoding="utf-8")


def test_validate_takes_the_outcomes_columns_from_the_model(relapse):
    model, table = relapse[0].model, simulate_survival(1500, seed=2).table
    study = phenocast.validate(model, table.assign(status=table["status"].str.upper()))
    assert study.summary["cohort"]["samples"] == 1500
    assert estimates(study)["observed_expected"] == approx(1, abs=0.12)
    assert "miscalibrated" not in codes(study)
    with pytest.raises(InputError, match="knows no status 'recurred'"):
        phenocast.validate(model, table.replace("relapse", "recurred"))
    with pytest.raises(InputError, match="among its own, 60, 24"):
        phenocast.validate(model, table, horizon=36)

    late = table["followup_months"] > 30
    short = table.assign(followup_months=table["followup_months"].clip(upper=30))
    short["status"] = short["status"].mask(late, "censored")
    with pytest.raises(InputError, match="past the end of all follow-up"):
        phenocast.validate(model, short)
    early = phenocast.validate(model, short, horizon=24)
    assert early.predictions["probability"].tolist() == study.predictions["probability_24"].tolist()


def test_a_skewed_target_is_modelled_on_logs_and_predicted_in_its_own_units(tmp_path):
    study = phenocast.train(skewed(600, 0), target="level", **QUICK, out=tmp_path)
    new = skewed(4000, 1)
    scored = phenocast.load(tmp_path).predict(new)
    assert list(study.predictions)[5:] == ["truth", "prediction", "low", "high"]
    assert scored["prediction"].mean() == approx(new["level"].mean(), rel=0.08)
    assert new["level"].between(scored["low"], scored["high"]).mean() == approx(0.9, abs=0.03)
    assert (scored["low"] > 0).all()
    assert "its logarithm was modelled" in (tmp_path / "report.html").read_text(encoding="utf-8")

    truth, prediction = study.predictions["truth"], study.predictions["prediction"]
    found = estimates(study)
    assert found["r2"] == approx(1 - ((truth - prediction) ** 2).mean() / truth.var(ddof=0))
    assert found["mae"] == approx((truth - prediction).abs().mean())
    assert "miscalibrated" not in codes(phenocast.validate(tmp_path, new))
    rescaled = phenocast.validate(tmp_path, new.assign(level=new["level"] / 1000))
    assert {"ranks-only", "miscalibrated"} <= set(codes(rescaled))


def test_a_few_huge_values_do_not_hide_a_ranking_and_noise_gets_no_such_credit():
    table = skewed(150, 0).assign(level=lambda t: t["level"].mask(t.index == 7, 1e7))
    verdict = phenocast.train(table, target="level", **QUICK).summary["verdict"]
    assert verdict.startswith("The model ranks the samples") and "most extreme values" in verdict
    assert "no-signal" in codes(phenocast.train(table.drop(columns="a"), target="level", **QUICK))


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_targets_unit_changes_nothing(unit, tmp_path):
    table = skewed(150, 0).assign(level=lambda t: np.log(t["level"]))
    plain = phenocast.train(table, target="level", **QUICK)
    scaled = phenocast.train(table.assign(level=table["level"] * unit), target="level", **QUICK)
    scaled.model.save(tmp_path / "model.phenocast")
    high = phenocast.load(tmp_path).predict(table)["high"]
    assert (high / unit).to_numpy() == approx(plain.model.predict(table)["high"].to_numpy(), rel=1e-5)


def test_a_copy_of_the_outcome_is_called_a_leak():
    table = skewed(300, 0).assign(copy=lambda t: t["level"] * 2.2)
    assert "probably leaked" in phenocast.train(table, target="level", **QUICK).summary["verdict"]
    table = simulate_survival(400).table.assign(visits=lambda t: t["followup_months"] // 3)
    assert "suspicious-predictor" in codes(phenocast.train(table, **RELAPSE, **QUICK))


@pytest.mark.parametrize("recipe", ["ridge", "flare-lasso"])
def test_a_visit_tables_censoring_is_taken_unasked(recipe):
    (table, _), (new, risks) = visits(2500, 0), visits(2500, 1)
    study = phenocast.train(table, target="outcome", **QUICK | {"recipe": recipe})
    scored = study.model.predict(new)
    assert len(study.predictions) == 2500
    assert table["outcome"].mean() > risks.mean() + 0.08
    assert scored["probability"].mean() == approx(risks.mean(), abs=0.03)
    assert set(scored["prediction"]) == {"0", "1"}
    assert estimates(phenocast.validate(study.model, new))["observed_expected"] == approx(1, abs=0.1)


def test_a_model_of_classes_is_judged_with_censoring_or_blanks_are_warned_of():
    rng = np.random.default_rng(0)
    (table, risks), (new, _) = visits(2500, 0), visits(2500, 1)
    complete = table[["age"]].assign(outcome=(rng.random(2500) < risks) * 1)
    model = phenocast.train(complete, target="outcome", **QUICK).model
    assert estimates(phenocast.validate(model, new))["observed_expected"] == approx(1, abs=0.1)
    blanked = phenocast.validate(model, new[["age", "outcome"]])
    assert "missing-outcomes" in codes(blanked)
    assert "Recalibrate" not in str(blanked.findings)


def test_recipes_for_classes_refuse_other_outcomes():
    with pytest.raises(InputError, match=r"not for continuous outcomes. Use one of .*ridge"):
        phenocast.train(skewed(60, 0), target="level", recipe="flare-lasso")


def test_rotterdam_to_gbsg(shared_data):
    rotterdam, gbsg = (
        pd.read_csv(shared_data / f"outcomes/survival/{name}.tsv.gz", sep="\t")
        for name in ("rotterdam", "gbsg")
    )
    model = phenocast.train(
        rotterdam, target="event", duration="time", horizon=1826, repeats=1, folds=2
    ).model
    study = phenocast.validate(model, gbsg)
    assert study.summary["cohort"]["samples"] == 686
    assert estimates(study)["c_index"] >= 0.67
    assert 0.9 < estimates(study)["observed_expected"] < 1.1


def test_validate_converts_an_outcome_in_another_stated_unit(relapse):
    model, table = relapse[0].model, simulate_survival(300, seed=3).table
    in_years = table.assign(years=table["followup_months"] / 12).drop(columns="followup_months")
    expected = estimates(phenocast.validate(model, table))
    assert estimates(phenocast.validate(model, in_years, duration="years")) == approx(expected)

    training, table = (skewed(200, seed).rename(columns={"level": "weight (kg)"}) for seed in (0, 1))
    model = phenocast.train(training, target="weight (kg)", **QUICK).model
    in_grams = table.assign(**{"weight (g)": 1000 * table["weight (kg)"]}).drop(columns="weight (kg)")
    expected = estimates(phenocast.validate(model, table))
    assert estimates(phenocast.validate(model, in_grams, target="weight (g)")) == approx(expected)


def test_ranking_only_the_sites_is_no_signal():
    site = np.arange(300) % 3
    table = skewed(300, 0).assign(site=np.array(["P", "Q", "R"])[site], a=lambda t: t["b"] / 4 + site)
    table["level"] = site + np.random.default_rng(1).normal(size=300)
    found = codes(phenocast.train(table, target="level", batch="site", **QUICK))
    assert "no-signal" in found and "ranks-only" not in found
