"""One recipe's metrics, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.evaluation import FoldResult
from phenocast.stats.bootstrap import Replicates, resamples_for
from phenocast.stats.intervals import Interval
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import Scoring, bootstrap, difference, intervals, scoring_of, training_inflation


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
    def scoring(self) -> Scoring:
        return scoring_of(self.scored.spec)

    @property
    def score(self) -> Interval:
        return self.metrics[self.scoring.primary]

    def gain_over(self, other: Performance) -> Interval:
        """The paired difference in score from another model of the same samples, with the same seed."""
        inflation = max(self.inflation, other.inflation)
        first, second = (one.replicates[self.scoring.primary] for one in (self, other))
        return difference(self.scored, first, second, inflation)


def scored_folds(cohort: Cohort, results: Sequence[FoldResult]) -> Scored:
    def each_row(values: Sequence[float]) -> Array:
        return np.repeat(values, [len(result.rows) for result in results])

    rows = np.concatenate([result.rows for result in results])
    predicted = np.vstack([result.predicted for result in results])
    spec = cohort.observed.spec
    called = scoring_of(spec).calls(predicted, each_row([result.threshold for result in results]))
    repeat, fold = each_row([result.repeat for result in results]), each_row(range(len(results)))
    weights = [result.weights for result in results if result.weights is not None]
    return Scored(
        cohort.y[rows],
        predicted[:, 0] if predicted.shape[1] == 1 else predicted,
        called,
        cohort.groups[rows],
        rows,
        repeat,
        fold,
        spec,
        np.vstack(weights) if weights else None,
    )


def columns(name: str, interval: Interval) -> dict[str, float]:
    """An interval as three columns of a table. The report joins columns named like this in one cell."""
    return dict(zip((name, f"{name} low", f"{name} high"), interval, strict=True))


def as_json(interval: Interval) -> dict[str, float | None]:
    return {name: value if np.isfinite(value) else None for name, value in interval._asdict().items()}


def interval_figure(name: str, title: str, caption: str, table: pd.DataFrame, reference: float) -> Exhibit:
    """Of a table with a label and an interval's `columns`."""
    y, x, low, high = table.columns
    return Exhibit(name, title, caption, table, "interval", x, y, low=low, high=high, reference=reference)
