"""The costly recipes at standard effort on their papers' cohorts: whole commands on every core."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Comparison
from phenocast._util.parallel import usable_cores

COHORTS = {"cdorpf": "hmp2-biopsy", "epheclass": "gevers", "deepinsight": "papa"}


def train(recipe: str, folder: Path) -> None:
    inputs = [folder / "table.tsv.gz", "--metadata", folder / "metadata.tsv", "--target", "label"]
    with tempfile.TemporaryDirectory() as run:
        command = [sys.executable, "-m", "phenocast", "train", *inputs, "--recipe", recipe, "--out", run]
        subprocess.run(command, check=True, capture_output=True)


def comparisons(data: Path) -> Iterator[Comparison]:
    for recipe, name in COHORTS.items():
        work = partial(train, recipe, data / "cohorts" / name)
        yield Comparison(f"`train --recipe {recipe}`, {name}", work, {}, note=f"{usable_cores()} cores")
