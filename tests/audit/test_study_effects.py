import numpy as np
import pandas as pd
import pytest

import phenocast
from tests import examples
from tests.people import patients

RUN = {"target": "outcome", "recipe": "ridge", "repeats": 1, "jobs": 1}


def studies(n_studies, signal=0.0, kind="classes"):
    """Each study has its own instrument and its own level of the outcome."""
    rng = np.random.default_rng(0)
    study = np.arange(90 * n_studies) % n_studies
    noise = rng.normal(size=(len(study), 4))
    table = pd.DataFrame(noise + 3 * np.eye(4)[study], columns=list("abcd")).assign(Zentrum=study)
    risk = np.where(study % 2, 1.5, -1.5) + signal * noise[:, 3] + rng.logistic(size=len(study))
    if kind == "time":
        return table.assign(outcome=rng.random(len(study)) < 0.8, days=np.exp(5 - risk / 2))
    return table.assign(outcome=risk if kind == "continuous" else (risk > 0) * 1)


@pytest.mark.parametrize("kind", ["classes", "continuous", "time"])
@pytest.mark.parametrize(("n_studies", "basis"), [(2, "within"), (3, "left-out")])
def test_recognising_the_study_is_no_signal(n_studies, basis, kind):
    study = phenocast.train(studies(n_studies, kind=kind), **RUN, duration="days" if kind == "time" else None)
    summary, chance = study.summary, 0 if kind == "continuous" else 0.5
    assert summary["best_corrected_interval"]["low"] > chance >= summary["headline"]["low"]
    assert summary["headline"]["basis"] == basis
    assert summary["verdict"].startswith("No evidence")
    assert "Pooled, where recognising the Zentrum can help" in summary["verdict"]
    assert "no-signal" in [finding.code for finding in study.model.saved.findings]


@pytest.mark.parametrize("n_studies", [2, 3])
def test_a_signal_within_studies_is_found(n_studies):
    study = phenocast.train(studies(n_studies, signal=2), **RUN)
    assert f"its AUROC is {study.summary['headline']['estimate']:.2f}" in study.summary["verdict"]
    assert "no-signal" not in [finding.code for finding in study.findings]


@pytest.mark.parametrize("blank", [None, "-", "keine"])
def test_a_column_that_only_cases_have_is_never_advised_and_leaks_if_used(blank):
    data = examples.microbiome(80, 1)
    metadata, rng = data["metadata"], np.random.default_rng(0)
    is_case = metadata["diagnosis"] == "case"
    metadata["Stadium"] = np.where(
        is_case & (rng.random(80) < 0.75), rng.choice(["T1", "T2", "T3"], 80), blank
    )
    metadata["drug"] = np.where(rng.random(80) < np.where(is_case, 0.8, 0.2), "a", "b")
    metadata["age"] += 40 * is_case
    run = {**RUN, **data}
    advice = " ".join(finding.message for finding in phenocast.train(**run).findings)
    assert "--covariates age" in advice
    assert advice.count("--covariates") == 1
    leaky = phenocast.train(**run, covariates="Stadium")
    assert leaky.summary["verdict"].startswith("Do not trust")
    assert "The taxa add to" not in str(leaky.summary["findings"])


def test_a_test_that_is_ordered_more_often_for_cases_is_no_leak():
    table = patients(300)
    ordered = np.random.default_rng(0).random(300) < np.where(table["outcome"], 0.7, 0.15)
    study = phenocast.train(table.assign(ferritin=table["ferritin"].where(ordered)), **RUN)
    assert "leak" not in [finding.severity for finding in study.findings]
