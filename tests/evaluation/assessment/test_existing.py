import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import phenocast
from phenocast import InputError
from phenocast.stats.benefit import net_benefit
from phenocast.stats.scored import Scored
from tests.clinic import PREDICTORS, clinic, trained


def test_the_gain_is_paired_on_the_rows_that_have_the_score():
    table = clinic(1500)[[*PREDICTORS, "ill", "old_test"]]
    table.loc[::5, "old_test"] = np.nan
    study = trained(
        "binary", table=table.assign(id=[f"p{i}" for i in table.index]), features=None, compare="old_test"
    )
    found = study.summary["compare"]
    rows = study.predictions.assign(
        old=lambda rows: table["old_test"][rows["sample_id"].str[1:].astype(int)].to_numpy()
    )
    folds = [part for _, part in rows.dropna(subset="old").groupby("fold")]
    ours = np.mean([roc_auc_score(part["truth"], part["probability"]) for part in folds])
    theirs = np.mean([roc_auc_score(part["truth"], -part["old"]) for part in folds])  # lower is worse

    assert "old_test" not in study.model.saved.schema.names and found["samples"] == 1200
    assert (found["existing"]["estimate"], found["gain"]["estimate"]) == approx((theirs, ours - theirs))
    assert found["gain"]["low"] > 0 and found["added"]["low"] > 0
    assert found["text"] in repr(study)
    assert {"compare", "compare-net-benefit"} <= {exhibit.name for exhibit in study.exhibits}


def test_a_model_adds_nothing_to_a_score_that_knows_more():
    table = clinic(600).assign(oracle=lambda table: np.exp(table["score"] / 3))
    table["ill"] = (table["score"] + np.random.default_rng(0).normal(0, 2, 600) > 20) * 1
    found = trained("binary", table=table, compare="oracle").summary["compare"]
    assert found["gain"]["high"] < 0 and abs(found["added"]["estimate"]) < 0.01
    assert found["net_benefit_gain"]["high"] < 0


@pytest.mark.parametrize("outcome", ["competing", "skewed"])
def test_validate_compares_any_outcome_and_says_whether_the_cohort_is_large_enough(outcome):
    study = phenocast.validate(trained(outcome).model, clinic(500, seed=1), compare="old_test")
    assert study.summary["compare"]["gain"]["estimate"] > 0.02 < study.summary["compare"]["added"]["estimate"]
    size = next(one.table for one in study.exhibits if one.name == "validation-size").set_index("Metric")
    assert size.loc["Calibration slope", "Subjects needed"] > 500
    assert any("too small for a precise validation" in finding.message for finding in study.findings)


@pytest.mark.parametrize(
    ("outcome", "column", "message"),
    [
        ("binary", "old_tset", "Did you mean 'old_test'"),
        ("binary", "grade", "needs numbers"),
        ("binary", "ill", "is the outcome"),
        ("classes", "old_test", "more than two classes"),
    ],
)
def test_what_cannot_be_compared_is_refused(outcome, column, message):
    with pytest.raises(InputError, match=message):
        trained(outcome, "ridge", compare=column)


def test_the_interval_of_net_benefit_covers_the_truth_with_repeated_subjects():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        risk = rng.random(150)
        rows = np.repeat(np.arange(150), 3)
        scored = Scored.of((rng.random(150) < risk)[rows], risk[rows], rows)
        (found,) = net_benefit(scored, np.array([0.3]), 1.96)
        covered += found.low < 0.35 < found.high  # the integral of (p - 0.3) / 0.7 from 0.3 to 1
    assert 0.92 < covered / 300 < 0.98


def test_the_gain_over_the_faecal_test_is_reported(shared_data):
    folder = shared_data / "cohorts" / "baxter"
    files = folder / "table.tsv.gz", folder / "metadata.tsv"
    options = {"recipe": "ridge", "effort": "quick", "repeats": 1, "jobs": 1}
    found = phenocast.train(*files, target="label", compare="fit_result", **options).summary["compare"]
    assert found["existing"]["estimate"] > 0.85 and found["gain"]["estimate"] < found["added"]["estimate"]
