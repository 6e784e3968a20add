"""Death in hospital from the first 48 hours of intensive care: PhysioNet 2012, set A, on fixed folds."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import harness


def two_commands(records: Path) -> dict:
    with TemporaryDirectory() as scratch:
        table, run = Path(scratch, "stays.parquet"), Path(scratch, "run")
        harness.command_cost("visits", records, "--task", "icu-48h", "--out", table, "--jobs", 1)
        outcomes = ("--metadata", records / "outcomes.tsv.gz", "--target", "in_hospital_death")
        harness.command_cost("train", table, *outcomes, "--fold-columns", "fold", "--out", run, "--jobs", 1)
        scores = json.loads((run / "summary.json").read_text())["recipes"]["auto"]
    return {
        name: {end: round(value, 4) for end, value in scores[name].items()} for name in ("auroc", "brier")
    }


def measurements(data: Path) -> dict:
    return {"auto": partial(two_commands, data / "records" / "physionet2012")}
