"""The figures and tables of `bayes-boost`. Each is None where the fit has nothing to show."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from phenocast._util.arrays import Array, Matrix, compact
from phenocast._util.rows import RowData
from phenocast.data.exhibits import Exhibit
from phenocast.data.outcome import strata
from phenocast.forms.compose import chain
from phenocast.forms.trees import LEAF, Trees
from phenocast.pipeline import fit_steps
from phenocast.recipes.base import Fitted
from phenocast.stats import splits
from phenocast.stats.metrics import auroc
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import scoring_of
from phenocast.stats.subsamples import subsample_metrics
from phenocast.steps.select import CorrelationFilter, RecursiveElimination

_SHOWN = 30
_STABILITY_ROWS = 2_000
_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auroc": "AUROC",
    "ks": "KS",
}


def inputs_after(pipeline: Any, n_steps: int) -> Array:
    """For each column that leaves a fitted pipeline's first steps, the input column that it came from."""
    sources: Any = chain(*(step.export() for step in pipeline.steps_[:n_steps])).sources(
        pipeline.n_features_in_
    )
    return np.asarray(sources.argmax(axis=1))


def mean_gains(pipeline: Any) -> Array | None:
    """Each input's mean gain over the splits that use it, if the tuned model is made of trees."""
    trees = next((form for form in pipeline.export().walk() if isinstance(form, Trees)), None)
    if trees is None:
        return None
    inner, width = trees.feature != LEAF, pipeline.n_features_in_
    inputs = inputs_after(pipeline, len(pipeline.steps_) - 1)[trees.feature[inner]]
    return np.bincount(inputs, trees.gain[inner], width) / np.maximum(np.bincount(inputs, minlength=width), 1)


def gain_importance(fitted: Fitted) -> Exhibit | None:
    gains = mean_gains(fitted.estimator)
    if gains is None or not gains.any():
        return None
    table = pd.DataFrame({"Feature": fitted.plan.schema.names, "Mean gain": gains})[gains > 0]
    caption = "The mean gain of the splits on each feature, in the model fitted on all rows."
    top = table.nlargest(_SHOWN, "Mean gain")
    return Exhibit("gain-importance", "Gain importance", caption, top, "bar", x="Mean gain", y="Feature")


def selected_features(fitted: Fitted) -> Exhibit | None:
    pipeline, names = fitted.estimator, np.array(fitted.plan.schema.names, dtype=object)
    if not any(isinstance(step, CorrelationFilter | RecursiveElimination) for step in pipeline.steps_):
        return None
    stands_for: dict[int, set[int]] = {}
    for position, step in enumerate(pipeline.steps_):
        if isinstance(step, CorrelationFilter):
            inputs, varies = inputs_after(pipeline, position), step.representative_ >= 0
            for column, representative in zip(
                inputs[varies], inputs[step.representative_[varies]], strict=True
            ):
                stands_for.setdefault(representative, set()).add(column)
    kept = np.unique(inputs_after(pipeline, len(pipeline.steps_) - 1))
    table = pd.DataFrame(
        {
            "Feature": names[kept],
            "Also stands for": [", ".join(names[sorted(stands_for.get(k, set()) - set(kept))]) for k in kept],
        }
    )
    if fitted.fold_details:
        chosen = [np.isin(kept, details["kept"]) for details in fitted.fold_details]
        table["Share of folds that kept it"] = np.mean(chosen, axis=0)
    caption = "The features kept on all rows, with the correlated ones that were dropped in their favour."
    return Exhibit("selected-features", "Selected features", caption, table)


def elimination_curve(fitted: Fitted) -> Exhibit | None:
    step = next((step for step in fitted.estimator.steps_ if isinstance(step, RecursiveElimination)), None)
    if step is None or step.curve_.empty:
        return None
    loss, error = step.curve_["loss"], step.curve_["standard_error"].fillna(0)
    name = fitted.plan.by_outcome("Log loss", "Scaled squared error", "Cox loss")
    table = pd.DataFrame({"Features": loss.index, name: loss, "low": loss - error, "high": loss + error})
    return Exhibit(
        "elimination",
        "Recursive elimination",
        f"{name} on inner folds, within one standard error. It is least with {len(step.kept_)} features.",
        table,
        "line",
        x="Features",
        y=name,
        low="low",
        high="high",
        log_x=len(table) < table["Features"].max() / 2,
    )


def search_stability(fitted: Fitted, n_seeds: int) -> Exhibit | None:
    """Repeat the search by each method and seed on one set of subjects, and score it on another."""
    X, groups, seed, scoring = (
        fitted.X,
        fitted.cohort.groups,
        fitted.plan.seed,
        scoring_of(fitted.plan.outcome),
    )
    y, metric = scoring.targets(fitted.cohort.y)[0], scoring.metrics[scoring.primary].title
    part = splits.subject_folds(y, groups, -(-len(y) // _STABILITY_ROWS), seed)[0].test
    X, y, groups = X[part], y[part], groups[part]
    folds = [split for split in splits.inner_folds(y, groups, 3, seed) if np.ptp(strata(y)[split.test])]
    if not n_seeds or not folds or len(np.unique(strata(y))) < len(np.unique(strata(fitted.cohort.y))):
        return None
    train, test = folds[0]
    *front, search = fitted.estimator.steps
    steps, X_train, y_train, _ = fit_steps(front, X[train], y[train], RowData(groups[train]))
    X_test = chain(*(step.export() for step in steps)).apply(X[test])
    rows = []
    for method in dict.fromkeys(("bayes", "random", "grid", search.method)):
        searches = (clone(search).set_params(method=method, random_state=seed + i) for i in range(n_seeds))
        tuned = (each.fit(X_train, y_train, groups[train]) for each in searches)
        areas = np.array([_primary(model, X_test, y[test]) for model in tuned])
        rows.append({"Search": method, metric: areas.mean(), "lowest": areas.min(), "highest": areas.max()})
    caption = (
        f"Each method tuned the learner on {len(train):,} samples with {n_seeds} seeds. The mean and "
        f"range of {metric} on {len(test):,} samples of other subjects: a short range is a stable method. "
        "A seed changes the inner folds and the settings tried, but a grid always tries the same ones."
    )
    return Exhibit(
        "search-stability",
        "Stability of the search methods",
        caption,
        pd.DataFrame(rows),
        "interval",
        x=metric,
        y="Search",
        low="lowest",
        high="highest",
    )


def _primary(model: Any, X: Matrix, y: Array) -> float:
    return auroc(y, model.predict_proba(X)) if is_classifier(model) else model.score(X, y)


def metric_stability(fitted: Fitted, n_subsamples: int) -> Exhibit | None:
    if not (folds := fitted.fold_details) or not is_classifier(fitted.estimator):
        return None
    rows = np.concatenate([details["rows"] for details in folds])
    fold = np.repeat(np.arange(len(folds)), [len(details["rows"]) for details in folds])
    probabilities = compact(np.vstack([details["probabilities"] for details in folds]))
    probabilities = probabilities[:, 0] if probabilities.shape[1] == 1 else probabilities
    scored = replace(Scored.of(fitted.cohort.y[rows], probabilities, fitted.cohort.groups[rows]), fold=fold)
    scored = scored.where(np.unique(rows, return_index=True)[1])  # each sample once, whatever the repeats
    size = subsample_size(scored.size()[1])
    draws = subsample_metrics(scored, size, n_subsamples, fitted.plan.seed).rename(columns=_METRICS)
    table = pd.DataFrame({"Mean": draws.mean(), "SD": draws.std()}).rename_axis("Metric").reset_index()
    caption = (
        f"Held-out predictions of {size:,} subjects, drawn {n_subsamples:,} times. The likeliest class "
        "is called, before calibration. The SD is the spread between subsamples, not a confidence interval."
    )
    return Exhibit("metric-stability", "Stability over subsamples", caption, table)


def subsample_size(n_subjects: int) -> int:
    """The paper draws 300 of 569 patients, and 1,000 from its large table."""
    return min(round(n_subjects * 300 / 569), 1000)
