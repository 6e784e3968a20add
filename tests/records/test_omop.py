"""OMOP exports are read as the model's specification says."""

import pandas as pd
import pytest

from phenocast.records import build_visits

CROHNS, ILEITIS, ENDOMETRIOSIS, READ, ICD = 201606, 71, 72, 2_000_000_071, 73
AZATHIOPRINE, TABLET, OTHER_TABLET, URINE_GLUCOSE, EQUIVALENTS = 36_000_000, 81, 82, 91, 92
CONCEPTS = [
    (1, 'Cane 3" long', "HCPCS", "E1"),
    (CROHNS, "Crohn's disease", "SNOMED", "34000006"),
    (ILEITIS, "Ileitis", "SNOMED", "1000001"),
    (ENDOMETRIOSIS, "Endometriosis", "SNOMED", "1000002"),
    (READ, "Endometriosis", "Read", "K50..00"),
    (ICD, "Crohn's disease", "ICD10CM", "K50.90"),
    (AZATHIOPRINE, "azathioprine", "RxNorm", "1256"),
    (TABLET, "Brand 50 MG Oral Tablet", "RxNorm", "11"),
    (OTHER_TABLET, "omeprazole 20 MG", "RxNorm", "12"),
    (URINE_GLUCOSE, "Glucose in Urine", "LOINC", "2350-7"),
    (EQUIVALENTS, "microequivalent per liter", "UCUM", "10*-6.eq/L"),
    (2, '"Tube 9 wide', "HCPCS", "E2"),
]
COLUMNS = {
    "person": "person_id gender_concept_id year_of_birth",
    "death": "person_id death_date",
    "observation_period": "person_id observation_period_start_date observation_period_end_date",
    "visit_occurrence": "visit_occurrence_id person_id visit_concept_id visit_start_date "
    "visit_start_datetime",
    "condition_occurrence": "person_id condition_start_date condition_concept_id condition_source_concept_id "
    "condition_source_value visit_occurrence_id",
    "drug_exposure": "person_id drug_exposure_start_date drug_concept_id drug_source_value",
    "measurement": "person_id measurement_date measurement_concept_id measurement_source_value "
    "value_as_number unit_concept_id unit_source_value measurement_datetime",
    "procedure_occurrence": "person_id procedure_date procedure_concept_id",
    "concept_ancestor": "ancestor_concept_id descendant_concept_id",
}
EVERYONE = {"cohort": {}, "predictors.diagnoses": ["crohns"]}


def export(folder, concepts=True, **tables):
    """One person with one visit, unless `tables` say otherwise. The vocabulary is as Athena ships it."""
    usual = {
        "person": [(1, 8532, 1970)],
        "observation_period": [(1, "2015-01-01", "2022-12-31")],
        "visit_occurrence": [(1, 1, 9202, "2018-03-10")],
    }
    for name, rows in (usual | tables).items():
        frame = pd.DataFrame(rows, dtype=object)
        frame.set_axis(COLUMNS[name].split()[: frame.shape[1]], axis=1).to_csv(
            folder / f"{name}.csv", index=False
        )
    if concepts:
        lines = [("concept_id", "concept_name", "vocabulary_id", "concept_code"), *CONCEPTS]
        (folder / "CONCEPT.csv").write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))
    return folder


def visits(folder, **settings):
    return build_visits(folder, settings=EVERYONE | settings, jobs=1)


@pytest.mark.parametrize(
    ("standard", "source", "said", "has_hierarchy", "is_crohns"),
    [
        (ENDOMETRIOSIS, READ, "K50..00", False, False),
        (ENDOMETRIOSIS, 0, "K5000", True, False),
        (0, READ, "K5000", False, False),
        (0, 0, "K50..00", False, False),
        (CROHNS, READ, "J40..00", False, True),
        (ILEITIS, 0, "", True, True),
        (ILEITIS, ICD, "", False, True),
        (0, 0, "K50.90", True, True),
        (999, 998, "K5090  ", False, True),  # concepts that the export does not describe
    ],
)
def test_the_standard_concept_decides(tmp_path, standard, source, said, has_hierarchy, is_crohns):
    tables = {"concept_ancestor": [(CROHNS, CROHNS), (CROHNS, ILEITIS)]} if has_hierarchy else {}
    export(tmp_path, condition_occurrence=[(1, "2018-01-01", standard, source, said)], **tables)
    assert visits(tmp_path).table["crohns"].item() == is_crohns


def test_a_warning_where_the_hierarchy_might_have_matched(tmp_path):
    result = visits(export(tmp_path, condition_occurrence=[(1, "2018-01-01", ILEITIS, 0, "K50.00")]))
    assert not result.table["crohns"].item()
    assert any("add the concept_ancestor table" in warning for warning in result.warnings)


def test_a_set_of_icd_codes_alone_still_reads_source_values(tmp_path):
    export(tmp_path, condition_occurrence=[(1, "2018-01-01", ILEITIS, 0, "K50.00")])
    assert visits(tmp_path, **{"codes.crohns": {"icd10": ["K50*"]}}).table["crohns"].item()


@pytest.mark.parametrize(
    ("concept", "said", "is_treated"),
    [("3.6e+07", "RX-1", 1), (TABLET, "", 1), (OTHER_TABLET, "azathioprine", 0), (0, "Azathioprine", 1)],
)
def test_drugs_go_by_their_concept_and_its_ingredient(tmp_path, concept, said, is_treated):
    export(
        tmp_path, drug_exposure=[(1, "2018-01-01", concept, said)], concept_ancestor=[(AZATHIOPRINE, TABLET)]
    )
    assert visits(tmp_path).table["immunosuppressant"].item() == is_treated


@pytest.mark.parametrize("concepts", [False, True])
def test_a_listed_lab_is_not_matched_by_source_text(tmp_path, concepts):
    results = [(3004501, "Glucose", 85, 8840, ""), (URINE_GLUCOSE, "Glucose", 900, 8840, "")]
    export(tmp_path, concepts, measurement=[(1, "2018-03-10", *result) for result in results])
    assert visits(tmp_path).table["glucose"].item() == 85


@pytest.mark.parametrize(
    ("value", "unit", "said"),
    [(4.3, 9557, ""), (4300, EQUIVALENTS, ""), (4.3, 1, "mEq/L"), (4.3, 0, "mmol/l")],
)
def test_units(tmp_path, value, unit, said):
    export(tmp_path, measurement=[(1, "2018-03-10", 3023103, "", value, unit, said)])
    assert visits(tmp_path).table["potassium"].item() == pytest.approx(4.3)


def test_ids_however_they_were_written(tmp_path):
    export(
        tmp_path,
        person=[("2e+05", "8532.0", "1970.0")],
        death=[("200000.0", "2018-06-01"), (7, "2018-06-01")],
        observation_period=[(200000, "2015-01-01", "2022-12-31")],
        visit_occurrence=[(1, 200000, 9202, "2018-03-10"), ("3e+05", "2e+05", 9201, "2018-04-01")],
        condition_occurrence=[("2e+05", "2018-04-09", f"{CROHNS}.0", 0, "", "300000.0")],
    )
    result = visits(tmp_path)
    assert result.table[["patient_id", "sex", "info_duration_days", "info_status"]].to_numpy().tolist() == [
        ["200000", "female", 22, 1],
        ["200000", "female", 61, 2],
    ]
    assert result.unusable.to_numpy().tolist() == [["deaths", "unknown patient", 1]]


def test_time_outside_the_periods_is_unobserved(tmp_path):
    periods = [("2015-01-01", "2016-06-30"), ("2016-07-01", "2018-03-15"), ("2018-05-01", "2022-12-31")]
    days = ["2016-06-01", "2018-03-10", "2018-04-01", "2018-05-02"]
    export(
        tmp_path,
        observation_period=[(1, *period) for period in periods],
        visit_occurrence=[(i, 1, 9201, day) for i, day in enumerate(days)],
    )
    admission = {"events": [{"kind": "encounter", "types": ["inpatient"]}], "episode_gap_days": 0}
    result = visits(tmp_path, **admission)
    assert result.table["info_duration_days"].tolist() == [180, 5, 180]
    assert result.table["outcome"].isna().tolist() == [False, True, False]
    assert result.attrition.set_index("stage").loc["Within an observation period", "visits"] == 3
    assert len(visits(tmp_path, **admission, **{"cohort.washout_days": 365}).table) == 2


def test_everything_with_times_where_midnight_is_no_time(tmp_path):
    results = [(5.0, "09:30:00"), (6.0, "10:30:00"), (7.0, "00:00:00")]
    export(
        tmp_path,
        visit_occurrence=[(1, 1, 9202, "2018-03-10", "2018-03-10 10:00:00")],
        measurement=[
            (1, "2018-03-10", URINE_GLUCOSE, "", v, 8840, "", f"2018-03-10 {t}") for v, t in results
        ],
        procedure_occurrence=[(1, "2018-01-01", 55)],
        drug_exposure=[(1, "2018-01-01", OTHER_TABLET, "")],
    )
    row = visits(tmp_path, predictors={"all": {"min_patients": 1}}).table.iloc[0]
    assert row["lab_glucose_in_urine_91_mg_per_dl_max"] == 5
    assert row["code_concept_55_count"] == row["rx_omeprazole_count"] == 1


def test_no_observed_readmission_is_lost_in_real_records(shared_data):
    folder = shared_data / "records" / "omop-mimic-demo"
    stays = pd.read_csv(folder / "visit_occurrence.csv", parse_dates=["visit_start_date"])
    dates = stays[["person_id", "visit_start_date"]].drop_duplicates()
    pairs = dates.merge(stays[stays["visit_concept_id"].isin([9201, 262, 9203, 8870])], on="person_id")
    pairs = pairs[(pairs["visit_start_date_y"] - pairs["visit_start_date_x"]).dt.days.between(1, 180)]
    events = [{"kind": "encounter", "types": ["inpatient", "emergency"]}]
    assert visits(folder, events=events, episode_gap_days=0).positives == len(
        pairs.drop_duplicates(["person_id", "visit_start_date_x"])
    )
