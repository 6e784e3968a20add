import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score

from phenocast.data.outcome import Classes
from phenocast.evaluation import Evaluation, Fold, FoldResult, Folds, Protocol, cross_validation
from phenocast.evaluation.assessment import assess
from phenocast.io import read_cohort
from phenocast.report import ReportContent, verdict, write_report
from tests.examples import clinical


@pytest.fixture(scope="module")
def cohort():
    return read_cohort(**clinical(subjects=300), subgroups=["sex", "age", "patient_id"], batch="race")


def scores(cohort, effect, seed=0, shift=0.0):
    """Calibrated, unless shifted."""
    noise = np.random.default_rng(seed).normal(size=len(cohort))
    return expit(max(effect, 0.1) * (effect * (cohort.y - 0.5) + noise) + shift)[:, None]


def evaluation(cohort, folds, **models):
    results = {
        label: [FoldResult(f.repeat, f.fold, f.test, p[f.test], 0.4 + f.fold / 50) for f in folds]
        for label, p in models.items()
    }
    return Evaluation(cohort, {}, folds, Protocol(), results)


def external(cohort, probabilities):
    rows = np.arange(len(cohort))
    return evaluation(
        cohort, Folds("external", (Fold(1, 1, rows[:0], rows),), "scoring"), saved=probabilities
    )


def table(assessment, name):
    return next(exhibit.table for exhibit in assessment.exhibits if exhibit.name == name)


def test_the_summary_can_be_recomputed_from_the_predictions(cohort):
    evaluated = evaluation(
        cohort, cross_validation(cohort, repeats=2), weak=scores(cohort, 0.5), good=scores(cohort, 2, 1)
    )
    assessment = assess(evaluated)
    summary = json.loads(json.dumps(assessment.summary, allow_nan=False))
    rows = evaluated.predictions().query("recipe == 'good'")
    by_fold = [
        roc_auc_score(part["truth"], part["probability"]) for _, part in rows.groupby(["repeat", "fold"])
    ]
    called = rows["probability"] >= 0.4 + rows["fold"] / 50

    assert summary["best"] == "good" and summary["cohort"]["subjects"] == 300
    metrics = summary["recipes"]["good"]
    assert metrics["auroc"]["estimate"] == approx(np.mean(by_fold)) == summary["best_corrected"]
    assert metrics["sensitivity"]["estimate"] == approx(recall_score(rows["truth"], called))
    assert len(metrics) == 17 and all(m["low"] < m["estimate"] < m["high"] for m in metrics.values())
    (comparison,) = table(assessment, "comparisons").to_dict("records")
    assert comparison["Behind by low"] > 0 and max(comparison["DeLong p"], comparison["Venkatraman p"]) < 0.01
    assert assessment.findings == []


def test_subgroups_and_batches_are_scored_but_ids_are_never_groups(cohort):
    p = scores(cohort, 1.5)
    assessment = assess(evaluation(cohort, cross_validation(cohort), model=p))
    subgroups = table(assessment, "subgroups").set_index("Group")
    women = (cohort.clinical["sex"] == "female").to_numpy()
    assert subgroups.loc["sex: female", "AUROC"] == approx(roc_auc_score(cohort.y[women], p[women]))
    assert [name.split(":")[0] for name in subgroups.index] == ["sex"] * 2 + ["age"] * 3
    assert table(assessment, "batches")["Samples"].sum() == len(cohort)
    assert table(assessment, "subgroup-tests")["Groups"][0] == "sex: female against male"


def test_the_luckiest_of_many_useless_recipes_is_no_signal(cohort):
    models = {f"model{seed}": scores(cohort, 0, seed) for seed in range(6)}
    assessment = assess(evaluation(cohort, cross_validation(cohort), **models))
    assert assessment.corrected.estimate < assessment.winner.score.estimate
    assert [finding.code for finding in assessment.findings] == ["no-signal"]
    assert verdict(ReportContent(assessment)).headline.startswith("No evidence")


def test_an_external_cohort_shows_and_repairs_a_shift_in_risk(cohort):
    assessment = assess(external(cohort, scores(cohort, 1.5, shift=1.5)))
    assert assessment.winner.inflation == 1
    assert "too high" in assessment.findings[0].message
    updated = table(assessment, "recalibration").set_index("Update").loc["Intercept"]
    assert updated["Intercept"] == approx(-1.5, abs=0.2) and updated["Mean predicted"] == approx(0.5)


def test_a_test_set_of_one_class_has_no_auroc_but_still_a_report(cohort, tmp_path):
    cases = cohort.take(np.flatnonzero(cohort.y))
    assessment = assess(external(cases, scores(cases, 2)))
    metrics = json.loads(json.dumps(assessment.summary, allow_nan=False))["recipes"]["saved"]
    assert metrics["auroc"]["estimate"] is None and metrics["sensitivity"]["low"] > 0.7
    write_report(ReportContent(assessment), tmp_path)
    assert "cannot show how well" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_three_classes_get_macro_and_per_class_metrics_and_a_confusion_matrix(cohort):
    y = cohort.groups % 3
    three = replace(cohort, outcome=Classes.of(y, ("CD", "UC", "control")))
    p = np.random.default_rng(0).dirichlet(np.ones(3), len(y)) * 0.7 + 0.3 * np.eye(3)[y]
    assessment = assess(evaluation(three, cross_validation(three, repeats=2), model=p))
    metrics = assessment.summary["recipes"]["model"]
    assert metrics["auroc"]["estimate"] == approx(
        np.mean([c["auroc"]["estimate"] for c in metrics["classes"].values()])
    )
    confusion = table(assessment, "confusion-matrix").set_index(["True class", "Called"])["Samples"]
    assert confusion["UC", "CD"] == ((y == 1) & (p.argmax(axis=1) == 0)).sum()
    assert "separates the 3 classes" in verdict(ReportContent(assessment)).headline
