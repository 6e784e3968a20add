"""Flares in the IBD patients of HMP2, at the visits with a stool profile, with and without that profile."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.records.scores import trained
from phenocast.records import build_visits

TASK = Path(__file__).with_name("hmp2-flare.yaml")
WEEK_0 = pd.Timestamp("2014-01-01")
LABS = ["hbi", "sccai", "calprotectin", "crp", "esr"]


def save_flat(patients: pd.DataFrame, visits: pd.DataFrame, folder: Path) -> Path:
    visits = visits.assign(
        patient_id=visits["patient"], date=WEEK_0 + pd.to_timedelta(7 * visits["week"], "D")
    )
    keys, drugs = ["patient_id", "date"], [*visits.filter(like="drug_"), "immunosuppressants", "antibiotics"]
    taken = visits.melt(keys, drugs, "name")
    in_hospital = visits.filter(like="hospitalised").eq("Yes").any(axis=1)
    tables = {
        "patients": patients.assign(patient_id=patients["patient"], birth_year=WEEK_0.year - patients["age"]),
        "encounters": visits[keys].assign(
            type=in_hospital.map({True: "inpatient", False: "outpatient"}), sample_id=visits["metagenome"]
        ),
        "diagnoses": visits[keys].assign(
            code=visits["patient"].map(patients.set_index("patient")["diagnosis"])
        ),
        "medications": taken[taken["value"].notna() & ~taken["value"].isin(["No", "Never taken"])],
        "labs": visits.melt(keys, LABS, "test").dropna(),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def scores(data: Path, recipe: str, with_stool: bool) -> dict:
    patients, visits = (
        pd.read_csv(data / "records/hmp2" / f"{name}.tsv.gz", sep="\t") for name in ("patients", "visits")
    )
    stool = data / "cohorts/hmp2-stool/table.tsv.gz"
    with TemporaryDirectory() as scratch:
        table = build_visits(save_flat(patients, visits, Path(scratch)), TASK, jobs=1).table
    table = table[table["sample_id"].isin(pd.read_csv(stool, sep="\t", nrows=0))].reset_index(drop=True)
    table["fold"] = table["patient_id"].map(patients.set_index("patient")["fold"])
    flared = table[table["outcome"] == 1]
    counts = {
        "visits": len(table),
        "patients": table["patient_id"].nunique(),
        "visits before a flare": len(flared),
        "their patients": flared["patient_id"].nunique(),
        "censored": int(table["outcome"].isna().sum()),
    }
    return counts | trained(table, recipe, block={"stool": stool} if with_stool else {})


def measurements(data: Path) -> dict:
    runs = [("flare-lasso", False), ("flare-forest", False), ("auto", False), ("auto", True)]
    return {recipe + ", with stool" * stool: partial(scores, data, recipe, stool) for recipe, stool in runs}
