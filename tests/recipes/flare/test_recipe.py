import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import phenocast
from benchmarks.records import known_risk
from phenocast.data.schema import Column, Schema
from phenocast.ensembles import UndersampledClassifier
from phenocast.models.forest import ForestClassifier
from phenocast.models.linear import LogisticClassifier
from phenocast.recipes.base import Plan
from phenocast.recipes.flare.recipe import FlareDemographic, FlareForest
from phenocast.records import build_visits
from phenocast.simulate.records import simulate_records


def rare_outcome(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, (rng.random(n) < expit(X[:, 0] - 2.5)).astype(int)


def test_the_correction_recovers_the_model_of_all_rows():
    X, y = rare_outcome(20_000)
    corrected = UndersampledClassifier(LogisticClassifier("l2", 1e-6), random_state=0).fit(X, y)
    reference = LogisticRegression(alpha=1e-6).fit(X, y)
    assert np.abs(corrected.predict_proba(X) - reference.predict_proba(X)).mean() < 0.005


def test_the_correction_is_bayes_rule():
    X, y = rare_outcome(1000)
    model = UndersampledClassifier(ForestClassifier(30, min_samples_leaf=10), random_state=0).fit(X, y)
    p, r = model.estimator_.predict_proba(X)[:, 1], y.mean()
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], p * r / (p * r + (1 - p) * (1 - r)), atol=0.005)


def test_held_out_scores_never_come_from_a_tree_that_saw_the_subject():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(600), 8)
    X = rng.normal(size=(600, 4))[groups] + rng.normal(scale=0.01, size=(len(groups), 4))
    y = (rng.random(600) < 0.2).astype(int)[groups]
    model = UndersampledClassifier(ForestClassifier(40, random_state=0), random_state=0).fit(X, y, groups)
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.95
    assert abs(roc_auc_score(y, model.held_out_[:, 0]) - 0.5) < 0.08


@pytest.mark.parametrize("imputer", ["median", "chained"])
def test_sparse_labs_are_dropped_by_the_training_rows(imputer):
    X, y = rare_outcome(1000)
    X[:700, 1] = X[:701, 2] = np.nan
    plan = Plan(Schema(columns=tuple(Column(name, "number") for name in "abc")), len(y))
    model = FlareForest(trees=10, imputer=imputer).build(plan).fit(X, y)
    assert model.steps_[1].export().columns.tolist() == [0, 1]


def test_the_demographic_model_reads_no_lab():
    X, y = rare_outcome(500)
    schema = Schema(columns=tuple(Column(name, "number") for name in ("wbc", "wbc_mean", "age")))
    model = FlareDemographic().build(Plan(schema, len(y))).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X * [0, 0, 1]), model.predict_proba(X))


def test_simulated_records_are_seeded_and_their_mess_is_counted(tmp_path):
    first, again = (simulate_records(tmp_path / name, 300, seed=1) for name in ("first", "again"))
    assert (first / "labs.csv").read_bytes() == (again / "labs.csv").read_bytes()
    reasons = set(build_visits(first).unusable["reason"])
    assert reasons >= {"bad date", "unknown patient", "impossible value", "unknown unit", "no days' supply"}
    tidy = simulate_records(tmp_path / "tidy", 300, messy=False, file_format="parquet")
    assert build_visits(tidy).unusable.empty


def test_predicted_risk_is_the_true_risk_when_many_are_lost():
    found = known_risk.scores("flare-lasso", n=10_000)
    assert found["lost"] == pytest.approx(0.4, abs=0.01)
    assert found["of the known"] > found["true risk"] + 0.03
    assert found["mean risk"] == pytest.approx(found["true risk"], abs=0.01)


def test_from_simulated_records_to_the_risk_of_todays_patients(tmp_path):
    records = simulate_records(tmp_path / "records", 700)
    visits = build_visits(records, out=tmp_path / "visits.csv")
    study = phenocast.train(
        visits.path,
        target="outcome",
        recipe=["flare-demographic", "flare-lasso", "flare-forest"],
        subgroups=["info_subtype"],
        effort="quick",
        folds=3,
        repeats=1,
        jobs=1,
    )
    study.save(tmp_path / "run")
    auroc = {name: scores["auroc"]["estimate"] for name, scores in study.summary["recipes"].items()}
    assert 0.55 < auroc["flare-demographic"] < auroc["flare-lasso"]
    assert study.summary["cohort"]["subjects"] == visits.attrition["patients"].iloc[-1]
    assert "Codes on 2 or more dates" in (tmp_path / "run" / "report.html").read_text()

    def figure(name):
        return pd.read_csv(next((tmp_path / "run" / "figures").glob(f"*{name}.csv")))

    ratios = figure("recipe2-odds-ratios").set_index("Predictor")["Odds ratio"]
    assert ratios.filter(regex="^age").item() < 1 < ratios.filter(regex="^wbc").prod()
    assert {"All rows", "subtype: CD", "subtype: UC"} <= set(figure("gini-importance")["Rows"])

    latest = build_visits(records, latest=True, out=tmp_path / "latest.csv")
    risks = phenocast.load(tmp_path / "run" / "model.phenocast").predict(latest.path)
    assert len(risks) == latest.attrition["patients"].iloc[-1]
    assert 0.05 < risks["probability"].mean() < 0.35
