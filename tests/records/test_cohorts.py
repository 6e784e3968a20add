"""Who is in a cohort, and how each visit's follow-up ends."""

import numpy as np
import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.records import Task, build_visits, load_task
from tests.records.people import DAY_0, Person, on, save_flat

DIABETES = Task.model_validate(
    {
        "horizon_days": 100,
        "codes": {"diabetes": {"icd10": ["E11*"]}, "cancer": {"icd10": ["C*"]}},
        "drugs": {"insulin": ["insulin"]},
        "events": [{"kind": "diagnosis", "codes": ["diabetes"]}],
    }
)
DEATH = {"events": [{"kind": "death"}]}
NO_EVENT = (100, 0)


def diabetic():
    return Person().visit(0, 50, 60, 300).coded(50, "E11.9").coded(320, "E11.9")


# A patient, settings, the stage that they add, and the rows as {day: (duration, status)}.
CASES = {
    "first occurrence": (diabetic(), {}, "Without the diagnosis so far", {0: (50, 1)}),
    "recurrences": (
        diabetic(),
        {"cohort.first_occurrence": False},
        None,
        {0: (50, 1), 50: NO_EVENT, 60: NO_EVENT, 300: (20, 1)},
    ),
    "free of it lately": (
        diabetic(),
        {"cohort": {"first_occurrence": False, "event_free_days": 10}},
        "No event in the 10 days before",
        {0: (50, 1), 300: (20, 1)},
    ),
    "first admission": (
        Person().visit(0, 20).visit(10, type="inpatient"),
        {"events": [{"kind": "encounter", "types": ["inpatient"]}], "cohort.first_occurrence": True},
        "Without the outcome so far",
        {0: (10, 1)},
    ),
    "excluded from the code on": (
        Person().visit(0, 10, 500).coded(10, "C50"),
        {"cohort.exclude_codes": ["cancer"]},
        "No code for cancer so far",
        {0: NO_EVENT},
    ),
    "excluded for a while": (
        Person().visit(30, 31).given(0, "Insulin glargine"),
        {"cohort": {"exclude_drugs": ["insulin"], "exclude_days": 30}},
        "No drug for insulin in the 30 days before",
        {31: NO_EVENT},
    ),
    "washout": (
        Person().tested(0, 4).visit(364, 365),
        {"cohort.washout_days": 365},
        "Observed for 365 days before",
        {365: NO_EVENT},
    ),
    "gap": (
        Person().visit(19, 20).coded(50, "E11"),
        {"gap_days": 30},
        "Still at risk after the gap of 30 days",
        {19: (31, 1)},
    ),
    "lost in the gap": (Person(last_contact=40).visit(0, 11), {"gap_days": 30}, None, {0: (40, 0)}),
    "one index date": (
        Person().visit(0, 40, 50),
        {"cohort": {"index": "first", "washout_days": 30}},
        "The first such visit of each patient",
        {40: NO_EVENT},
    ),
    "no second chance at an index date": (
        Person().visit(0, 200).coded(5, "E11"),
        {"cohort": {"index": "first", "first_occurrence": False}, "gap_days": 30},
        None,
        {},
    ),
    "admissions, two days in": (
        Person().visit(0).visit(10, type="inpatient").coded(20, "E11"),
        {"cohort": {"visit_types": ["inpatient"], "delay_days": "48h"}},
        "Inpatient visits",
        {12: (8, 1)},
    ),
    "a result over a limit": (
        Person().visit(0).tested(5, 5.4).tested(9, 5.5),
        {"events": [{"kind": "lab", "lab": "potassium", "at_least": 5.5}], "predictors.labs.potassium": {}},
        None,
        {0: (9, 1)},
    ),
    "death competes": (Person(death=30).visit(0, 31), {}, None, {0: (30, 2)}),
    "an event on the day of death": (Person(death=30).visit(0).coded(30, "E11"), {}, None, {0: (30, 1)}),
    "lost, then dead": (Person(death=30, last_contact=10).visit(0), {}, None, {0: (10, 0)}),
    "a death after the last contact": (Person(death=30, last_contact=0).visit(0), DEATH, None, {0: (30, 1)}),
    "alive until a later death": (Person(death=300, last_contact=0).visit(0), DEATH, None, {0: NO_EVENT}),
    "death ends an episode of events": (
        Person(death=30).visit(10).coded(10, "E11"),
        {
            "events": [*DEATH["events"], DIABETES.events[0]],
            "episode_gap_days": 90,
            "cohort.first_occurrence": False,
        },
        None,
        {10: (20, 1)},
    ),
    "to the own record": (Person().visit(0).tested(7, 4), {"follow_up": "own_record"}, None, {0: (7, 0)}),
    "to the end of the data": (
        Person(last_contact=5).visit(0),
        {"follow_up": "data_end"},
        None,
        {0: NO_EVENT},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_rules(tmp_path, name):
    person, settings, stage, expected = CASES[name]
    result = build_visits(
        save_flat({"1": person}, tmp_path), DIABETES, settings=settings, data_end=on(900), jobs=1
    )
    rows = result.table.itertuples()
    assert {
        (row.date.date() - DAY_0).days: (row.info_duration_days, row.info_status) for row in rows
    } == expected
    assert stage is None or result.attrition.set_index("stage").loc[stage].tolist() == [1, len(expected)]


def test_those_who_have_the_outcome_are_not_scored_either(tmp_path):
    folder = save_flat({"1": diabetic(), "2": Person().visit(0, 9)}, tmp_path)
    assert build_visits(folder, DIABETES, latest=True).table["patient_id"].tolist() == ["2"]


def test_a_visit_keeps_the_id_of_its_sample(tmp_path):
    folder = save_flat({"1": Person().visit(0, 9, 9)}, tmp_path)
    encounters = pd.read_csv(folder / "encounters.csv")
    encounters.assign(sample_id=[None, None, "S1"]).to_csv(folder / "encounters.csv", index=False)
    assert build_visits(folder, DIABETES).table["sample_id"].fillna("").tolist() == ["", "S1"]


def test_the_risk_allows_for_loss_and_for_death(tmp_path):
    rng, n = np.random.default_rng(0), 6000
    onset, death, loss = (np.ceil(rng.exponential(mean, n)).astype(int) for mean in (200, 400, 120))
    end = np.minimum(death, loss)
    people = {
        str(i): Person(death=int(death[i]) if death[i] <= loss[i] else None, last_contact=int(end[i])).visit(
            0
        )
        for i in range(n)
    }
    for i in np.flatnonzero(onset <= end):
        people[str(i)].coded(int(onset[i]), "E11")
    result = build_visits(save_flat(people, tmp_path), DIABETES, jobs=1)
    assert result.censored > 0.35 * n
    assert result.risk == pytest.approx(np.mean(onset <= np.minimum(death, 100)), abs=0.015)
    assert result.table["outcome"].mean() > result.risk + 0.05


def test_five_year_mortality_in_the_pbc_trial(shared_data, tmp_path):
    trial = pd.read_csv(shared_data / "outcomes" / "survival" / "pbc.tsv.gz", sep="\t")
    people = {
        str(row.id): Person(death=row.time if row.event else None, last_contact=row.time).visit(0)
        for row in trial.itertuples()
    }
    result = build_visits(save_flat(people, tmp_path), DIABETES, settings=DEATH | {"horizon_days": 1826})
    assert result.risk == pytest.approx(1 - 0.703, abs=5e-4)  # R's survfit


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gap_days": 100}, "less than horizon_days"),
        ({"events": []}, "events is empty"),
        ({"horizon_days": "6h", "times": "days"}, "needs times: exact"),
        ({"cohort.exclude_codes": ["gout"]}, "'gout' is not defined"),
        ({"predictors": "everything"}, "predictors"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        load_task(DIABETES, settings)


def test_the_callers_settings_are_left_as_they_were():
    settings = {"cohort": {}, "cohort.min_age": 40}
    assert load_task(DIABETES, settings).cohort.min_age == 40
    assert settings["cohort"] == {}
