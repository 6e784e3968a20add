"""What `train` would report for a visit table, without the audit, the final model and the report."""

from typing import Any

import pandas as pd

from phenocast._util.parallel import Runner
from phenocast.evaluation.assessment.performance import Performance, scored_folds
from phenocast.evaluation.folds import column_folds, cross_validation
from phenocast.evaluation.loop import evaluate
from phenocast.io import read_cohort
from phenocast.recipes import recipe_class


def trained(table: pd.DataFrame, recipe: str, settings: dict | None = None, **options: Any) -> dict:
    """On the folds in the column `fold`, or else on five."""
    given = ["fold"] if "fold" in table else []
    cohort = read_cohort(table, target="outcome", fold_columns=given, **options)
    folds = column_folds(cohort, given) if given else cross_validation(cohort)
    evaluation = evaluate(cohort, {recipe: recipe_class(recipe)(**settings or {})}, folds, runner=Runner(1))
    metrics = Performance.of(scored_folds(cohort, evaluation.results[recipe]), 0).metrics
    return {
        "auroc": [round(value, 4) for value in metrics["auroc"]],
        "brier": round(metrics["brier"].estimate, 4),
        "mean risk": round(float(evaluation.predictions()["probability"].mean()), 4),
    }
