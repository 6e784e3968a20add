"""One recipe's metrics, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.evaluation import FoldResult
from phenocast.stats.bootstrap import Replicates, bootstrap, resamples_for
from phenocast.stats.intervals import Interval, difference, intervals, training_inflation
from phenocast.stats.scored import Scored

METRICS = {
    "auroc": "AUROC",
    "auprc": "Area under the PR curve",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "f1": "F1",
    "mcc": "MCC",
    "ks": "Kolmogorov-Smirnov",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}


@dataclass(frozen=True)
class Performance:
    scored: Scored
    replicates: Replicates
    inflation: float
    metrics: dict[str, Interval]

    @classmethod
    def of(
        cls, scored: Scored, seed: int, inflation: float | None = None, most_resamples: int = 1000
    ) -> Self:
        inflation = inflation or training_inflation(scored)
        replicates = bootstrap(scored, resamples_for(len(scored), most_resamples), seed)
        return cls(scored, replicates, inflation, intervals(scored, replicates, inflation))

    @property
    def auroc(self) -> Interval:
        return self.metrics["auroc"]

    def gain_over(self, other: Performance) -> Interval:
        """The paired difference in AUROC from another model of the same samples, with the same seed."""
        inflation = max(self.inflation, other.inflation)
        return difference(self.scored, self.replicates["auroc"], other.replicates["auroc"], inflation)


def scored_folds(cohort: Cohort, results: Sequence[FoldResult]) -> Scored:
    def each_row(values: Sequence[float]) -> Array:
        return np.repeat(values, [len(result.rows) for result in results])

    rows = np.concatenate([result.rows for result in results])
    probability = np.vstack([result.probabilities for result in results])
    if probability.shape[1] == 1:
        probability = probability[:, 0]
        called = (probability >= each_row([result.threshold for result in results])) * 1
    else:
        called = probability.argmax(axis=1)
    repeat, fold = each_row([result.repeat for result in results]), each_row(range(len(results)))
    return Scored(
        cohort.y[rows].astype(np.intp), probability, called, cohort.groups[rows], rows, repeat, fold
    )


def columns(name: str, interval: Interval) -> dict[str, float]:
    """An interval as three columns of a table. The report joins columns named like this in one cell."""
    return dict(zip((name, f"{name} low", f"{name} high"), interval, strict=True))
