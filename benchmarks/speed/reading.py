"""Loading wide text tables: the whole of `read_cohort` against `pandas.read_csv` alone."""

import gzip
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow

from benchmarks.harness import Comparison
from phenocast.io import read_cohort

# Counts with many features, counts with very many, and proportions with many digits.
COHORTS = ("gevers", "papa", "diabimmune")


def comparisons(data: Path) -> Iterator[Comparison]:
    pyarrow.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        for name in COHORTS:
            table = Path(folder) / f"{name}.tsv"
            table.write_bytes(gzip.decompress((data / "cohorts" / name / "table.tsv.gz").read_bytes()))
            yield _comparison(name, table, "features in rows")
        turned = Path(folder) / "turned.tsv"
        rows = (line.split("\t") for line in (Path(folder) / "gevers.tsv").read_text().splitlines())
        text = "".join("\t".join(column) + "\n" for column in zip(*rows, strict=True))
        turned.write_text("sample_id\t" + text.partition("\t")[2])
        yield _comparison("gevers, transposed", turned, "samples in rows")


def _comparison(name: str, table: Path, layout: str) -> Comparison:
    ours = partial(read_cohort, table)
    cohort = ours()
    return Comparison(
        name=f"Read {name}",
        ours=ours,
        peers={"pandas.read_csv": partial(pd.read_csv, table, sep="\t", index_col=0)},
        note=f"{len(cohort):,} samples x {cohort.n_features:,} features, {layout}, uncompressed; "
        "phenocast's time includes finding the layout, units and lineages",
    )
