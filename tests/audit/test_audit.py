import re
from typing import ClassVar

import numpy as np
import pytest

from phenocast._util.parallel import Runner
from phenocast.audit import audit, probe
from phenocast.audit.checks import run_checks
from phenocast.evaluation import cross_validation, evaluate
from phenocast.evaluation.assessment import assess
from phenocast.io import read_cohort
from phenocast.recipes.baselines import Forest
from tests.examples import clinical, microbiome


class CostlyForest(Forest):
    costly: ClassVar[bool] = True


def audited(cohort, recipe=Forest):
    evaluation = evaluate(cohort, {"model": recipe(trees=40)}, cross_validation(cohort), runner=Runner(1))
    return audit(evaluation, assess(evaluation), Runner(1))


def finding(result, code):
    (found,) = (finding for finding in result.findings if finding.code == code)
    return found


def test_independent_samples_need_no_refit():
    result = audited(read_cohort(**microbiome(samples_per_subject=1)))
    assert (result.findings, result.exhibits, result.summary) == ([], [], {})


def test_a_split_by_sample_would_have_found_signal_in_noise():
    result = audited(read_cohort(**microbiome(subjects=60, samples_per_subject=4, effect=0)))
    assert result.summary["by_sample"]["low"] > 0.9 and result.summary["by_subject"]["low"] < 0.5
    assert f"{result.summary['by_sample']['estimate']:.2f}" in finding(result, "repeated-subjects").message


def test_a_costly_recipe_on_a_large_cohort_is_audited_lightly_and_says_so(monkeypatch):
    monkeypatch.setattr(probe, "_MOST_ROWS", 400)
    result = audited(read_cohort(**clinical(subjects=400)), CostlyForest)
    message = finding(result, "repeated-subjects").message
    assert re.search(r"a forest standing in for model on [34]\d\d of the samples", message)


def test_cage_mates_passed_off_as_subjects_are_a_leak():
    data = microbiome(subjects=30, samples_per_subject=4, effect=0)
    data["metadata"] = data["metadata"].rename(columns={"subject": "cage"})
    found = finding(audited(read_cohort(**data, subject="none")), "split-by-group")
    assert found.severity == "leak" and "--subject cage" in found.message


@pytest.mark.parametrize(("taxa_effect", "marker_effect", "adds"), [(3, 0, True), (0, 2.5, False)])
def test_whether_the_taxa_add_anything(taxa_effect, marker_effect, adds):
    data = microbiome(subjects=100, samples_per_subject=1, effect=taxa_effect)
    ill = data["metadata"]["diagnosis"] == "case"
    data["metadata"]["marker"] = marker_effect * ill + np.random.default_rng(0).normal(size=100)
    result = audited(read_cohort(**data, covariates=["marker"]))
    scores = result.summary["added_value"]
    assert (
        (scores["gain"]["low"] > 0)
        == adds
        == finding(result, "added-value").message.startswith("The taxa add")
    )
    assert (scores["taxa_only"]["estimate"] > scores["covariates_only"]["estimate"]) == adds


def test_a_signal_that_differs_by_hospital_does_not_transfer():
    data = clinical(subjects=240, samples_per_subject=1, effect=0)
    table, site = data["table"], np.arange(240) % 3
    for code in range(3):
        table[f"marker{code}"] = 3.0 * (table["diagnosis"] == "case") * (site == code)
        table[f"marker{code}"] += np.random.default_rng(code).normal(size=240)
    table["hospital"] = np.array(["east", "north", "west"])[site]
    result = audited(read_cohort(**data))
    assert finding(result, "batch-transfer").severity == "warning"
    assert list(result.summary["leave_one_batch_out"]["batches"]) == ["east", "north", "west"]
    matrix = (
        result.exhibits[-1].table.pivot(index="Trained on", columns="Tested on", values="AUROC").to_numpy()
    )
    assert np.diag(matrix).min() > 0.9 and matrix[~np.eye(3, dtype=bool)].max() < 0.7


def test_a_batch_that_is_the_outcome_is_a_leak_and_cannot_be_left_out():
    data = microbiome(samples_per_subject=1)
    data["metadata"]["plate"] = data["metadata"]["diagnosis"].map({"case": "p1", "control": "p2"})
    cohort = read_cohort(**data, batch="plate")
    assert [found.code for found in run_checks(cohort) if found.severity == "leak"] == ["batch-confounded"]
    assert "cannot show" in finding(audited(cohort), "batch-transfer").message


def test_a_signal_that_fades_fails_forward_in_time():
    data = clinical(subjects=300, samples_per_subject=1)
    table = data["table"]
    table["day"] = np.arange(300)
    table.loc[210:, "diagnosis"] = np.random.default_rng(0).permutation(table.loc[210:, "diagnosis"])
    result = audited(read_cohort(**data, time="day"))
    assert finding(result, "time-transfer").severity == "warning"
    assert result.summary["forward_in_time"]["low"] < 0.5


def test_the_repeats_in_hmp2_stool_are_flagged(shared_data):
    folder = shared_data / "cohorts" / "hmp2-stool"
    result = audited(
        read_cohort(folder / "table.tsv.gz", folder / "metadata.tsv", target="label", batch="none")
    )
    assert "of 130 subjects" in finding(result, "repeated-subjects").message
    assert result.summary["by_sample"]["estimate"] > result.summary["by_subject"]["estimate"] + 0.2
