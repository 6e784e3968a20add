"""The bootstrap of all metrics, against a loop over scikit-learn's metric functions."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import Comparison
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import bootstrap, intervals

PREDICTIONS, RESAMPLES, LOOPED = 200_000, 2000, 10


def comparisons(data: Path) -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    p = expit(rng.normal(-1, 1.5, PREDICTIONS))
    y = (rng.random(PREDICTIONS) < p).astype(np.intp)
    bootstrap(Scored.of(y[:100], p[:100]), 1, 0)

    def ours() -> None:
        scored = Scored.of(y, p)
        intervals(scored, bootstrap(scored, RESAMPLES, 0))

    def loop() -> float:
        start = time.perf_counter()
        for _ in range(LOOPED):
            rows = rng.integers(PREDICTIONS, size=PREDICTIONS)
            scikit_learn_metrics(y[rows], p[rows])
        return (time.perf_counter() - start) * RESAMPLES / LOOPED

    yield Comparison(
        f"{RESAMPLES:,} bootstrap resamples of all metrics on {PREDICTIONS:,} simulated predictions",
        ours,
        {"scikit-learn loop": loop},
        target=20,
        note=f"The loop is extrapolated from {LOOPED} resamples.",
    )


def scikit_learn_metrics(y, p) -> tuple:
    """Frugal: one ROC curve gives AUROC and KS, and one confusion matrix gives seven metrics."""
    false_alarms, sensitivity, _ = metrics.roc_curve(y, p)
    line = LogisticRegression(C=np.inf).fit(logit(p)[:, None], y)
    return (
        metrics.auc(false_alarms, sensitivity),
        np.abs(sensitivity - false_alarms).max(),
        metrics.average_precision_score(y, p),
        metrics.confusion_matrix(y, p >= 0.5),
        metrics.brier_score_loss(y, p),
        metrics.log_loss(y, p),
        line.coef_,
        line.intercept_,
    )
