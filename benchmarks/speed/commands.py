"""Whole processes on one core with a warm cache, beside a bare scikit-learn script."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.harness import Comparison

# Reads the cohort and cross-validates a forest on the named fold columns, or on ten random folds.
BARE_SCRIPT = """
import sys, pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, cross_val_score
folder, *columns = sys.argv[1:]
metadata = pd.read_csv(f"{folder}/metadata.tsv", sep="\\t", dtype={"sample_id": str})
table = pd.read_csv(f"{folder}/table.tsv.gz", sep="\\t", index_col=0)[metadata.sample_id]
X = (table / table.sum()).T.to_numpy()
for folds in [PredefinedSplit(metadata[name]) for name in columns] or [StratifiedKFold(10, shuffle=True)]:
    cross_val_score(RandomForestClassifier(500), X, metadata.label == "case", cv=folds, scoring="roc_auc")
"""
FOLDS = ["fold_1", "fold_2", "fold_3"]


def python(*arguments: object) -> float:
    """Seconds for one Python process, pinned to one core where the system allows."""
    pin = (
        partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))]) if sys.platform == "linux" else None
    )
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, preexec_fn=pin)
    return time.perf_counter() - start


def comparisons(data: Path) -> Iterator[Comparison]:
    phenocast = partial(python, "-m", "phenocast")
    importing = {"import sklearn.ensemble": partial(python, "-c", "import sklearn.ensemble")}
    yield Comparison("`--help`", partial(phenocast, "--help"), importing, target=4)
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        for name in ("metaml-t2d", "crc-wirbel"):
            folder = data / "cohorts" / name
            inputs = (folder / "table.tsv.gz", "--metadata", folder / "metadata.tsv", "--target", "label")
            train = partial(phenocast, "train", *inputs, "--out", run, "--overwrite")
            bare = partial(python, "-c", BARE_SCRIPT, folder)
            train("--recipe", "auto,forest", "--repeats", 1)  # fills the caches
            yield Comparison(
                f"`train --recipe forest --folds 10 --repeats 10`, {name}",
                partial(train, "--recipe", "forest", "--folds", 10, "--repeats", 10),
                {
                    "bare script": lambda bare=bare: (
                        10 * bare() - 9 * python("-c", BARE_SCRIPT.partition("folder")[0])
                    )
                },
                target=8,
                note="peer extrapolated from one repeat, its imports counted once",
            )
            yield Comparison(
                f"default `train` with its report, {name}",
                partial(train, "--fold-columns", ",".join(FOLDS)),
                {"bare script": partial(bare, *FOLDS)},
                note="the same 15 folds",
            )
        sample = Path(scratch, "sample.tsv")
        pd.read_csv(folder / "table.tsv.gz", sep="\t", index_col=0).iloc[:, :1].to_csv(sample, sep="\t")
        predict = partial(phenocast, "predict", run, sample, "--out", Path(scratch, "scores.csv"))
        yield Comparison("`predict`, one sample", predict, importing, target=0.5)
