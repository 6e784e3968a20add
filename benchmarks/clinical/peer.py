"""AutoGluon's default preset as a peer. `AUTOGLUON_PYTHON` names the Python of its virtual environment."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from phenocast.data.cohort import Cohort
from phenocast.stats.splits import Split, subject_folds

PYTHON = os.environ.get("AUTOGLUON_PYTHON")
_TUNING_ROWS = 2_500  # what AutoGluon holds out of a large table by itself


def autogluon(cohort: Cohort, split: Split) -> dict[str, Any]:
    """Its test `probabilities`, the CPU `seconds` to fit and predict, and the `models` that it fitted."""
    if PYTHON is None:
        raise SystemExit("Set AUTOGLUON_PYTHON to a Python that has autogluon.tabular.")
    parts = {"train": split.train, "test": split.test}
    groups = cohort.groups[split.train]
    if len(np.unique(groups)) < len(groups):  # its own validation split would divide subjects
        inner = subject_folds(cohort.y[split.train], groups, max(10, len(groups) // _TUNING_ROWS), seed=0)[0]
        parts |= {"train": split.train[inner.train], "tuning": split.train[inner.test]}
    table = cohort.clinical.assign(outcome=cohort.y)
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in parts.items():
            table.iloc[rows].to_parquet(Path(folder, f"{name}.parquet"), index=False)
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        script = Path(__file__).with_name("autogluon_fit.py")
        subprocess.run([PYTHON, script, folder], check=True, env=one_thread, capture_output=True)
        with np.load(Path(folder, "result.npz")) as result:
            return {name: values.tolist() for name, values in result.items()}
