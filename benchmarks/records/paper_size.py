"""Simulated records of the flare study's size (95,878 patients, 780,559 visits), and the study's stack."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from phenocast._util.rows import RowData
from phenocast.data.schema import Column, Schema
from phenocast.recipes.base import Plan
from phenocast.recipes.flare.recipe import FlareForest
from phenocast.records import build_visits
from phenocast.simulate.records import simulate_records

CACHE = Path(__file__).parents[1] / ".cache" / "records"
# After attrition, these leave a little more than the study's patients and visits.
PATIENTS, VISITS_PER_PATIENT = 114_000, 9.8


def records(file_format: str, times: int = 1, cache: Path = CACHE) -> Path:
    folder = cache / f"{file_format}-{times}"
    if not (folder / "patients").with_suffix(f".{file_format}").exists():  # the last file to be finished
        simulate_records(
            folder, times * PATIENTS, visits_per_patient=VISITS_PER_PATIENT, file_format=file_format
        )
    return folder


class Training:
    """The visit table as a matrix, with 70% of the patients to train on and the rest to score."""

    def __init__(self, folder: Path) -> None:
        table = build_visits(folder, settings={"require_full_window": True}, jobs=1).table
        self.y, self.groups = table["outcome"].to_numpy(), table["patient_id"].factorize()[0]
        table = table.filter(regex="^(?!patient_id$|date$|outcome$|info_)")
        for name in ("sex", "race"):
            table[name] = table[name].factorize()[0]
        self.schema = Schema(columns=tuple(Column(name, "number") for name in table))
        self.X = table.to_numpy(dtype=np.float64).copy(order="C")
        self.train = self.groups % 10 < 7

    def ours(self, trees: int) -> Any:
        """With the out-of-bag scores that calibration needs, which the study's stack does not make."""
        train = self.train
        pipeline = FlareForest(trees=trees).build(Plan(self.schema, train.sum()))
        return RowData(self.groups[train]).fit(pipeline, self.X[train], self.y[train])

    def study_seconds(self, trees: int, clock: Callable[[], float] = time.perf_counter) -> float:
        """The time of the study's stack for 500 trees, of which only `trees` are grown."""
        from imblearn.under_sampling import RandomUnderSampler
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.impute import SimpleImputer

        began = clock()
        X, y = self.X[self.train], self.y[self.train]
        X = SimpleImputer(strategy="median").fit_transform(X[:, np.isnan(X).mean(axis=0) <= 0.7])
        X, y = RandomUnderSampler(random_state=0).fit_resample(X, y)
        prepared = clock()
        RandomForestClassifier(trees, random_state=0).fit(X, y)
        return prepared - began + (clock() - prepared) * 500 / trees
