"""The smaller estimators beside their stock equivalents, on simulated tables that nothing was tuned on."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from benchmarks.harness import Comparison
from phenocast import models

ROWS, FEATURES = (300, 3000), 60


def _path(l1_ratio: float, solver: str) -> LogisticRegressionCV:
    strengths = np.geomspace(1e-4, 1e2, 25)
    return LogisticRegressionCV(Cs=strengths, l1_ratios=[l1_ratio], solver=solver, scoring="neg_log_loss")


PAIRS = {
    "Extra trees": (models.ForestClassifier(extra_trees=True), ExtraTreesClassifier()),
    "Lasso with its search": (models.LogisticClassifier("l1"), _path(1, "liblinear")),
    "Ridge with its search": (models.LogisticClassifier("l2"), _path(0, "lbfgs")),
    "Perceptron, 60 epochs": (
        models.NetworkClassifier(patience=60),
        MLPClassifier((64,), alpha=0.1, batch_size=128, max_iter=60, n_iter_no_change=60),
    ),
    "Nearest neighbours": (models.NeighboursClassifier(), KNeighborsClassifier()),
}


def fit_and_predict(model: Any, X: np.ndarray, y: np.ndarray) -> None:
    cut = len(y) * 4 // 5
    with warnings.catch_warnings(action="ignore"):
        model.fit(X[:cut], y[:cut]).predict(X[cut:])


def comparisons(data: Path) -> Iterator[Comparison]:
    for name, pair in PAIRS.items():
        for n_rows in ROWS:
            X, y = make_classification(n_rows, FEATURES, n_informative=12, flip_y=0.1, random_state=1)
            ours, theirs = (partial(fit_and_predict, model, scale(X), y) for model in pair)
            ours()
            yield Comparison(f"{name}, {n_rows:,} x {FEATURES}", ours, {"scikit-learn": theirs})
