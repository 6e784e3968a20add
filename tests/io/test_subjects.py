import numpy as np
import pandas as pd
import pytest

from phenocast.io import read_cohort
from tests.examples import microbiome
from tests.people import identifiers, patients, visits


def split_people(cohort, person):
    return pd.Series(cohort.subjects).groupby(person).nunique().gt(1).mean()


@pytest.mark.parametrize(
    ("name", "shape"),
    [("Hosp No", "b"), ("study_id", "b"), ("kto", "a"), ("кто", "d"), ("x", "f"), ("x", "g"), ("x", None)],
)
def test_the_subject_is_found_by_what_holds_still(name, shape):
    table, person = visits(patients(80))
    table[name] = identifiers(80)[shape].to_numpy()[person] if shape else person + 1
    cohort = read_cohort(table, target="outcome")
    assert (cohort.roles.subject, cohort.roles.batch) == (name, None)
    assert len(set(cohort.subjects)) == 80
    assert name not in cohort.clinical


def test_a_few_repeats_are_enough_and_an_id_of_visits_does_not_hide_them():
    person = np.concatenate([np.arange(185), np.arange(15)])
    table = patients().join(identifiers()[["b"]]).iloc[person].assign(patient_id=np.arange(200))
    assert read_cohort(table.reset_index(drop=True), target="outcome").roles.subject == "b"


def test_a_long_number_that_keeps_repeating_needs_nothing_to_hold_still():
    table = patients().assign(x=identifiers()["b"].to_numpy()[np.arange(200) // 4])
    assert read_cohort(table, target="outcome").roles.subject == "x"


def test_the_subject_of_a_microbiome_is_found_by_its_taxa():
    study = microbiome(40, 3)
    study["metadata"] = study["metadata"].rename(columns={"subject": "kto"}).drop(columns=["age", "sex"])
    assert read_cohort(**study).roles.subject == "kto"


def test_wards_diagnoses_and_scores_are_no_subjects():
    rng = np.random.default_rng(0)
    ward, score = rng.integers(0, 40, 400), rng.integers(0, 60, 400)
    table = patients(400).assign(
        sex=rng.choice(["f", "m"], 400),
        ward=[f"W{number}" for number in ward],
        beds=rng.integers(10, 60, 40)[ward],
        score=score,
        doubled=2 * score,
        related=score + rng.normal(0, 3, 400),
    )
    cohort = read_cohort(table, target="outcome")
    assert len(set(cohort.subjects)) == 400


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("each", [2, 5])
def test_look_alike_rows_are_kept_together_without_any_id(each, seed):
    table, person = visits(patients(100, seed), each, seed)
    cohort = read_cohort(table, target="outcome")
    assert cohort.roles.clustered
    assert split_people(cohort, person) <= 0.03
    assert len(set(cohort.subjects)) >= 75
    assert len(set(read_cohort(table, target="outcome", subject="none").subjects)) == len(table)


def test_look_alike_profiles_are_kept_together_without_any_id():
    study = microbiome(40, 3)
    person = study["metadata"].pop("subject").to_numpy()
    cohort = read_cohort(**study)
    assert split_people(cohort, person) <= 0.05
    assert len(set(cohort.subjects)) >= 35


@pytest.mark.parametrize("seed", range(4))
def test_correlated_and_rounded_columns_make_no_clusters(seed):
    rng = np.random.default_rng(seed)
    table = patients(100 * 3**seed, seed).round(0)
    table["bmi"] = (table["weight"] / table["height"] ** 2 * 1e4).round(1)
    table["pounds"], table["pressure"] = table["weight"] * 2.2, rng.choice([110, 120, 130], len(table))
    assert not read_cohort(table, target="outcome").roles.clustered
    assert not read_cohort(**microbiome(60, 1, effect=4, seed=seed)).roles.clustered


@pytest.mark.parametrize(
    "name", ["studyID", "study_name", "Centre", "center_id", "Kohorte", "BioProject", "Étude", "site name"]
)
def test_a_study_or_centre_is_the_batch(name):
    assert (
        read_cohort(patients().assign(**{name: ["A", "B", "C", "D"] * 50}), target="outcome").roles.batch
        == name
    )


def test_a_cohort_of_cases_is_no_batch():
    table = patients().assign(cohort=["cases", "controls"] * 100)
    assert read_cohort(table, target="outcome").roles.batch is None
