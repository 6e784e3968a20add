"""Fitting a recipe on one split, and the plain Optuna search that `bayes-boost` is compared with."""

from typing import Any

import numpy as np

from phenocast._util.arrays import Array
from phenocast._util.rows import RowData
from phenocast.data.cohort import Cohort
from phenocast.data.schema import Schema
from phenocast.evaluation.folds import Fold
from phenocast.evaluation.task import Data, Protocol, Task, run_task
from phenocast.recipes.auto.recipe import Auto
from phenocast.recipes.base import Plan, Recipe
from phenocast.stats.splits import Split, inner_folds, subject_folds
from phenocast.steps.basic import OneHot


def seventy_thirty(cohort: Cohort, seed: int) -> Split:
    test = np.sort(
        np.concatenate([fold.test for fold in subject_folds(cohort.y, cohort.groups, 10, seed)[:3]])
    )
    return Split(np.setdiff1d(np.arange(len(cohort)), test), test)


def auto_probabilities(cohort: Cohort, split: Split) -> Array:
    """What the evaluation loop gives for one fold: encoded, fitted, calibrated and scored as exported."""
    schema = Schema.of(cohort)
    data = Data(schema.matrix(cohort), cohort.observed, schema, {"auto": RowData(cohort.groups)})
    return run_task(data, Task("auto", Auto(), Protocol(), Fold(0, 0, *split))).predicted[:, 0]


def fit_recipe(recipe: Recipe, training: Cohort, seed: int) -> Any:
    schema = Schema.of(training)
    estimator = recipe.build(Plan(schema, len(training), seed=seed))
    return RowData(training.groups).fit(estimator, schema.matrix(training), training.y)


def plain_optuna(training: Cohort, n_trials: int, seed: int) -> tuple[Any, Any]:
    """Optuna's default sampler on five-fold log loss, over the recipe's ranges. Returns model and study."""
    import optuna
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from xgboost import XGBClassifier

    schema = Schema.of(training)
    encoder = OneHot(schema.categorical)
    X, y = encoder.fit_transform(schema.matrix(training)), training.y
    folds = inner_folds(y, training.groups, 5, seed)

    def objective(trial: Any) -> float:
        model = XGBClassifier(
            n_estimators=trial.suggest_int("n_estimators", 50, 500),
            learning_rate=trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
            max_depth=trial.suggest_int("max_depth", 2, 8),
            min_child_weight=trial.suggest_float("min_child_weight", 0.25, 100, log=True),
            colsample_bytree=trial.suggest_float("colsample_bytree", 0.2, 1.0),
            reg_lambda=trial.suggest_float("reg_lambda", 0.1, 100, log=True),
            subsample=trial.suggest_float("subsample", 0.5, 1.0),
            n_jobs=1,
        )
        return -cross_val_score(model, X, y, scoring="neg_log_loss", cv=folds).mean()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials)
    return make_pipeline(encoder, XGBClassifier(**study.best_params, n_jobs=1).fit(X, y)), study
