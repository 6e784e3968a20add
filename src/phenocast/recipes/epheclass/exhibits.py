"""What the report shows of EPheClass: the sweep, the comparisons of its models, and the chosen taxa."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array, Matrix
from phenocast.data.exhibits import Exhibit
from phenocast.recipes.base import Fitted
from phenocast.recipes.epheclass.model import EpheclassClassifier
from phenocast.stats.metrics import auroc
from phenocast.stats.venkatraman import venkatraman_paired

LABELS = {"des-p": "DES-P", "des-clustering": "DES-Clustering", "knora-e": "KNORA-E", "knora-u": "KNORA-U"}
_PERMUTATIONS = 499


def fold_details(estimator: EpheclassClassifier, X_test: Matrix) -> dict[str, Array]:
    return {
        "counts": np.array(list(estimator.sweep_.models_)),
        "probabilities": estimator.compare(X_test),
        "chosen": estimator.columns_[: estimator.sweep_.count_],
    }


def exhibits(fitted: Fitted) -> list[Exhibit]:
    comparisons = [_comparisons(fitted)] if fitted.fold_details else []
    return [_sweep(fitted), *comparisons, _taxa(fitted), _settings(fitted)]


def _test_scores(fitted: Fitted, count: int) -> Iterator[tuple[Array, Array]]:
    """Each fold's test rows, and models x rows of probabilities at the nearest count that it could reach."""
    for details in fitted.fold_details:
        yield details["rows"], details["probabilities"][np.abs(details["counts"] - count).argmin()]


def _sweep(fitted: Fitted) -> Exhibit:
    sweep, y = fitted.estimator.sweep_, fitted.cohort.y
    rows = []
    for count, models in sweep.models_.items():
        folds = list(_test_scores(fitted, count))
        for position, (name, model) in enumerate(models.items()):
            tested = pd.Series([auroc(y[test], scores[position]) for test, scores in folds], dtype=float)
            rows.append(("Inner folds", LABELS.get(name, name), count, model.auroc))
            rows.append(("Test folds", LABELS.get(name, name), count, tested.mean()))
    table = pd.DataFrame(rows, columns=["Scored on", "Model", "Features", "AUROC"]).dropna()
    return Exhibit(
        "epheclass-sweep",
        "AUROC by number of features",
        f"The final model uses {sweep.count_} features: the fewest within {sweep.tolerance:g} of "
        f"{LABELS[sweep.ensemble]}'s best AUROC on the inner folds. Those folds also chose each model's "
        "settings, which flatters it. The test folds took no part in any choice.",
        table,
        "line",
        x="Features",
        y="AUROC",
        hue="Model",
        panel="Scored on",
        log_x=max(sweep.models_) > 100,
        y_range=(table["AUROC"].min() - 0.005, table["AUROC"].max() + 0.005),
    )


def _comparisons(fitted: Fitted) -> Exhibit:
    sweep, y, groups = fitted.estimator.sweep_, fitted.cohort.y, fitted.cohort.groups
    rows = []
    for count, models in sweep.models_.items():
        tests, parts = zip(*_test_scores(fitted, count), strict=True)
        tested, first = np.unique(np.concatenate(tests), return_index=True)  # repeats add no subjects
        scores = dict(zip(models, np.hstack(parts)[:, first], strict=True))
        ours = scores.pop(sweep.ensemble)
        for name, theirs in scores.items():
            test = venkatraman_paired(
                y[tested], ours, theirs, groups[tested], _PERMUTATIONS, fitted.plan.seed
            )
            rows.append((str(count), LABELS.get(name, name), *test))
    return Exhibit(
        "epheclass-venkatraman",
        f"{LABELS[sweep.ensemble]} against each other model",
        "Venkatraman's paired test of whether two ROC curves differ, on each sample's first test prediction, "
        f"with {_PERMUTATIONS} permutations of whole subjects. The p-values are not adjusted: about one in "
        "twenty falls below 0.05 by chance.",
        pd.DataFrame(rows, columns=["Features", "Model", "E", "p"]),
        "heatmap",
        x="Features",
        y="Model",
        value="p",
    )


def _taxa(fitted: Fitted) -> Exhibit:
    estimator, schema = fitted.estimator, fitted.plan.schema
    count, selector = estimator.sweep_.count_, estimator.sweep_.steps_[-1]
    columns = estimator.columns_[:count]
    ranks = selector.ranks_[:, selector.kept_[:count]]
    lineages = np.array(schema.lineages)
    chosen = pd.DataFrame([np.isin(columns, details["chosen"]) for details in fitted.fold_details])
    table = pd.DataFrame(
        {
            "Feature": np.array(schema.names)[columns],
            "Lineage": ["; ".join(filter(None, lineage.split(";"))) for lineage in lineages[columns]],
            **dict(zip(("Forest rank", "SVM rank", "Logistic rank"), ranks, strict=True)),
            "Selection frequency": chosen.mean(),
        }
    )
    return Exhibit(
        "epheclass-taxa",
        "The chosen features",
        f"The {count} features that all three eliminations keep when each stops at {ranks.max():,} of "
        f"{selector.ranks_.shape[1]:,}. Selection frequency is the share of validation folds whose own model "
        f"also used the feature. {_depth_note(estimator)}".strip(),
        table,
    )


def _depth_note(estimator: EpheclassClassifier) -> str:
    if estimator.depth_waived_:
        return (
            f"Most samples of a class have fewer than {estimator.min_depth:,} reads, so the depth filter was "
            "not applied; lower min_depth to use it."
        )
    if shallow := int((~estimator.deep_).sum()):
        return f"Samples below {estimator.min_depth:,} reads ({shallow:,}) were scored but not trained on."
    return ""


def _settings(fitted: Fitted) -> Exhibit:
    sweep = fitted.estimator.sweep_
    rows = [
        (LABELS.get(name, name), ", ".join(f"{key}={value}" for key, value in model.settings.items()))
        for name, model in sweep.models_[sweep.count_].items()
    ]
    return Exhibit(
        "epheclass-settings",
        "Tuned settings",
        f"Chosen by inner-fold AUROC at {sweep.count_} features. An ensemble's k is the size of its "
        "neighbourhood, or DES-Clustering's number of clusters.",
        pd.DataFrame(rows, columns=["Model", "Settings"]),
    )
