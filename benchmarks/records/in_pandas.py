"""The ibd-flare visit table in vectorised pandas, as the peer for speed.

It reads with Arrow into categories, interprets each distinct name once, and has no loop over patients.
It covers what simulated records hold, and gives the same table for them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from phenocast.records import load_task, vocabulary

TASK = load_task("ibd-flare")
KEYS = ["patient", "date"]
TEXT = ["patient_id", "type", "code", "name", "route", "test", "unit"]


def visit_table(folder: Path) -> pd.DataFrame:
    words = vocabulary.Vocabulary(TASK)
    patients = (
        _read(folder, "patients").astype({"patient_id": "str"}).sort_values("patient_id", ignore_index=True)
    )
    encounters, diagnoses, drugs, labs = (
        _usable(_read(folder, name), patients) for name in ("encounters", "diagnoses", "medications", "labs")
    )
    encounters["outpatient"] = encounters["type"] == "outpatient"
    encounters["hospital"] = encounters["type"].isin(["inpatient", "emergency"])
    visits = encounters.groupby(KEYS, as_index=False)[["outpatient", "hospital"]].max()

    diagnoses["sets"] = _meaning(words.code_sets, diagnoses["code"])
    for name in TASK.codes:
        diagnoses[name] = diagnoses["sets"] & TASK.code_bits([name]) != 0
    ibd = diagnoses[diagnoses["crohns"] | diagnoses["colitis"]]
    coded = ibd[KEYS].drop_duplicates().merge(visits, how="left", on=KEYS).sort_values(KEYS)
    by_patient = coded.groupby("patient")["date"]
    patients["index"] = by_patient.min()
    patients["second"] = coded[by_patient.cumcount() == 1].set_index("patient")["date"]
    patients["in_clinic"] = coded[coded["outpatient"].eq(True)].groupby("patient")["date"].min()
    patients["entry"] = patients[["second", "in_clinic"]].max(axis=1, skipna=False)
    has = ibd.groupby("patient")[["crohns", "colitis"]].max()
    subtypes = np.select([~has["colitis"], ~has["crohns"]], ["CD", "UC"], "indeterminate")
    patients["subtype"] = pd.Series(subtypes, has.index, dtype="category")
    patients["sex"] = patients["sex"].map(vocabulary.sex).astype("category")

    sets = _meaning(words.drug_sets, drugs["name"])
    patients["treated"] = (
        drugs[sets & TASK.drug_bits(["immunosuppressant"]) != 0].groupby("patient")["date"].min()
    )
    oral = _meaning(vocabulary.is_oral, drugs["name"], drugs["route"])
    steroids = drugs.loc[(sets & TASK.drug_bits(["steroid"]) != 0) & oral & (drugs["days_supply"] >= 7), KEYS]
    reasons = diagnoses.loc[diagnoses["comorbidity"], KEYS].assign(explained=True)
    steroids = _as_of(steroids.sort_values("date"), reasons, tolerance=pd.Timedelta(days=7))
    events = pd.concat(
        [coded.loc[coded["hospital"].eq(True), KEYS], steroids.loc[steroids["explained"].isna(), KEYS]]
    )
    events = events.drop_duplicates().sort_values(KEYS)
    starts = events[~(events.groupby("patient")["date"].diff() < pd.Timedelta(days=90))]
    starts = starts.assign(flares=starts.groupby("patient").cumcount() + 1)

    patients = patients[_age(patients["birth_date"], patients["index"]) >= 18]
    rows = visits[KEYS].join(patients, on="patient", how="inner")
    rows = rows[rows["date"].between(rows["entry"], rows["last_contact_date"])].reset_index(drop=True)

    by_date = rows[KEYS].sort_values("date")
    ahead = {"direction": "forward", "allow_exact_matches": False, "tolerance": pd.Timedelta(days=180)}
    flare = _as_of(by_date, starts.assign(start=starts["date"]), **ahead)["start"].sort_index()
    duration = (flare.fillna(rows["last_contact_date"]) - rows["date"]).dt.days
    status = np.select([flare.notna(), rows["death_date"].notna() & (duration <= 180)], [1, 2]).astype("int8")
    table = rows[["patient_id", "date"]].assign(
        outcome=flare.notna().astype("Int8").mask((status == 0) & (duration < 180)),
        age=_age(rows["birth_date"], rows["date"]),
        sex=rows["sex"],
        race=rows["race"],
        immunosuppressant=(rows["treated"] <= rows["date"]).astype("int8"),
        previous_flares=_as_of(by_date, starts)["flares"].fillna(0).astype("int32"),
    )
    table = pd.concat([table, _labs(labs, rows[KEYS], words)], axis=1)
    return table.assign(
        info_subtype=rows["subtype"],
        info_horizon_days=180,
        info_duration_days=duration.clip(upper=180),
        info_status=status,
    )


def _read(folder: Path, name: str) -> pd.DataFrame:
    if (file := folder / f"{name}.parquet").exists():
        frame = pd.read_parquet(
            file, read_dictionary=TEXT, use_threads=False, to_pandas_kwargs={"date_as_object": False}
        )
    else:
        from pyarrow import csv

        options = csv.ConvertOptions(
            auto_dict_encode=True, auto_dict_max_cardinality=1 << 30, strings_can_be_null=True
        )
        arrow = csv.read_csv(
            folder / f"{name}.csv", csv.ReadOptions(use_threads=False), convert_options=options
        )
        frame = arrow.to_pandas(date_as_object=False, use_threads=False)
    return frame


def _usable(frame: pd.DataFrame, patients: pd.DataFrame) -> pd.DataFrame:
    ids = frame.pop("patient_id").cat
    frame["patient"] = pd.Index(patients["patient_id"]).get_indexer(ids.categories)[ids.codes]
    return frame[(frame["patient"] >= 0) & (frame["date"] >= "1850")]


def _meaning(meaning, *columns: pd.Series) -> np.ndarray:
    table = np.array(
        [meaning(*cells) for cells in pd.MultiIndex.from_product(c.cat.categories for c in columns)]
    )
    return table.reshape([len(c.cat.categories) for c in columns])[tuple(c.cat.codes for c in columns)]


def _as_of(left: pd.DataFrame, right: pd.DataFrame, **options) -> pd.DataFrame:
    return pd.merge_asof(left, right.sort_values("date"), on="date", by="patient", **options).set_axis(
        left.index
    )


def _age(birth: pd.Series, date: pd.Series) -> pd.Series:
    early = date.dt.month * 32 + date.dt.day < birth.dt.month * 32 + birth.dt.day
    return date.dt.year - birth.dt.year - early


def _labs(labs: pd.DataFrame, rows: pd.DataFrame, words: vocabulary.Vocabulary) -> pd.DataFrame:
    lab = _meaning(words.lab, labs["test"])
    value = labs["value"] * _meaning(words.factor, labs["test"], labs["unit"])
    low, high = np.array([one.range for one in TASK.predictors.labs.values()]).T
    labs = labs[KEYS].assign(lab=lab, value=value.round(6))[value.between(low[lab], high[lab])]
    by_date, columns = rows.sort_values("date"), {}
    for position, name in enumerate(TASK.predictors.labs):
        daily = labs[labs["lab"] == position].groupby(KEYS)["value"].agg(["max", "sum", "count"])
        history = daily.groupby("patient")
        totals = history[["sum", "count"]].cumsum()
        daily = daily.assign(mean=(totals["sum"] / totals["count"]).round(6), top=history["max"].cummax())
        daily = daily[["max", "mean", "top"]].reset_index()
        known = _as_of(by_date, daily.assign(measured=daily["date"]))
        columns[name] = known["max"].where(known["measured"] == known["date"])
        columns[f"{name}_mean"], columns[f"{name}_max"] = known["mean"], known["top"]
    return pd.DataFrame(columns).sort_index()
