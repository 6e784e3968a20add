"""The cohorts, their fixed splits, and a recipe's scores on them."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from phenocast import evaluation, io
from phenocast._util.parallel import Runner
from phenocast.data.cohort import Cohort
from phenocast.recipes.base import Recipe
from phenocast.stats.metrics import auroc

# Used only to confirm what the other cohorts suggested. Cohorts that share people are on one side.
SET_ASIDE = ("baxter", "diabimmune", "metaml-t2d", "morgan-cd", "morgan-uc", "periodontitis")
MULTI_STUDY = ("crc-wirbel", "ibd-ma", "periodontitis")
_FOLD_COLUMNS = ("fold_1", "fold_2", "fold_3")


def peer_aurocs(data: Path) -> pd.DataFrame:
    """Cohorts x peers, as stored with the data."""
    return pd.read_csv(data / "cohorts" / "peer-auroc.tsv", sep="\t", index_col=0).drop(columns="trial-blend")


@lru_cache(maxsize=1)
def load(data: Path, name: str) -> tuple[Cohort, evaluation.Folds]:
    """A cohort with its three fixed five-fold splits or, if it has several studies, one fold per study."""
    folder = data / "cohorts" / name
    taxonomy = folder / "taxonomy.tsv.gz"
    by_study = name in MULTI_STUDY
    cohort = io.read_cohort(
        folder / "table.tsv.gz",
        folder / "metadata.tsv",
        target="label",
        positive=["case"],
        batch="study" if by_study else "none",
        taxonomy=taxonomy if taxonomy.exists() else None,
        fold_columns=_FOLD_COLUMNS,
    )
    folds = evaluation.batch_folds(cohort) if by_study else evaluation.column_folds(cohort, _FOLD_COLUMNS)
    return cohort, folds


def first_repeat(folds: evaluation.Folds) -> evaluation.Folds:
    return replace(folds, folds=tuple(fold for fold in folds if fold.repeat == 1))


def scores(recipe: Recipe, cohort: Cohort, folds: evaluation.Folds, jobs: int) -> dict[str, float]:
    """Mean AUROC and Brier score over folds, the median calibration slope, and a signature's overlap."""
    results = evaluation.evaluate(cohort, {"": recipe}, folds, runner=Runner(jobs)).results[""]
    frames = (
        pd.DataFrame({"repeat": r.repeat, "fold": r.fold, "y": cohort.y[r.rows], "p": r.predicted[:, 0]})
        for r in results
    )
    predictions = pd.concat(frames)
    by_fold = [fold for _, fold in predictions.groupby(["repeat", "fold"]) if fold.y.nunique() == 2]
    by_study = by_fold if folds.scheme == "batch" else [part for _, part in predictions.groupby("repeat")]
    figures = {
        "auroc": np.mean([auroc(fold.y.to_numpy(), fold.p.to_numpy()) for fold in by_fold]),
        "brier": np.mean([np.mean((fold.p - fold.y) ** 2) for fold in by_fold]),
        "slope": np.median([_calibration_slope(study.y, study.p) for study in by_study]),
    }
    if lists := [set(result.details["features"]) for result in results if "features" in result.details]:
        figures["terms"] = np.mean([len(chosen) for chosen in lists])
        figures["overlap"] = np.mean([len(a & b) / len(a) for a in lists for b in lists if a is not b])
    return {name: round(float(value), 4) for name, value in figures.items()}


def _calibration_slope(y: pd.Series, probabilities: pd.Series) -> float:
    return LogisticRegression(alpha=1e-6).fit(logit(probabilities).to_frame(), y).coef_[0, 0]
