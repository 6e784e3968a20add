"""Score recipes on times to event (Harrell's C) and continuous outcomes (R²), beside the stored peers."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from benchmarks import harness
from phenocast import evaluation, io
from phenocast._util.parallel import Runner
from phenocast.data.cohort import Cohort
from phenocast.recipes.choose import choose_recipes
from phenocast.stats.concordance import concordance

TASKS = {
    "survival": "gbsg pbc whas500 actg320 rotterdam metabric flchain dbcd dlbcl "
    "mgus2:progression mgus2:death",
    "survival, further": "support nod-mice allo-hct hmp2-flare",
    "continuous": "ravel-ph gevers-pcdai diabimmune-age baxter-bmi hmp2-calprotectin franzosa-calprotectin "
    "diabetes-progression nhefs-weight-change support-cost",
}
# Every third task of each list. They were first scored once the design was fixed.
SET_ASIDE = [name for names in TASKS.values() for name in names.split()[2::3]]
_STATUSES = {"": ("1", None), "progression": ("1", "2"), "death": ("2", "1")}


def arguments(data: Path, task: str) -> dict[str, Any]:
    """For `read_cohort` or `train`."""
    name, _, cause = task.partition(":")
    folder = data / "outcomes" / "continuous" / name
    if folder.is_dir():
        files = {"table": folder / "table.tsv.gz", "metadata": folder / "metadata.tsv.gz"}
        return files | {"target": "target", "outcome": "continuous"}
    if (table := folder.with_suffix(".tsv.gz")).exists():
        return {"table": table, "target": "target", "outcome": "continuous"}
    table, (event, competing) = data / "outcomes" / "survival" / f"{name}.tsv.gz", _STATUSES[cause]
    named = {"table": table, "target": "event", "duration": "time", "positive": event, "competing": competing}
    frame = pd.read_csv(table, sep="\t", index_col="id")
    if len((taxa := frame.filter(like="taxon:")).columns):
        others = frame.drop(columns=taxa.columns)
        covariates = list(others.columns.difference(["time", "event", "fold"]))
        counts = taxa.rename(columns=lambda column: column.removeprefix("taxon:")).T
        named |= {"table": counts, "metadata": others.reset_index(), "covariates": covariates}
    return {key: value for key, value in named.items() if value is not None}


@lru_cache(maxsize=1)
def load(data: Path, task: str) -> Cohort:
    return io.read_cohort(**arguments(data, task), fold_columns=["fold"])


def measure(data: Path, task: str, recipe: str, jobs: int) -> float:
    """The mean C over folds, or the R² of all folds together, as for the peers."""
    cohort = load(data, task)
    folds = evaluation.column_folds(cohort, ["fold"])
    results = evaluation.evaluate(cohort, choose_recipes([recipe]), folds, runner=Runner(jobs)).results[
        recipe
    ]
    pairs = [(cohort.y[result.rows], result.predicted[:, 0]) for result in results]
    if cohort.y.dtype.names:
        return round(float(np.mean([concordance(y, risk).value for y, risk in pairs])), 4)
    return round(r2_score(*map(np.concatenate, zip(*pairs, strict=True))), 4)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--recipes", default="auto,forest,ridge,lasso,signature")
    parser.add_argument("--tasks", help="names joined by commas; all by default")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    store = harness.Store("outcomes", given.fresh)
    peers = pd.read_csv(given.data / "outcomes" / "peers.tsv", sep="\t")
    for title, names in TASKS.items():
        tasks = [name for name in names.split() if not given.tasks or name in given.tasks.split(",")]
        scores = {
            task: {
                recipe: store.get(f"{recipe}/{task}", partial(measure, given.data, task, recipe, given.jobs))
                for recipe in given.recipes.split(",")
            }
            for task in tasks
        }
        if scores:
            theirs = peers[peers.task.isin(tasks)].pivot_table("mean", "task", "peer").add_prefix("peer ")
            table = pd.DataFrame(scores).T.join(theirs.assign(better=theirs.max(axis=1)))
            aside = table.index.isin(SET_ASIDE)
            means = {"mean": table.mean(), "explored": table[~aside].mean(), "set aside": table[aside].mean()}
            print(title, pd.concat([table, pd.DataFrame(means).T]).round(4).to_string(), "", sep="\n")


if __name__ == "__main__":
    main()
