"""EPheClass under its paper's protocol and by subject, with the paper's side experiments.

The protocol removes samples below 2,500 reads and splits the rest 70/30 by sample. Everything else is
the recipe at standard effort.
"""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Store, parser
from phenocast.data.cohort import Cohort
from phenocast.evaluation.folds import Folds, holdout_folds
from phenocast.evaluation.loop import evaluate
from phenocast.io import read_cohort
from phenocast.recipes.epheclass.recipe import Epheclass
from phenocast.stats.metrics import auroc
from phenocast.stats.venkatraman import venkatraman_paired

MODELS = ("kNN", "forest", "SVM", "XGBoost", "MLP", "DES-P", "DES-Clustering", "KNORA-E", "KNORA-U")
SPLITS = 5
PAPER_COUNT = 26  # the paper's choice on gevers
COUNTS = {"gevers": tuple(range(6, 39, 4)), "diabimmune": (6, 22, 38)}
WIDE_COUNTS = (100, 200, 400, 600, 800, 1000, 1500)


@cache
def deep_samples(data: Path, name: str) -> Cohort:
    folder = data / "cohorts" / name
    cohort = read_cohort(
        folder / "table.tsv.gz", folder / "metadata.tsv", target="label", positive=["case"], subject="subject"
    )
    if cohort.abundance.units != "counts":
        return cohort
    return cohort.take(np.flatnonzero(cohort.abundance.totals >= Epheclass().min_depth))


def split_by(data: Path, name: str, unit: str) -> tuple[Cohort, Folds]:
    cohort = deep_samples(data, name)
    if unit == "sample":
        cohort = replace(cohort, subjects=cohort.sample_ids)
    return cohort, holdout_folds(cohort, 0.3, SPLITS)


def measure(data: Path, name: str, unit: str, split: int, recipe: Epheclass) -> dict[str, Any]:
    """One split's test AUROC for each count and model, and DES-P's scores at the paper's count."""
    cohort, folds = split_by(data, name, unit)
    one = replace(folds, folds=(folds.folds[split],))
    result = evaluate(cohort, {"epheclass": recipe}, one).results["epheclass"][0]
    y, details = cohort.y[result.rows], result.details
    by_count = dict(zip(details["counts"].tolist(), details["probabilities"], strict=True))
    record = {
        "auroc": {str(count): [round(auroc(y, p), 4) for p in models] for count, models in by_count.items()},
        "chosen_count": len(details["chosen"]),
        "chosen_auroc": round(auroc(y, result.predicted), 4),
    }
    if unit == "sample" and PAPER_COUNT in by_count:
        record["per_mille"] = (
            np.rint(1000 * by_count[PAPER_COUNT][MODELS.index("DES-P")]).astype(int).tolist()
        )
    return record


def table(records: list[dict[str, Any]]) -> pd.DataFrame:
    """Test AUROC, with a row per split and count and a column per model."""
    frames = [pd.DataFrame(record["auroc"], index=MODELS).T.rename(index=int) for record in records]
    return pd.concat(frames, keys=range(len(frames)), names=["split", "features"])


def main() -> None:
    arguments = parser(__doc__).parse_args()
    store = Store("epheclass", arguments.fresh)

    def run(label: str, name: str, unit: str, n_splits: int = SPLITS, **settings: Any) -> list[Any]:
        work = partial(measure, arguments.data, name, unit, recipe=Epheclass(**settings))
        return [store.get(f"{name}/{unit}/{label}/{i}", partial(work, i)) for i in range(n_splits)]

    sweeps = {
        (name, unit): run("sweep", name, unit, counts=counts)
        for name, counts in COUNTS.items()
        for unit in ("sample", "subject")
    }
    for (name, unit), records in sweeps.items():
        scores = table(records)
        print(f"\n{name}, split by {unit}\n{scores.groupby('features').mean().round(3).to_string()}")
        print("Mean over counts:", scores.mean().round(3).to_dict())
        print("DES-P by split:", scores["DES-P"].groupby("split").mean().round(3).tolist())
        counts, chosen = ([record[key] for record in records] for key in ("chosen_count", "chosen_auroc"))
        print(f"At the counts chosen in training, {counts}: {np.mean(chosen):.3f}")

    print(f"\nBalancing on gevers: DES-P at {PAPER_COUNT} features, and Venkatraman's p against CutMix")
    cutmix = sweeps["gevers", "sample"]
    cohort, folds = split_by(arguments.data, "gevers", "sample")
    print(f"cutmix: {table(cutmix)['DES-P'].xs(PAPER_COUNT, level='features').mean():.3f}")
    for balance in ("downsample", "none"):
        records = run(balance, "gevers", "sample", counts=PAPER_COUNT, balance=balance)
        tests = [
            venkatraman_paired(cohort.y[fold.test], ours["per_mille"], other["per_mille"])
            for fold, ours, other in zip(folds, cutmix, records, strict=True)
        ]
        print(f"{balance}: {table(records)['DES-P'].mean():.3f}, p {[round(test.p, 2) for test in tests]}")

    wide = table(run("wide", "gevers", "sample", 1, counts=WIDE_COUNTS, inner_folds=2))
    print(f"\nMany features on gevers: the first split, two inner folds\n{wide.round(3).to_string()}")


if __name__ == "__main__":
    main()
