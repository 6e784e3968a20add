"""`bayes-boost` against its paper's Table 1, and against 50 plain Optuna trials over XGBoost."""

import time
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks.clinical import tables
from benchmarks.clinical.fitting import fit_recipe, plain_optuna, seventy_thirty
from benchmarks.harness import Store, parser
from phenocast._util.rows import RowData
from phenocast.data.cohort import Cohort
from phenocast.data.schema import Schema
from phenocast.pipeline import cross_fitted
from phenocast.recipes.base import Plan
from phenocast.recipes.bayes_boost.exhibits import inputs_after, mean_gains, subsample_size
from phenocast.recipes.bayes_boost.learners import LearnerName
from phenocast.recipes.bayes_boost.recipe import BayesBoost
from phenocast.stats.scored import Scored
from phenocast.stats.subsamples import plain_metrics, subsample_metrics

N_SPLITS = 10
# The paper prunes wdbc by correlation and cardio by elimination.
SETTINGS = {
    "wdbc": {"selection": "correlation", "max_correlation": 0.8, "trials": 12},
    "cardio": {"selection": "elimination", "trials": 6},
}


@cache
def paper_table(data: Path, name: str) -> Cohort:
    cohort = tables.load(data, name)
    return replace(cohort, clinical=cohort.clinical.filter(like="_mean")) if name == "wdbc" else cohort


@cache
def selection(data: Path, name: str, seed: int) -> tuple[Any, Cohort, Cohort]:
    """The recipe with XGBoost, fitted on 70%. With no gaps to fill, its selection serves every learner."""
    cohort = paper_table(data, name)
    training, testing = (cohort.take(rows) for rows in seventy_thirty(cohort, seed))
    return fit_recipe(BayesBoost(**SETTINGS[name]), training, seed), training, testing


def table_one(data: Path, name: str, learner: str, seed: int) -> dict[str, Any]:
    fitted, training, testing = selection(data, name, seed)
    schema = Schema.of(training)
    X, X_test, names = schema.matrix(training), schema.matrix(testing), np.array(schema.names)
    if learner == "xgboost":
        result = {
            "kept": names[inputs_after(fitted, -1)].tolist(),
            "by_gain": names[np.argsort(-mean_gains(fitted))].tolist(),
        }
        model = fitted
    else:
        for step in fitted.steps_[:-1]:
            X, X_test = step.transform(X), step.transform(X_test)
        recipe = BayesBoost(learner=learner, selection="none", trials=SETTINGS[name]["trials"])
        kept = Schema(columns=tuple(schema.columns[i] for i in inputs_after(fitted, -1)))
        result, model = {}, recipe.build(Plan(kept, len(X), seed=seed)).fit(X, training.y)
    scored = Scored.of(testing.y, model.predict_proba(X_test)[:, 1])
    if seed == 0:
        draws = subsample_metrics(scored, subsample_size(len(scored)), 1000, seed)
        result["subsample_sd"] = draws["auroc"].std()
    return result | plain_metrics(scored)


def against_optuna(data: Path, name: str, side: str) -> dict[str, float]:
    """Five-fold log loss on the same folds of 70%, log loss on the other 30%, and CPU seconds."""
    cohort = tables.load(data, name)
    training, testing = (cohort.take(rows) for rows in seventy_thirty(cohort, 0))
    schema, started = Schema.of(cohort), time.process_time()
    if side == "optuna":
        model, study = plain_optuna(training, 50, 0)
        seconds, inner = time.process_time() - started, study.best_value
    else:
        model = fit_recipe(BayesBoost(), training, 0)
        seconds = time.process_time() - started
        # Refitted, selection included, because the search's own figure gains from stopping on each fold.
        held_out = cross_fitted(
            model.settled(), schema.matrix(training), training.y, 5, 0, RowData(training.groups)
        )
        inner = log_loss(training.y, held_out)
    test = log_loss(testing.y, model.predict_proba(schema.matrix(testing))[:, 1])
    return {"five_fold": inner, "test": test, "cpu_seconds": round(seconds, 1)}


def print_table_one(data: Path, name: str, store: Store) -> None:
    rows = []
    for seed, learner in product(range(N_SPLITS), get_args(LearnerName)):
        # The large table's other learners get one split.
        if name == "wdbc" or learner == "xgboost" or seed == 0:
            measure = partial(table_one, data, name, learner, seed)
            rows.append({"learner": learner, **store.get(f"{name}/{learner}/{seed}", measure)})
    results = pd.DataFrame(rows)
    by_learner = results.groupby("learner", sort=False)
    print(
        name, by_learner.mean(numeric_only=True).assign(auroc_sd=by_learner["auroc"].std()).round(4), sep="\n"
    )
    boosted = results[results["learner"] == "xgboost"]
    print(
        "features kept:",
        boosted["kept"].map(len).tolist(),
        boosted["kept"].explode().value_counts().to_dict(),
    )
    leader = "radius_mean" if name == "wdbc" else "ap_hi"
    print(f"rank of {leader} by gain:", [order.index(leader) + 1 for order in boosted["by_gain"]])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=["table", "optuna"], default="table")
    options = arguments.parse_args()
    store = Store("bayes_boost", options.fresh)
    pd.options.display.width, pd.options.display.max_columns = 200, 20
    if options.part == "table":
        for name in SETTINGS:
            print_table_one(options.data, name, store)
        return
    for name in ("support2", "cardio"):
        for side in ("optuna", "bayes-boost"):
            measure = partial(against_optuna, options.data, name, side)
            print(name, side, store.get(f"tuning/{name}/{side}", measure))


if __name__ == "__main__":
    main()
