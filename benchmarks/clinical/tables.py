"""Five public clinical tables, uncleaned, with fixed folds. Both sides of a comparison read them here."""

from pathlib import Path

import numpy as np
import pandas as pd

from phenocast.data.cohort import Cohort
from phenocast.data.outcome import Classes
from phenocast.stats.splits import Split, subject_folds

# The folds that are scored: all of them, but for the two tables on which the peer needs minutes a fit.
FOLDS_SCORED = {"wdbc": 5, "heart": 4, "support2": 5, "cardio": 1, "diabetes130": 1}
KNOWN_ONLY_LATER = [
    "death", "d.time", "slos", "sfdm2", "charges", "totcst", "totmcst", "avtisst", "dnr", "dnrday"
]  # fmt: skip


def load(data: Path, name: str) -> Cohort:
    folder = data / "clinical"
    subjects = batches = None
    if name == "wdbc":
        table = pd.read_csv(folder / "wdbc.csv", index_col="id").dropna(axis=1, how="all")
        outcome = table.pop("diagnosis") == "M"
    elif name == "heart":
        table = pd.read_csv(folder / "heart.csv", na_values="?")
        outcome, batches = table.pop("num") > 0, table.pop("hospital").to_numpy()
    elif name == "support2":
        table = pd.read_csv(folder / "support2.csv", index_col=0).drop(columns=KNOWN_ONLY_LATER)
        outcome = table.pop("hospdead") == 1
    elif name == "cardio":
        table = pd.read_csv(folder / "cardio.csv", sep=";", index_col=0)
        outcome = table.pop("cardio") == 1
    else:
        options = {"na_values": "?", "keep_default_na": False, "low_memory": False}
        table = pd.read_csv(folder / "diabetes130.csv.gz", index_col=0, **options)
        outcome, subjects = table.pop("readmitted") == "<30", table.pop("patient_nbr").to_numpy(dtype=str)
    numeric = set(table.select_dtypes("number"))
    ids = np.arange(len(table)).astype(str)
    return Cohort(
        sample_ids=ids,
        subjects=ids if subjects is None else subjects,
        blocks=(),
        clinical=table.astype({c: float if c in numeric else "category" for c in table}).reset_index(
            drop=True
        ),
        metadata=pd.DataFrame(index=range(len(table))),
        outcome=Classes.of(outcome.to_numpy(dtype=np.intp), ("no", "yes")),
        batches=batches,
    )


def folds(cohort: Cohort) -> list[Split]:
    """Each hospital in turn where there are hospitals, else five subject folds."""
    if cohort.batches is None:
        return subject_folds(cohort.y, cohort.groups, 5, seed=0)
    hospitals = (cohort.batches == hospital for hospital in np.unique(cohort.batches))
    return [Split(np.flatnonzero(~inside), np.flatnonzero(inside)) for inside in hospitals]
