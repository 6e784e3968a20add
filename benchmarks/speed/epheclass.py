"""The epheclass recipe against the same grids and sweep on scikit-learn's RFE and GridSearchCV."""

import time
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

from benchmarks.epheclass import deep_samples
from benchmarks.harness import Comparison
from phenocast.data.schema import Schema
from phenocast.pipeline import fit_steps
from phenocast.recipes.base import Plan
from phenocast.recipes.epheclass.recipe import Epheclass
from phenocast.stats import splits
from phenocast.steps import CLR, Closure, CutMix, TaxonFilter

ROWS, TAXA, FOLDS = 600, 300, 2
STEP = 15  # RFE drops a fixed number of features each round, so the recipe is set to do the same
TIMED_COUNTS = (10, 30)  # their mean is that of the recipe's counts


def stock_elimination(X: np.ndarray, y: np.ndarray, target: int, rankers: list[Any]) -> None:
    forest, machine, logistic = rankers
    stock_forest = RandomForestClassifier(forest.n_estimators, min_samples_leaf=forest.min_samples_leaf)
    for ranker in (stock_forest, LinearSVC(C=machine.C), logistic):
        RFE(ranker, n_features_to_select=target, step=STEP).fit(X - X.mean(axis=0), y)


def stock_search(X: np.ndarray, y: np.ndarray, pool: dict[str, Any], recipe: Epheclass) -> None:
    members = {
        "kNN": KNeighborsClassifier(weights="distance"),
        "forest": RandomForestClassifier(recipe.trees),
        "SVM": SVC(probability=True),
        "XGBoost": XGBClassifier(n_estimators=recipe.trees, learning_rate=0.1, n_jobs=1),
        "MLP": MLPClassifier((64,), batch_size=128, learning_rate_init=0.005, max_iter=60),
    }
    for name, member in members.items():
        grid = dict(pool[name].grid)
        if "gamma" in grid:
            grid["gamma"] = [multiple / (X.shape[1] * X.var()) for multiple in grid["gamma"]]
        GridSearchCV(member, grid, scoring="roc_auc", cv=recipe.inner_folds).fit(X, y)


def comparisons(data: Path) -> Iterator[Comparison]:
    cohort = deep_samples(data, "gevers")
    cohort = cohort.take(np.random.default_rng(0).permutation(len(cohort))[:ROWS])
    schema, y, groups = Schema.of(cohort), cohort.y, cohort.groups
    X = schema.matrix(cohort)
    recipe = Epheclass(max_features=TAXA, inner_folds=FOLDS)
    model = recipe.build(Plan(schema, ROWS))
    model.sweep.steps[0].set_params(step=STEP)
    selector = model.fit(X, y, groups).sweep_.steps_[-1]
    # The peer is told how many features each elimination must keep; the paper finds that by trial.
    target = int(selector.ranks_[:, selector.kept_[: int(np.mean(TIMED_COUNTS))]].max())
    steps = [Closure(), TaxonFilter(max_features=TAXA), CutMix(random_state=0), CLR(model.pseudocount_)]
    trains = [*(train for train, _ in splits.inner_folds(y, groups, FOLDS, 0)), np.arange(ROWS)]
    tables = [fit_steps(steps, X[train], y[train])[1:3] for train in trains]
    n_counts = len(recipe.counts)

    @cache
    def stock() -> tuple[float, float]:
        """Seconds for one count's eliminations, and for one count's searches."""
        with warnings.catch_warnings(action="ignore"):
            start = time.perf_counter()
            for values, labels in tables:
                stock_elimination(values, labels, target, selector.estimators)
            middle = time.perf_counter()
            values, labels = tables[-1]
            for count in TIMED_COUNTS:
                stock_search(values[:, selector.kept_[:count]], labels, model.sweep.pool, recipe)
        return middle - start, (time.perf_counter() - middle) / len(TIMED_COUNTS)

    size = f"{ROWS} gevers samples, {TAXA} taxa, {FOLDS} inner folds, {n_counts} counts"
    searches = f"searches at {len(TIMED_COUNTS)} counts, extrapolated, and builds no ensembles"
    yield Comparison(
        "epheclass, against RFE for each count",
        lambda: model.fit(X, y, groups),
        {"RFE and GridSearchCV": lambda: n_counts * sum(stock())},
        target=10,
        note=f"{size}; the peer is timed on elimination at one count and {searches}",
    )
    yield Comparison(
        "epheclass, against one RFE for all counts",
        lambda: model.fit(X, y, groups),
        {"RFE and GridSearchCV": lambda: stock()[0] + n_counts * stock()[1]},
        note=f"{size}; the peer is timed on {searches}",
    )
