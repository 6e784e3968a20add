import numpy as np
import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.io import describe, read_cohort


def read(table, **options):
    return read_cohort(table, **{"target": "outcome", **options})


def test_columns_get_their_types(save, clinic):
    clinic["crp"] = ["<0,5", "?", "not collected", "haemolysed", *(f"{i},5" for i in range(36))]
    clinic["sex"] = [" Female", "MALE", *["female", "male"] * 19]
    clinic["glucose test"] = ["None", ">200", ">300", "None"] * 10
    clinic["diagnosis code"] = ["250.83", "V57", "E909", "428", "414"] * 8
    clinic["ward_id"] = [3, 5] * 20
    clinic["admitted"] = pd.date_range("2020-01-01", periods=40).strftime("%d.%m.%Y")
    typed = read(save("t.csv", clinic.to_csv(sep=";", index=False)), categorical=["AGE"]).clinical
    np.testing.assert_array_equal(typed["crp"][:5], [0.5, np.nan, np.nan, np.nan, 0.5])
    assert list(typed["sex"].cat.categories) == ["female", "male"]
    assert list(typed["glucose test"].cat.categories) == [">200", ">300", "None"]
    assert typed["admitted"][1] == pd.Timestamp("2020-01-02")
    assert {typed[name].dtype.name for name in ("age", "diagnosis code", "ward_id")} == {"category"}


def test_ids_and_folds_are_never_predictors(save, clinic):
    numbers = np.random.default_rng(0).permutation(40)
    table = clinic.assign(
        encounter_id=numbers * 7, serial=numbers + 100, fold_1=numbers % 5, name=[f"Ann {i}" for i in numbers]
    )
    cohort = read(save("t.csv", table.to_csv()))
    assert list(cohort.clinical) == ["age", "crp", "sex"]
    assert cohort.sample_ids[0] == str(numbers[0] * 7)
    assert {"fold_1", "name", "outcome"} <= set(cohort.metadata)


@pytest.mark.parametrize(
    "name",
    ["subject", "patient_nbr", "Participant ID", "host_subject_id", "ID_patient", "patient_name", "id"],
)
def test_a_subject_column_is_found_by_its_name(clinic, name):
    table = clinic.assign(**{name: np.arange(40) // 2})
    cohort = read(table)
    assert f"Grouped 40 samples into 20 subjects by column {name!r}." in cohort.notes
    assert len(set(cohort.sample_ids)) == 40
    ungrouped = read(table, subject="none")
    assert len(set(ungrouped.subjects)) == 40
    assert name in ungrouped.metadata
    assert name not in {*cohort.clinical, *ungrouped.clinical}


def test_only_whole_names_and_real_ids_make_subjects(clinic):
    cohort = read(clinic.assign(patient_age=[50, 60] * 20, donor=["yes", "no"] * 20))
    assert cohort.roles.subject is None
    assert {"patient_age", "donor"} <= set(cohort.clinical)


def test_blank_subjects_are_each_their_own(clinic):
    cohort = read(clinic.assign(subject=[None, "NA", "not collected", "p1", *["P1", "2"] * 18]))
    assert len(set(cohort.subjects)) == 5


def test_subject_columns_that_disagree_are_listed(clinic):
    table = clinic.assign(subject=np.arange(40) // 2, patient_id=np.arange(40) // 2 + 500)
    assert read(table).roles.subject == "subject"
    table["patient_id"] = np.arange(40) // 4
    with pytest.raises(InputError, match=r"'subject' \(20 subjects\), 'patient_id' \(10 subjects\)"):
        read(table)
    assert len(set(read(table, subject="Patient ID").subjects)) == 10


@pytest.mark.parametrize(
    ("negative", "positive"),
    [(0, 1), (False, True), ("No", "Yes"), ("control", "case"), ("Healthy", "CRC"), ("nonIBD", "IBD")],
)
def test_unmistakable_labels_need_no_positive(clinic, negative, positive):
    for labels in ([negative, positive], [positive, negative]):
        cohort = read(clinic.assign(outcome=labels * 20))
        assert cohort.classes == (str(negative), str(positive))
        assert cohort.y.tolist() == [label == positive for label in labels * 20]


def test_classes_can_be_chosen_and_a_missing_outcome_is_never_a_control(clinic):
    table = clinic.assign(outcome=["CD", "UC", "well", "other", "NA"] * 8)
    assert read(table).classes == ("CD", "UC", "other", "well")
    rest = read(table, positive=["cd", "UC"])
    assert rest.outcome.spec.values == (("other", "well"), ("CD", "UC"))
    assert len(rest) == 32
    both = read(table, positive="CD", negative="well")
    assert both.flow == (("in the table", 40), ("with an outcome", 32), ("in the chosen classes", 16))
    assert "Outcome 'outcome': positive is 'CD' (8); negative is 'well' (8)." in both.notes


@pytest.mark.parametrize(
    ("values", "options", "negative"),
    [
        (["yes", "no", "-", "."], {"positive": "yes"}, "no"),
        (["1", "0", "None", "-"], {}, "0"),
        (["+", "-", "?", "."], {}, "-"),
        (["severe", "None", "-", ""], {"positive": "severe"}, "None"),
    ],
)
def test_a_dash_or_none_is_an_outcome_only_where_it_can_be_one(clinic, values, options, negative):
    cohort = read(clinic.assign(outcome=values * 10), **options)
    assert cohort.outcome.spec.values == ((negative,), (values[0],))
    assert len(cohort) == 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "outcom"}, "no column 'outcom'.*Did you mean 'outcome'"),
        ({"target": "sex"}, "--positive 'female' or --positive 'male'"),
        ({"target": "crp", "outcome": "classes"}, "looks like a measurement"),
        ({"positive": ["maybe"]}, "no such value. It holds 'no', 'yes'"),
        ({"positive": ["yes", "no"]}, "single class"),
        ({"positive": ["yes"], "negative": ["YES"]}, "in both"),
        ({"where": {"outcome": ["yes"]}}, "single class"),
        ({"exclude": ["weight"]}, r"no column 'weight' \(--exclude\)"),
        ({"exclude": ["age", "crp", "sex"]}, "no column left"),
        ({"features": ["age", "outcome"]}, "is the target"),
        ({"time": "sex"}, "needs numbers or dates"),
        ({"kind": "microbes"}, "--kind cannot be"),
    ],
)
def test_a_wrong_option_is_refused_with_its_fix(clinic, options, cause):
    with pytest.raises(InputError, match=cause):
        read(clinic, **options)


def test_two_different_columns_of_one_name_are_refused(save):
    with pytest.raises(InputError, match="more than one column called 'age'"):
        read(save("t.csv", "age,age,outcome\n1,2,yes\n3,4,no\n"))


def test_roles_leave_the_predictors_but_subgroups_stay(clinic):
    table = clinic.assign(Hospital=["A", "a", "B", None] * 10, day=["2020-01-02", "2020-01-03"] * 20)
    cohort = read(table, time="day", subgroups=["sex"], where={"sex": ["Female"]})
    assert list(cohort.clinical) == ["age", "crp", "sex"]
    assert len(set(cohort.batches)) == 3
    assert set(cohort.times) == {18263, 18264}
    assert set(cohort.metadata["sex"]) == {"female"}
    assert "Hospital" in read(table, batch="none").clinical


def test_a_visit_table_keeps_its_descriptions_out_of_the_predictors(clinic):
    table = clinic.assign(
        patient_id=np.arange(40) // 4,
        date=pd.Timestamp("2020-01-01"),
        info_subtype="CD",
        info_horizon_days=183,
    )
    cohort = read(table)
    assert list(cohort.clinical) == ["age", "crp", "sex"]
    assert cohort.horizon == 183
    assert cohort.metadata["date"][0] == "2020-01-01"


def test_visits_share_their_patients_row_of_the_metadata(clinic):
    visits = clinic.drop(columns="outcome").assign(patient_id=np.arange(40) // 4)
    patients = pd.DataFrame(
        {"patient_id": range(10), "outcome": [0, 1] * 5, "stage": 3, "smoker": [0, 1] * 5}
    )
    cohort = read_cohort(visits, patients[::-1], target="outcome", covariates=["smoker"])
    assert cohort.y.tolist() == (visits["patient_id"] % 2).tolist()
    assert list(cohort.clinical) == ["age", "crp", "sex", "smoker"]


def test_the_users_frame_is_left_as_it_was(clinic):
    before = clinic.copy()
    read(clinic)
    pd.testing.assert_frame_equal(clinic, before)


def test_describe_lists_the_columns(clinic):
    lines = describe(clinic)
    assert lines[0] == "Read a clinical table (DataFrame): 40 rows and 4 columns."
    assert "  outcome: 'no' (20), 'yes' (20)" in lines
