"""Mess is counted, words are understood, and bad input is refused with its cause."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from phenocast._util.errors import InputError
from phenocast.cli import main
from phenocast.io.attrition import earlier_flow
from phenocast.io.tables import to_dates
from phenocast.io.tables.dates import BAD_DAY, EPOCH, NO_DAY
from phenocast.records import build_visits, load_task, vocabulary
from phenocast.records.cells import Batch, Calendar, numbers
from tests.records.people import enrolled, on, save_flat

TASK = load_task()
WORDS = vocabulary.Vocabulary(TASK)


@pytest.fixture
def records(tmp_path):
    people = {"007": enrolled().visit(300).tested(0, 4.0).given(9), "7": enrolled(sex="M")}
    return save_flat(people, tmp_path / "records")


def append(file, *lines):
    file.write_text(file.read_text() + "".join(f"{line}\n" for line in lines))


def test_unusable_rows_are_counted_by_reason(records):
    append(
        records / "labs.csv",
        "8,2015-01-01,K,4,mmol/L",
        "7,2015-02-30,K,4,mmol/L",
        "7,,K,4,mmol/L",
        "7,1960-01-01,K,4,mmol/L",
        "7,2015-01-01,K,41,mmol/L",
        "7,2015-01-01,K,4,g/cup",
        "7,2015-01-01,K,haemolysed,",
        "7,2015-01-01,TSH,2,mIU/L",
        "7,2015-01-01,Creatinine,88.42,µmol/L",
        "7,2015-01-01,CRP,<0.5,mg/dL",
    )
    append(records / "encounters.csv", "7,2015-01-05,pharmacy,")
    append(records / "diagnoses.csv", "7,2015-01-05,,")
    append(records / "medications.csv", "7,2015-01-05,prednisone,oraal,9", "7,2015-01-05,prednisone,IV,9")
    append(records / "patients.csv", "7,1970-06-15,male,white,,", ",1970-06-15,male,white,,")
    result = build_visits(records)
    assert {(table, reason): rows for table, reason, rows in result.unusable.to_numpy()} == {
        ("patients", "no patient id"): 1,
        ("patients", "repeated row"): 1,
        ("encounters", "unknown encounter type"): 1,
        ("diagnoses", "no code"): 1,
        ("medications", "unknown route"): 1,
        ("labs", "unknown patient"): 1,
        ("labs", "bad date"): 2,
        ("labs", "dated before birth"): 1,
        ("labs", "impossible value"): 1,
        ("labs", "unknown unit"): 1,
        ("labs", "no numeric value"): 1,
    }
    assert (result.rows_read["labs"], result.rows_not_needed["labs"]) == (11, 1)
    assert any("'K g/cup'" in warning for warning in result.warnings)
    row = result.table.set_index("patient_id").loc["7"]
    assert (row["creatinine"], row["crp"], row["sex"]) == (pytest.approx(1, abs=1e-4), 5, "male")


def test_a_warning_when_most_prescriptions_lack_a_supply(records):
    def warned():
        return [warning for warning in build_visits(records).warnings if "SUPPLY" in warning]

    append(records / "medications.csv", "7,2015-02-01,prednisone,oral,", "7,2015-02-01,omeprazole,oral,")
    assert not warned()
    append(records / "medications.csv", "7,2015-03-01,prednisone,oral,0")
    assert "2 of the 3" in warned()[0]


@pytest.mark.parametrize(
    ("code", "system", "expected"),
    [
        ("K50.90", None, "crohns"),
        (" k5190  ", "ICD-10-CM", "colitis"),
        ("5559   ", "9", "crohns"),
        ("0556.9", None, "colitis"),
        ("34000006", None, "crohns"),
        ("5559", "ICD10CM", None),
        ("55.5", None, None),
        ("69896004", None, None),  # a SNOMED code that starts like ICD-9's skin diseases
        ("LBBB", None, None),
        ("M35.3", None, "comorbidity"),
        ("M35.30", None, None),
        ("K50..00", None, None),  # Read's code for endometriosis
        ("K500.", None, None),
        ("L4A.0", None, "comorbidity"),
        ("34000006.0", None, "crohns"),
        ("K5000", "Read v2", None),
        ("555.9", "ICD9Proc", None),
        (None, None, None),
    ],
)
def test_codes(code, system, expected):
    assert WORDS.code_sets(code, system) == TASK.code_bits([expected])


@pytest.mark.parametrize(
    ("name", "route", "is_oral_steroid"),
    [
        ("PredniSONE 20mg tab", None, True),
        ("prednisone20mg", "By mouth", True),
        ("prednisolone sodium phosphate", "P.O.", True),
        ("hydrocortisone", "PO/NG", True),
        ("fludrocortisone", "oral", False),
        ("hydrocortisone 1% cream", "", False),
        ("budesonide/formoterol", None, False),
        ("budesonide", "oral inhalation", False),
        ("Solu-Medrol", "unknown", False),
    ],
)
def test_drugs(name, route, is_oral_steroid):
    is_steroid = WORDS.drug_sets(name) == TASK.drug_bits(["steroid"])
    assert (is_steroid and vocabulary.is_oral(name, route)) == is_oral_steroid


def test_tests_and_units():
    for unit in ("K/uL", "x10E3/µL", "10*9/L", "10³/mm3", "Thousand/mcL", None):
        assert WORDS.factor("Platelet count", unit) == 1
    assert WORDS.factor("6690-2", "cells/uL") == 0.001
    assert WORDS.factor("Glucose, serum", "MMOL/L") == 18.016
    assert np.isnan(WORDS.factor("albumin", "%"))
    assert WORDS.lab("urine sodium") == vocabulary.UNUSED


def days(*cells, order=None):
    return Calendar(order).days(Batch("labs.csv", {"date": pa.array(cells)}), "date")[0].tolist()


def test_dates():
    spellings = ["2015/2/3", "20150203", "3.2.2015", "03FEB2015", "Feb 3, 2015", "42038", "2015-02-03 23:59"]
    assert days(*spellings) == [(date(2015, 2, 3) - EPOCH).days] * len(spellings)
    assert days("", "NA", "9999-12-31", "soon", "1800-01-01") == [NO_DAY] * 3 + [BAD_DAY] * 2
    assert days("2/3/2015", "2/13/2015")[0] == days("3/2/15", order="day-first")[0] == days("2015-02-03")[0]
    with pytest.raises(InputError, match=r"labs.csv holds dates such as '2/3/2015'.*date_order"):
        days("2/3/2015", "4/5/2015")


@pytest.mark.parametrize("cell", ["25/03/55", "25.03.55", "25-Mar-55"])
def test_a_two_digit_year_is_the_same_in_records_and_tables(cell):
    assert days(cell) == days("1955-03-25")
    assert to_dates(pd.Series([cell])).tolist() == [pd.Timestamp("1955-03-25")]


def test_a_database_null_is_no_date_and_not_a_bad_one():
    assert days("\\N", "not recorded", "#N/A", "none") == days("") * 4


def test_numbers():
    def read(decimal, *cells):
        return numbers(Batch("labs.csv", {"value": pa.array(cells)}, decimal), "value").tolist()

    assert read(".", "4.1", "1,250", ">90", "1e2") == [4.1, 1250, 90, 100]
    assert read(",", "4,1", "1.250", "1.250,5") == [4.1, 1250, 1250.5]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("labs.csv", "patient_id,date,name,value\n7,2015-01-01,K,4\n", r"labs.csv has no column 'test'"),
        (
            "labs.csv",
            "patient_id,date,test,value\n" + "P7,2015-01-01,K,4\n" * 5,
            "No row of .*unknown patient",
        ),
        ("labs.parquet", "PAR1", "holds labs twice"),
        ("patients.csv", "patient_id,birth_year,sex\n7,1970,f\n7,1971,f\n", "disagree for patient '7'"),
        ("encounters.csv", "patient_id,date,type\n", "no usable encounters"),
    ],
)
def test_bad_records_are_refused_and_leave_the_old_table(records, tmp_path, file, content, message):
    (records / file).write_text(content)
    out = tmp_path / "visits.csv"
    out.write_text("earlier")
    with pytest.raises(InputError, match=message):
        build_visits(records, out=out, overwrite=True)
    assert out.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["records", "visits.csv"]


def test_a_table_that_loses_every_row_for_several_reasons_is_refused(records):
    rows = pd.read_csv(records / "encounters.csv", dtype=str).iloc[[0] * 6].assign(type="X")
    rows.iloc[0, rows.columns.get_loc("date")] = "soon"
    rows.to_csv(records / "encounters.csv", index=False)
    with pytest.raises(InputError, match="can be used: unknown encounter type"):
        build_visits(records)


def test_the_records_are_never_overwritten(records):
    with pytest.raises(InputError, match="records' own files"):
        build_visits(records, out=records / "encounters.csv", overwrite=True)
    assert (records / "encounters.csv").read_text().startswith("patient_id,date,type")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": "90"}, "Did you mean 'horizon_days'"),
        ({"horizon_days": "-1"}, "horizon_days: Input should be greater"),
        ({"cohort.codes": "[lupus]"}, "'lupus' is not defined under 'codes'"),
        ({"events.5.oral": "false"}, "no setting"),
        ({"predictors.previous_episodes": "age"}, "'age' is taken"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        load_task("ibd-flare", settings)


def test_another_disease_is_a_file(tmp_path):
    (tmp_path / "task.yaml").write_text(
        "horizon_days: 30\ncodes: {tb: {icd9: [010.10]}}\nevents: [{kind: diagnosis, codes: [tb]}]\n"
    )
    people = {"1": enrolled().coded(25, "01010"), "2": enrolled().coded(25, "0101")}
    table = build_visits(
        save_flat(people, tmp_path / "records"), tmp_path / "task.yaml", data_end=on(99)
    ).table
    assert table["outcome"].tolist() == [0, 1, 0, 0]


def test_the_command_writes_the_table_and_its_attrition(records, tmp_path, capsys):
    out = tmp_path / "visits.csv"
    with pytest.raises(SystemExit, match="0"):
        main(["visits", str(records), "--set", "horizon_days=90", "--out", str(out)])
    table = pd.read_csv(out, dtype=str, keep_default_na=False)
    assert table[["patient_id", "outcome", "info_horizon_days"]].to_numpy().tolist() == [
        ["7", "0", "90"],
        ["007", "1", "90"],
        ["007", "", "90"],
    ]
    assert "inside the window of 1 more. Allowing for those, the risk is 50.0%" in capsys.readouterr().out
    assert earlier_flow(out, 3)[0] == ("In the records (2 patients)", 5)
    assert earlier_flow(out, 2) == ()
