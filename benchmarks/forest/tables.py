"""The tables that the forest is measured on."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification

from phenocast._util.arrays import Array, Matrix
from phenocast.forms.composition import Close

SIMULATED = "simulated 200,000 x 35"


class Table(NamedTuple):
    X: Matrix
    y: Array
    X_test: Matrix


def cohort(data: Path, name: str) -> tuple[Matrix, Array, pd.DataFrame]:
    """Proportions as the sparse matrix that recipes get, the labels, and the metadata."""
    folder = data / "cohorts" / name
    metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", dtype=str)
    table = pd.read_csv(folder / "table.tsv.gz", sep="\t", index_col=0)
    X = Close().apply(sparse.csr_array(table[metadata["sample_id"]].to_numpy(dtype=float).T))
    return X, (metadata["label"] == "case").to_numpy(dtype=int), metadata


def table(data: Path, name: str) -> Table:
    """A random 80% to fit and 20% to predict."""
    if name == SIMULATED:
        X, y = make_classification(200_000, 35, n_informative=10, flip_y=0.2, random_state=0)
    elif name == "cardio":
        values = pd.read_csv(data / "clinical" / "cardio.csv", sep=";").to_numpy()
        X, y = values[:, 1:-1], values[:, -1].astype(int)
    else:
        X, y, _ = cohort(data, name)
    test, train = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 5])
    return Table(X[train], y[train], X[test])
