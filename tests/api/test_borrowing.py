import numpy as np
import pytest

import phenocast
from phenocast import InputError
from tests import examples

QUICK = {"effort": "quick", "folds": 3, "repeats": 1, "jobs": 1}


@pytest.fixture(scope="module")
def data():
    return examples.gut(subjects=36, samples_per_subject=1, effect=1.5)


@pytest.fixture(scope="module")
def borrowed(data):
    return phenocast.train(**data, **QUICK, disease="CRC", leave_out="Feng_2015", recipe="auto,portable")


def test_the_score_without_the_atlas_is_that_of_a_run_that_does_not_borrow(data, borrowed):
    plain = phenocast.train(**data, **QUICK)
    assert "atlas" not in plain.summary
    assert "between_studies" in [exhibit.name for exhibit in plain.exhibits]
    lent = borrowed.summary["atlas"]
    assert lent["auroc_without"] == pytest.approx(
        plain.summary["recipes"]["auto"]["auroc"]["estimate"], abs=1e-4
    )
    assert lent["auroc_with"] == pytest.approx(
        borrowed.summary["recipes"]["auto"]["auroc"]["estimate"], abs=1e-4
    )


def test_studies_that_were_left_out_are_listed_and_not_used(borrowed):
    lent = borrowed.summary["atlas"]
    assert {"FengQ_2015", "PRJEB7774"} <= set(lent["left_out"])
    assert "Baxter_2016" in lent["used"]
    assert not set(lent["used"]) & set(lent["left_out"])


def test_the_report_says_what_public_studies_found_of_the_leading_taxa(borrowed):
    (table,) = (exhibit.table for exhibit in borrowed.exhibits if exhibit.name == "atlas_taxa")
    markers = table[table["Feature"].isin(examples.GUT_MARKERS[:4])]
    assert len(markers)
    assert set(markers["In cases"]) == {"higher"}
    assert markers["Reading"].str.endswith("this disease").any()


def test_a_small_cohort_gains_from_the_right_disease():
    small, new = examples.gut(24, 1, effect=1.5, seed=1), examples.gut(300, 1, effect=1.5, seed=2)
    models = [phenocast.train(**small, **QUICK, disease=disease).model for disease in (None, "crc")]
    alone, borrowing = (phenocast.validate(model, **new).summary["best_corrected"] for model in models)
    assert borrowing > alone


def test_covariates_with_gaps_enter_beside_the_atlas(data):
    metadata = data["metadata"].assign(fit=np.where(data["metadata"]["diagnosis"] == "case", 3.0, 0.0))
    metadata["fit"] += np.random.default_rng(0).normal(size=len(metadata))
    metadata.loc[::9, "fit"] = np.nan
    study = phenocast.train(**data | {"metadata": metadata}, **QUICK, disease="other", covariates="fit")
    assert study.importance["feature"][0] == "fit"


def test_validating_on_a_study_that_was_borrowed_from_is_flagged(borrowed):
    new = examples.gut(40, 1, seed=3)
    new["metadata"]["project"] = "PRJDB4176"
    messages = [one.message for one in phenocast.validate(borrowed.model, **new).findings]
    assert any("borrowed from" in message and "YachidaS_2019" in message for message in messages)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"recipe": "portable"}, "needs --disease"),
        ({"disease": "crhons"}, "Did you mean 'crohns'"),
        ({"disease": "crc", "recipe": "forest"}, "Only the recipes"),
        ({"disease": "crc", "positive": "control"}, "ill one"),
        ({"leave_out": "Baxter_2016"}, "Give --disease"),
        ({"disease": "crc", **examples.clinical(), "metadata": None}, "clinical table"),
    ],
)
def test_what_cannot_borrow_is_refused(data, options, problem):
    with pytest.raises(InputError, match=problem):
        phenocast.train(**data | QUICK | options)
