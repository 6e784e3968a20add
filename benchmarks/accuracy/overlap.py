"""How well the same people are found without ids, and what those that escape add to a score.

Each study whose people are in another folder too plays the user's cohort. Its own entry is taken out of the
atlas, so that only its twins are there to be found, and by their fingerprints alone.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.accuracy import studies
from phenocast.atlas.content import open_atlas
from phenocast.atlas.loan import Loan, finest_rank
from phenocast.atlas.overlap import overlapping
from phenocast.data.cohort import Cohort
from phenocast.recipes.auto.recipe import Auto
from phenocast.recipes.portable.recipe import borrowing
from phenocast.stats.splits import subject_folds


def measure(data: Path, name: str) -> dict:
    facts, atlas = studies.index(data).loc[name], open_atlas()
    atlas = replace(
        atlas,
        studies=tuple(study for study in atlas.studies if study.name != name),
        contrasts=tuple(one for one in atlas.contrasts if one.study.name != name),
    )
    twins = {study.name for study in atlas.studies if study.people == facts["people"]}
    table, samples = studies.collection(data, facts["collection"])
    samples = samples[samples["study"] == name]
    disease = samples.loc[samples["disease"] != "control", "disease"].mode()[0]
    samples = samples[samples["disease"].isin([disease, "control"])]
    block, y = studies.block_of(table.loc[samples.index]), (samples["disease"] == disease).to_numpy(int)
    ids, nothing = np.arange(len(y)).astype(str), pd.DataFrame(index=range(len(y)))
    found = overlapping(atlas, Cohort(ids, ids, (block,), nothing, nothing))

    def auroc(left_out: set[str]) -> float:
        loan = Loan.of(atlas, disease, dict.fromkeys(left_out, ""), finest_rank(block))
        task = studies.Task(name, facts["assay"], disease, facts["people"], block, y, np.empty(0))
        folds = subject_folds(y, np.arange(len(y)), 5, 0)
        return studies.mean_auroc(borrowing({"auto": Auto()}, loan)["auto"], task, folds)

    clean = auroc(twins | set(found))
    return {
        "twins": len(twins),
        "escaped": sorted(twins - set(found)),
        "others left out": len(set(found) - twins),
        "inflation": round(auroc(set(found)) - clean, 4) if twins - set(found) else 0.0,
        "inflation unguarded": round(auroc(set(found) - twins) - clean, 4),
    }


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    index, store = studies.index(arguments.data), harness.Store("overlap", arguments.fresh)
    in_two_folders = index.groupby("people")["collection"].transform("nunique") > 1
    names = index.index[in_two_folders & index["diseases"].str.contains(";")]
    table = pd.DataFrame({name: store.get(name, partial(measure, arguments.data, name)) for name in names}).T
    print(table.to_string(), table.drop(columns="escaped").mean().to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
