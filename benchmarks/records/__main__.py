"""AUROC for death within two years on the real NAFLD records: five folds, by patient and by visit."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks import harness
from phenocast.evaluation.folds import cross_validation
from phenocast.evaluation.loop import evaluate
from phenocast.io import read_cohort
from phenocast.recipes import recipe_class
from phenocast.records import build_visits

# The recipe, its settings, and the column that folds keep whole.
RUNS = {
    "flare-demographic": ("flare-demographic", {}, "patient_id"),
    "flare-lasso": ("flare-lasso", {}, "patient_id"),
    "flare-forest": ("flare-forest", {}, "patient_id"),
    "flare-forest, chained imputation": ("flare-forest", {"imputer": "chained"}, "patient_id"),
    "flare-forest, split by visit": ("flare-forest", {}, "none"),
    "auto": ("auto", {}, "patient_id"),
}


def scores(visits: pd.DataFrame, recipe: str, settings: dict, subject: str) -> dict:
    if subject == "none":
        visits = visits.drop(columns="patient_id")
    cohort = read_cohort(visits, target="outcome", subject=subject)
    predictions = evaluate(
        cohort, {recipe: recipe_class(recipe)(**settings)}, cross_validation(cohort)
    ).predictions()
    folds = [roc_auc_score(fold["truth"], fold["probability"]) for _, fold in predictions.groupby("fold")]
    return {
        "auroc": round(float(np.mean(folds)), 3),
        "folds": np.round(folds, 3).tolist(),
        "brier": round(float(brier_score_loss(predictions["truth"], predictions["probability"])), 4),
    }


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    store = harness.Store("records", arguments.fresh)
    visits = build_visits(arguments.data / "records" / "flat-nafld", "nafld-mortality").table
    for name, run in RUNS.items():
        print(name, store.get(name, partial(scores, visits, *run)), flush=True)


main()
