"""`predictors: all`, and times of day."""

import numpy as np
import pandas as pd
import pytest

from phenocast._util.errors import InputError
from phenocast.records import Task, build, build_visits, catalogue, load_task

START, HOUR = pd.Timestamp("2020-01-01"), pd.Timedelta(hours=1)
TASK = Task.model_validate({"horizon_days": 2, "events": [{"kind": "death"}], "predictors": "all"})
WINDOWS = {"predictors.all.windows_days": ["6h", 1]}


def records(rng, n=25, first_hour=0, last_hour=96):
    """Times lie on a grid of three hours, so that ties and the ends of windows are common."""

    def rows(count, **choices):
        hours = rng.choice([h for h in range(1, 97, 3) if first_hour <= h <= last_hour], count * n)
        columns = {name: rng.choice(values, count * n) for name, values in choices.items()}
        return pd.DataFrame(
            {"patient_id": rng.integers(n, size=count * n), "date": START + hours * HOUR, **columns}
        )

    return {
        "patients": pd.DataFrame({"patient_id": range(n), "birth_year": 1960, "sex": "f"}),
        "encounters": rows(4, type=["outpatient", "inpatient"]),
        "diagnoses": rows(5, code=["E11.9", "E1165", "I10"]),
        "medications": rows(3, name=["Aspirin 81 MG", "aspirin 325mg tablet", "heparin"]),
        "labs": rows(20, test=["sodium", "urea"], value=np.arange(100, 150) / 10),
    }


def built(tables, folder, task=TASK, suffix="csv", **options):
    folder.mkdir(exist_ok=True)
    for name, frame in tables.items():
        getattr(frame, f"to_{suffix}")(folder / f"{name}.{suffix}", index=False)
    return build_visits(folder, task, **{"jobs": 1, "data_end": "2021-01-01"} | options)


def naive(results, visit):
    """One lab's columns, from one patient's results."""
    known = results[results["date"] <= visit].sort_values(["date", "value"])
    ago, values = ((visit - known["date"]) / (24 * HOUR)).to_numpy(), known["value"].to_numpy()
    row = {"recency": 0}
    if len(known):
        row = {"recency": 1 / (1 + ago[-1]), "first": values[0], "last": values[-1]}
    for suffix, days in (("", np.inf), ("_6h", 0.25), ("_1d", 1)):
        inside, when = values[ago < days], -ago[ago < days]
        row[f"count{suffix}"] = len(inside)
        if len(inside):
            row |= {f"{name}{suffix}": getattr(inside, name)() for name in ("min", "max", "mean")}
        if len(set(when)) > 1:
            row[f"slope{suffix}"] = np.polyfit(when, inside, 1)[0]
    return row


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_summaries_equal_a_naive_version(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(build, "WEIGHT_AT_ONCE", 500)
    tables = records(np.random.default_rng(0))
    table = built(tables, tmp_path, suffix=suffix, settings=WINDOWS).table
    assert len(table) == len(tables["encounters"].drop_duplicates(["patient_id", "date"]))
    sodium, codes = tables["labs"].query("test == 'sodium'"), tables["diagnoses"].assign(value=0)
    drugs = tables["medications"].assign(value=0)
    for name, rows in (
        ("lab_sodium", sodium),
        ("dx_E119", codes[codes["code"] == "E11.9"]),
        ("dx_E11x", codes[codes["code"] != "I10"]),
        ("rx_aspirin", drugs[drugs["name"] != "heparin"]),
    ):
        found = table.filter(regex=f"^{name}_").rename(
            columns=lambda column, name=name: column[len(name) + 1 :]
        )
        visits = zip(table["patient_id"].astype(int), table["date"], strict=True)
        expected = pd.DataFrame([naive(rows[rows["patient_id"] == who], when) for who, when in visits])
        assert found.shape[1] == (18 if name == "lab_sodium" else 4)
        np.testing.assert_allclose(found, expected[found.columns], rtol=1e-5, atol=1e-6)
    assert "dx_I10x_count" not in table


@pytest.mark.parametrize("seed", range(5))
def test_changing_anything_after_a_visit_changes_none_of_its_predictors(tmp_path, seed):
    rng = np.random.default_rng(seed)
    hour = int(rng.integers(20, 70))
    cut, tables, future = START + hour * HOUR, records(rng), records(rng, first_hour=hour + 1)
    changed = {
        name: pd.concat([future[name], rows[rows["date"] <= cut]])
        for name, rows in tables.items()
        if "date" in rows
    }
    changed["labs"].loc[changed["labs"]["date"] > cut, "value"] *= 50
    changed["patients"] = tables["patients"].assign(death_date=cut + HOUR, last_contact_date=cut + HOUR)
    listed = {
        "codes.diabetes": {"icd10": ["E11*"]},
        "events": [{"kind": "encounter", "types": ["inpatient"], "codes": ["diabetes"]}],
        "predictors.previous_episodes": "admissions",
        "predictors.diagnoses": ["diabetes"],
        "predictors.labs.urea": {},
    }
    first = built(tables, tmp_path / "first", settings=listed)
    before, after = (
        table[table["date"] <= cut].filter(regex="^(?!outcome|info_)")
        for table in (first.table, built(changed, tmp_path / "changed", first.task).table)
    )
    assert len(before) > 15 and before.shape[1] > 60
    pd.testing.assert_frame_equal(
        before.reset_index(drop=True), after.reset_index(drop=True), check_exact=True
    )


def test_records_that_no_row_may_know_choose_no_column(tmp_path):
    rng = np.random.default_rng(0)
    tables, later = records(rng, last_hour=48), records(rng, first_hour=49)
    first = built(tables, tmp_path / "first").table
    tables["diagnoses"] = pd.concat([tables["diagnoses"], later["diagnoses"].assign(code="I11")])
    tables["labs"] = pd.concat([tables["labs"], later["labs"].assign(unit="g/L")])
    pd.testing.assert_frame_equal(built(tables, tmp_path / "more").table, first)


def one_patient(**tables):
    columns = {"encounters": "type", "labs": "test value unit", "diagnoses": "code"}
    frames = {
        name: pd.DataFrame(rows, columns=["date", *columns[name].split()]) for name, rows in tables.items()
    }
    frames["patients"] = pd.DataFrame({"birth_year": [1960], "sex": "f"})
    return {name: frame.assign(patient_id=1) for name, frame in frames.items()}


def test_a_date_with_no_time_is_known_at_its_end(tmp_path):
    tables = one_patient(
        encounters=[("2020-01-01 9:30 pm", "outpatient"), ("2020-01-02", "outpatient")],
        labs=[
            ("2020-01-01T23:00+02:00", "k", 1, ""),
            ("2020-01-01", "k", 2, ""),
            ("2020-01-02 23:00", "k", 3, ""),
        ],
    )
    table = built(tables, tmp_path, settings={"predictors.all.min_patients": 1}).table
    assert table["lab_k_last"].tolist() == [1, 3]


def test_a_diagnosis_with_no_time_is_no_outcome_of_its_own_days_visit(tmp_path):
    visits = [("2020-01-01 12:00", "outpatient"), ("2020-01-02 12:00", "outpatient")]
    tables = one_patient(encounters=visits, diagnoses=[("2020-01-02", "I10")])
    settings = {"codes.bp": {"icd10": ["I10"]}, "events": [{"kind": "diagnosis", "codes": ["bp"]}]}
    table = built(tables, tmp_path, settings=settings).table
    assert table[["outcome", "info_duration_days"]].to_numpy().tolist() == [[1, pytest.approx(1.5, abs=1e-4)]]


def test_units_are_converted_or_kept_apart_and_answers_are_codes(tmp_path):
    results = [
        ("glucose", 90, "mg/dL"),
        ("Glucose", 100, "MG/DL"),
        ("glucose", 1.1, "g/L"),
        ("glucose", 90, "mg/dL"),
    ]
    results += [("glucose", 5, "mmol/L"), ("culture", "Positive", "")]
    tables = one_patient(
        encounters=[("2020-01-01", "outpatient")], labs=[("2020-01-01", *r) for r in results]
    )
    row = built(tables, tmp_path, settings={"predictors.all.min_patients": 1}).table.iloc[0]
    assert row[["lab_glucose_mg_per_dl_max", "lab_glucose_mg_per_dl_min"]].tolist() == [110, 90]
    assert (row["lab_glucose_mmol_per_l_last"], row["lab_culture_is_positive_count"]) == (5, 1)


def test_the_saved_task_gives_other_records_the_same_columns(tmp_path):
    tables = records(np.random.default_rng(1))
    tables["diagnoses"].loc[0, "code"] = "Q99"
    first = built(
        tables, tmp_path / "first", out=tmp_path / "visits.csv", settings={"predictors.labs.urea": {}}
    )
    columns = pd.read_csv(first.path).filter(regex="^(?!outcome|info_(duration|status))").columns.tolist()
    assert not [name for name in columns if "Q99" in name]
    other = one_patient(encounters=[("2020-01-01", "outpatient")], labs=[("2020-01-01", "sodium", 3, "")])
    today = built(other, tmp_path / "other", tmp_path / "visits.csv.task.yaml", latest=True).table
    assert today.columns.tolist() == columns
    assert today["lab_sodium_last"].item() == 3
    assert load_task(tmp_path / "visits.csv.task.yaml") == first.task


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("24 HR Metformin hydrochloride 500 MG Oral Tablet", "rx_metformin_hydrochloride"),
        ("lisinopril 10 MG / hydrochlorothiazide 12.5 MG", "rx_lisinopril_hydrochlorothiazide"),
        ("Vitamin B12 1000mcg", "rx_vitamin_b12"),
        ("drug 17", "rx_drug_17"),
    ],
)
def test_drug_names(name, expected):
    assert catalogue.drug(name).name == expected


def test_the_long_layout(tmp_path):
    (tmp_path / "events.tsv").write_text(
        "patient\ttime\tvariable\tvalue\n7\t0\tHR\t60\n7\t2880\tHR\t80\n7\t2881\tHR\t99\n8\t30\tAge\t50\n"
    )
    table = build_visits(tmp_path, "icu-48h", settings={"predictors.all.min_patients": 1}).table
    assert table[["patient_id", "lab_hr_last", "lab_hr_slope"]].iloc[0].tolist() == ["7", 80, 10]
    assert "outcome" not in table and len(table) == 2
    with pytest.raises(InputError, match="time_unit=minutes"):
        build_visits(tmp_path, TASK)
