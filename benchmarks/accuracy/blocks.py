"""`auto` on three studies of microbes, metabolites and clinical columns, on their fixed folds."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.accuracy import cohorts
from phenocast import io
from phenocast.audit.blocks import only_blocks
from phenocast.evaluation import column_folds
from phenocast.recipes import recipe_class

STUDIES = ("franzosa-ibd", "hmp2-ibd", "sinha-crc")
BLOCKS = ["taxa", "metabolites", "clinical"]
VARIANTS = {**{name: [name] for name in BLOCKS}, "all": BLOCKS, "all and noise": [*BLOCKS, "noise"]}


def measure(data: Path, study: str, variants: list[str], external: bool = False) -> dict[str, float]:
    folder = data / "outcomes" / "blocks" / study
    metadata = pd.read_csv(folder / "metadata.tsv.gz", sep="\t")
    if external:
        metadata["fold"] = np.where(metadata["fold"].isna(), 1, np.nan)
    else:
        metadata = metadata.dropna(subset="fold")
    noise = np.random.default_rng(0).normal(size=(2000, len(metadata)))
    block = {name: folder / f"{name}.tsv.gz" for name in BLOCKS[1:]}
    block["noise"] = pd.DataFrame(noise, [f"noise{i}" for i in range(2000)], metadata["id"].to_numpy())
    cohort = io.read_cohort(
        folder / "microbes.tsv.gz", metadata, target="label", batch="none", fold_columns="fold", block=block
    )
    folds, auto = column_folds(cohort, ["fold"]), recipe_class("auto")()
    return {
        name: cohorts.scores(auto, only_blocks(cohort, VARIANTS[name]), folds, 1)["auroc"]
        for name in variants
    }


if __name__ == "__main__":
    arguments = harness.parser(__doc__).parse_args()
    store = harness.Store("blocks", arguments.fresh)
    runs = {study: partial(measure, arguments.data, study, list(VARIANTS)) for study in STUDIES}
    runs["franzosa-ibd:PRISM>external"] = partial(measure, arguments.data, STUDIES[0], list(VARIANTS), True)
    table = pd.DataFrame({name: store.get(name, run) for name, run in runs.items()}).T
    peers = pd.read_csv(arguments.data / "outcomes" / "peers.tsv", sep="\t")
    joined = peers[peers.iloc[:, 2] == "forest_joined"]
    print(table.assign(joined_forest=joined.set_index(peers.columns[1])["mean"]).to_string())
