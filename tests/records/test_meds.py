"""MEDS is read as its converters from MIMIC-IV and OMOP write it."""

import pandas as pd
import pytest

from phenocast.records import build_visits

VISIT = "2019-02-01"
CODES = [
    ("LAB//RESULT//7//mEq/L", "Potassium", ["LOINC/2823-3"]),
    ("LAB//SPECIMEN_COLLECTED//7", "Potassium", ["LOINC/2823-3"]),
    ("SITE_LAB/K", None, ["LOINC/2823-3"]),
    ("SITE_RX/1", "methotrexate 2.5 mg", ["RxNorm/5"]),
    ("SITE_RX/2", None, ["RxNorm/6"]),
    ("RxNorm/6", "adalimumab", None),
    ("INFUSION_START//8", "infliximab Injection", ["RxNorm/9"]),
    ("SITE_VISIT/Stay", "Stay", ["Visit/IP"]),
    ("SITE_DX/1", None, ["SNOMED/1000001"]),
    ("SNOMED/1000001", None, ["SNOMED/34000006"]),
    ("PROCEDURE//ICD//9//5559", None, ["ICD9Proc/55.59"]),
]


def dataset(folder, *rows, shard=0):
    """Subject 1 with a visit, and rows that hold at least a code."""
    start = [{"code": "MEDS_BIRTH", "time": "1970-01-01"}, {"code": "Visit/OP"}]
    frame = pd.DataFrame([{"subject_id": 1, "time": VISIT} | row for row in (*start, *rows)])
    for name in ("data", "metadata"):
        (folder / name).mkdir(exist_ok=True)
    frame.assign(time=pd.to_datetime(frame["time"])).to_parquet(folder / "data" / f"{shard}.parquet")
    pd.DataFrame(CODES, columns=["code", "description", "parent_codes"]).to_parquet(
        folder / "metadata" / "codes.parquet"
    )
    return folder


def visits(folder, **settings):
    return build_visits(
        folder, settings={"cohort": {}, "predictors.diagnoses": ["crohns"]} | settings, jobs=1
    )


@pytest.mark.parametrize(
    ("row", "column", "expected"),
    [
        ({"code": "LAB//RESULT//7//mEq/L", "numeric_value": 3.9}, "potassium", 3.9),
        ({"code": "SITE_LAB/K", "numeric_value": 3.9, "unit": "UCUM/10*-3.eq/L"}, "potassium", 3.9),
        ({"code": "LOINC//2823-3", "numeric_value": 3.9, "unit": "8753"}, "potassium", 3.9),
        ({"code": "LOINC/1988-5", "text_value": "<0.3", "unit": "UCUM/mg/dL"}, "crp", 3),
        ({"code": "SITE_RX/1"}, "immunosuppressant", 1),
        ({"code": "SITE_RX/2"}, "immunosuppressant", 1),
        ({"code": "INFUSION_START//8"}, "immunosuppressant", 1),
        ({"code": "MEDICATION//Methotrexate//Administered"}, "immunosuppressant", 1),
        ({"code": "MEDICATION//Methotrexate//Not Given"}, "immunosuppressant", 0),
        ({"code": "SITE_DX/1"}, "crohns", 1),
        ({"code": "ICD10CM//K50.90//start"}, "crohns", 1),
        ({"code": "ICD10CM//K50.90//end"}, "crohns", 0),
        ({"code": "Read/K50..00"}, "crohns", 0),
        ({"code": "PROCEDURE//ICD//9//5559"}, "crohns", 0),
        ({"code": "Race/3", "time": None}, "race", "black"),
        ({"code": "RACE//8515", "time": None}, "race", "asian"),
        ({"code": "Gender/M", "time": None}, "sex", "male"),
    ],
)
def test_codes(tmp_path, row, column, expected):
    result = visits(dataset(tmp_path, row, {"code": "LAB//SPECIMEN_COLLECTED//7"}))
    assert result.table[column].item() == expected
    assert result.unusable.empty


@pytest.mark.parametrize(
    "code", ["CMS Place of Service/21", "SITE_VISIT/Stay", "Visit/ERIP", "Visit//9203//start"]
)
def test_admissions(tmp_path, code):
    dataset(tmp_path, *({"code": one, "time": "2019-03-01"} for one in (code, "ICD10CM/K50.90")))
    assert visits(tmp_path).table[["outcome", "info_duration_days"]].iloc[0].tolist() == [1, 28]


def test_a_drug_with_only_a_code_brings_a_warning_and_can_be_listed(tmp_path):
    dataset(tmp_path, {"code": "RxNorm/42"})
    assert any("no name" in warning and "RxNorm/42" in warning for warning in visits(tmp_path).warnings)
    assert visits(tmp_path, **{"drugs.immunosuppressant": ["RxNorm/42"]}).table["immunosuppressant"].item()


def test_a_shard_with_no_labs(tmp_path):
    dataset(tmp_path)
    dataset(tmp_path, {"code": "LOINC/2823-3", "numeric_value": 4.0}, shard=1)
    assert visits(tmp_path).table["potassium"].item() == 4


def test_follow_up_ends_with_each_patients_own_record(tmp_path):
    later = {"subject_id": 2, "code": "Visit/OP", "time": "2021-01-01"}
    dataset(tmp_path, {"code": "HOSPITAL_DISCHARGE//HOME", "time": "2019-02-11"}, later)
    result = visits(tmp_path)
    assert result.table["info_duration_days"].tolist() == [10, 0]
    assert result.table["outcome"].isna().all()
    assert any("follow_up=data_end" in warning for warning in result.warnings)
    assert visits(tmp_path, follow_up="data_end").table["info_duration_days"].tolist() == [180, 0]


def test_any_code_can_be_the_outcome(tmp_path):
    dataset(tmp_path, {"code": "ICU_ADMISSION//Medical", "time": "2019-02-03"})
    settings = {
        "codes.icu": {"other": ["ICU_ADMISSION*"]},
        "events": [{"kind": "diagnosis", "codes": ["icu"]}],
    }
    assert visits(tmp_path, **settings).table["outcome"].item() == 1
