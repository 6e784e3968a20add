"""crc-wirbel's five studies as five files, each spelt and scaled in its own way, against the clean table."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.accuracy import cohorts
from phenocast import io
from phenocast.evaluation import batch_folds
from phenocast.recipes import recipe_class

TOTALS = (None, 100, 1, 1e6, None)


def species_of(motu: str) -> str:
    name = motu.rpartition(" [")[0]
    return name if name.startswith("unknown") else " ".join(name.split()[:2])


def spellings(lineages: pd.Series, keeps_ids: bool) -> list[list[str]]:
    """Five ways to write each feature: with its mOTU id, or as a species."""
    names = list(lineages.index if keeps_ids else lineages.index.map(species_of))
    joined = [name.replace(" ", "_") for name in names]
    above = [re.split(r"[;|] ?", lineage)[:6] for lineage in lineages]
    above = [
        [f"{r}__{level.rpartition('__')[2]}" for r, level in zip("kpcofg", own, strict=False)]
        for own in above
    ]
    return [
        names,
        [f"s__{name}" for name in joined],
        [re.sub(r"[^\w.]", ".", name) for name in names],  # as R's make.names
        ["|".join([*own, f"s__{name}"]) for own, name in zip(above, joined, strict=True)],
        [
            "; ".join([*own, f"s__{name}"]).replace("k__", "d__")
            for own, name in zip(above, names, strict=True)
        ],
    ]


def five_files(folder: Path, out: Path, keeps_ids: bool) -> tuple[list[Path], list[Path]]:
    table = pd.read_csv(folder / "table.tsv.gz", sep="\t", index_col=0)
    lineages = pd.read_csv(folder / "taxonomy.tsv.gz", sep="\t", index_col=0).iloc[:, 0].reindex(table.index)
    metadata = pd.read_csv(folder / "metadata.tsv", sep="\t", dtype={"sample_id": str})
    tables, sheets = [], []
    ways = zip(metadata.groupby("study"), spellings(lineages.fillna(""), keeps_ids), TOTALS, strict=True)
    for number, ((study, rows), names, total) in enumerate(ways):
        own = table[rows["sample_id"]].groupby(np.array(names)).sum()
        own = own[own.any(axis=1)].rename_axis("taxon")
        own.columns = ids = [f"S{i + 1}" for i in range(len(rows))]  # every study counts from one
        own = own if total is None else total * own / own.sum()
        tables.append(out / f"{study}.csv")
        sheets.append(out / f"{study}-metadata.csv")
        (own.T.rename_axis("sample") if number == 2 else own).to_csv(tables[-1])
        pd.DataFrame({"sample_id": ids, "label": rows["label"].to_numpy()}).to_csv(sheets[-1], index=False)
    return tables, sheets


def measure(data: Path, keeps_ids: bool | None) -> dict[str, float]:
    if keeps_ids is None:
        cohort = cohorts.load(data, "crc-wirbel")[0]
    else:
        with tempfile.TemporaryDirectory() as scratch:
            files = five_files(data / "cohorts" / "crc-wirbel", Path(scratch), keeps_ids)
            cohort = io.read_cohort(*files, target="label")
    auroc = cohorts.scores(recipe_class("auto")(), cohort, batch_folds(cohort), 1)["auroc"]
    return {"auroc": auroc, "features": cohort.n_features, "subjects": len(set(cohort.subjects))}


if __name__ == "__main__":
    arguments = harness.parser(__doc__).parse_args()
    store = harness.Store("merging", arguments.fresh)
    for name, ids in {
        "clean table": None,
        "five files of mOTUs": True,
        "five files of species": False,
    }.items():
        print(name, store.get(name, lambda ids=ids: measure(arguments.data, ids)), flush=True)
