"""A run that borrows from the atlas, beside the same run without."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Comparison
from benchmarks.speed.commands import python

COHORTS = {"metaml-colorectal": "colorectal-cancer", "crc-wirbel": "colorectal-cancer"}


def comparisons(data: Path) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, disease in COHORTS.items():
            folder = data / "cohorts" / name
            inputs = (folder / "table.tsv.gz", "--metadata", folder / "metadata.tsv", "--target", "label")
            train = partial(python, "-m", "phenocast", "train", *inputs, "--out", scratch, "--overwrite")
            train("--disease", disease, "--repeats", 1)  # fills the caches
            yield Comparison(
                f"`train --disease`, {name}",
                partial(train, "--disease", disease),
                {"without `--disease`": train},
                target=0.83,
                note="the goal is at most 20% longer",
            )
