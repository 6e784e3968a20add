import numpy as np
import pandas as pd
import pytest

import phenocast
from phenocast.data.schema import Schema
from phenocast.io import read_cohort
from phenocast.io.matching.overlap import marked_rows, marks_of
from tests import examples
from tests.people import patients

RUN = {"recipe": "ridge", "repeats": 1, "folds": 2, "jobs": 1}


def messages(study, code):
    return [finding.message for finding in study.findings if finding.code == code]


@pytest.fixture(scope="module")
def gut():
    data = examples.microbiome(90, 2, effect=0)
    model = phenocast.train(data["table"].iloc[:, :80], data["metadata"], target="diagnosis", **RUN).model
    return model, data["table"], data["metadata"]


def disguised(table, metadata):
    """Renamed, reordered both ways, and as rounded percentages."""
    names = {name: f"X{number}z" for number, name in enumerate(table.columns[::-1])}
    shares = (100 * table / table.sum()).round(4).iloc[::-1, ::-1].rename(columns=names)
    return shares, metadata.assign(sample_id=metadata["sample_id"].map(names))


def test_training_samples_are_left_out_however_disguised(gut):
    model, table, metadata = gut
    study = phenocast.validate(model, *disguised(table.iloc[:, 60:], metadata))
    assert messages(study, "training-overlap")[0].startswith("20 of these 120 samples were used to train")
    clean = phenocast.validate(model, table.iloc[:, 80:], metadata)
    assert study.summary["best_corrected"] == pytest.approx(clean.summary["best_corrected"], abs=0.01)
    assert not messages(clean, "training-overlap")
    assert any(text.startswith("When this model was trained") for text in messages(clean, "no-signal"))


def test_a_training_subjects_new_sample_is_left_out_too(gut):
    model, table, metadata = gut
    table = table.iloc[:, 78:].copy()
    table.iloc[:, 0] = np.random.default_rng(0).permutation(table.iloc[:, 0])
    study = phenocast.validate(model, table, metadata)
    assert "1 more come from the same subjects" in messages(study, "training-overlap")[0]
    assert study.summary["cohort"]["samples"] == 100


def test_the_training_cohort_itself_is_refused(gut):
    model, table, metadata = gut
    with pytest.raises(phenocast.InputError, match=r"80 of these 86 samples.*No evidence of signal"):
        phenocast.validate(model, *disguised(table.iloc[:, :86], metadata))


def test_clinical_rows_are_found_also_in_other_units():
    table = patients(400)
    model = phenocast.train(table[:200], target="outcome", **RUN).model
    mixed = table[170:].sample(frac=1, random_state=0)
    assert phenocast.validate(model, mixed).summary["cohort"]["samples"] == 200
    with pytest.raises(phenocast.InputError, match="200 of these 200"):
        phenocast.validate(model, table[:200].assign(height=lambda t: t["height"] * 1.03))


def test_rows_of_few_values_cannot_be_listed_from_their_marks():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 50, (300, 3)), columns=list("abc")).assign(outcome=[0, 1] * 150)
    cohort = read_cohort(table, target="outcome")
    X = Schema.of(cohort).matrix(cohort)
    marks = marks_of(Schema.of(cohort), X, cohort.groups)
    assert marked_rows(marks, X)[0].all()
    every_row = np.indices((50, 50, 50)).reshape(3, -1).T.astype(float)
    assert marks[0].found(marks[0].keys(every_row)).sum() > 10 * len(X)
