"""The flare study's own figures: odds ratios, and Gini importance overall and by subgroup."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from phenocast._util.arrays import Array
from phenocast.data.exhibits import Exhibit
from phenocast.forms.compose import Chain, chain
from phenocast.recipes.base import Fitted

SUBGROUP_TREES = 50
_SUBTYPE = "info_subtype"
_MOST_RATIOS, _MOST_LEVELS, _MOST_SUBGROUPS, _LEADERS = 25, 6, 5, 10
_FEWEST_OF_A_CLASS = 20


def odds_ratios(fitted: Fitted) -> list[Exhibit]:
    """From the fitted model's log-odds for a typical row, changed in one predictor at a time."""
    schema, X = fitted.plan.schema, fitted.X
    if schema.blocks:  # one standard deviation of a rare code's count is no change that a patient can have
        return []
    typical = np.nan_to_num([_typical(column, i in schema.categorical) for i, column in enumerate(X.T)])
    contrasts = list(_contrasts(fitted))
    probes = np.tile(typical, (2, len(contrasts), 1))
    for row, (_, column, low, high) in enumerate(contrasts):
        probes[:, row, column] = low, high
    if not contrasts:
        return []
    log_odds = Chain(fitted.estimator.export().steps[:-1])
    effects = (log_odds.apply(probes[1]) - log_odds.apply(probes[0]))[:, 0]
    largest = [i for i in np.argsort(-np.abs(effects))[:_MOST_RATIOS] if abs(effects[i]) > 1e-9]
    if not largest:
        return []
    table = pd.DataFrame(
        {"Predictor": [contrasts[i][0] for i in largest], "Odds ratio": np.exp(effects[largest])}
    )
    caption = (
        f"The {len(table)} largest effects in the model fitted to all rows, with other predictors held "
        "fixed. A number is raised by one standard deviation (SD). Correlated predictors, such as a lab's "
        "mean and maximum, share their effect, and a penalty draws it towards 1."
    )
    table = table.sort_values("Odds ratio", ascending=False, ignore_index=True)
    return [
        Exhibit(
            "odds-ratios", "Odds ratios", caption, table, "interval", "Odds ratio", "Predictor", reference=1.0
        )
    ]


def _typical(values: Array, is_category: bool) -> float:
    values = values[~np.isnan(values)]
    if not len(values):
        return np.nan
    return float(np.bincount(values.astype(int)).argmax() if is_category else values.mean())


def _contrasts(fitted: Fitted) -> Iterator[tuple[str, int, float, float]]:
    """(label, column, from, to) for each comparison."""
    for position, column in enumerate(fitted.plan.schema.columns):
        values = fitted.X[:, position]
        values = values[~np.isnan(values)]
        if not len(values):
            continue
        if column.type == "category":
            counts = np.bincount(values.astype(int))
            usual, *others = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            for level in (level for level in others if counts[level] >= _FEWEST_OF_A_CLASS):
                yield (
                    f"{column.name}: {column.levels[level]} against {column.levels[usual]}",
                    position,
                    usual,
                    level,
                )
        elif np.isin(values, (0, 1)).all():
            yield column.name, position, 0, 1
        else:
            yield (
                f"{column.name} (per SD, {values.std():.3g})",
                position,
                values.mean(),
                values.mean() + values.std(),
            )


def gini_importance(fitted: Fitted, brief: Any) -> list[Exhibit]:
    """The final forest's leading predictors and, as in the study, those of a new forest for each subgroup."""
    cohort = fitted.cohort
    groups, panels = cohort.groups, [_leaders("All rows", fitted.estimator, fitted)]
    for column in dict.fromkeys([*cohort.roles.subgroups, *cohort.metadata.columns.intersection([_SUBTYPE])]):
        values = cohort.metadata[column] if column in cohort.metadata else cohort.clinical[column]
        for level in values.value_counts().index[:_MOST_SUBGROUPS]:
            rows = np.flatnonzero((values == level).to_numpy(dtype=bool, na_value=False))
            subjects = [len(np.unique(groups[rows][cohort.y[rows] == label])) for label in (0, 1)]
            if min(subjects) >= _FEWEST_OF_A_CLASS:
                forest = clone(brief).fit(fitted.X[rows], cohort.y[rows], groups=groups[rows])
                panels.append(_leaders(f"{column.removeprefix('info_')}: {level}", forest, fitted))
    caption = (
        f"The {_LEADERS} predictors that most reduce impurity in the training rows. This measure favours "
        "predictors with many distinct values."
    )
    if len(panels) > 1:
        caption += f" Each subgroup has a forest of its own, of up to {SUBGROUP_TREES} trees."
    table = pd.concat(panels, ignore_index=True)
    title = "Gini importance"
    return [Exhibit("gini-importance", title, caption, table, "bar", title, "Predictor", panel="Rows")]


def _leaders(rows: str, pipeline: Any, fitted: Fitted) -> pd.DataFrame:
    *steps, balanced = pipeline.steps_
    names = np.array(fitted.plan.schema.names)
    sources = chain(*(step.export() for step in steps)).sources(len(names))
    importance = balanced.estimator_.feature_importances_ @ sources
    top = np.argsort(-importance, kind="stable")[:_LEADERS]
    return pd.DataFrame({"Rows": rows, "Predictor": names[top], "Gini importance": importance[top]})
