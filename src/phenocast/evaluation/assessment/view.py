"""How each kind of outcome is shown: its exhibits, its findings and its words in the report."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation import Evaluation
from phenocast.evaluation.assessment.performance import Performance, as_json, columns
from phenocast.stats.intervals import Interval
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import Scoring


@dataclass(frozen=True)
class View:
    evaluation: Evaluation
    performances: dict[str, Performance]  # by recipe label, the best first
    threshold: float

    headline: ClassVar[tuple[str, ...]]  # the metrics that stand beside the primary one
    by_group: ClassVar[tuple[str, ...]]  # and those that are given for each subgroup
    grades: ClassVar[tuple[float, float, float]] = (0.9, 0.8, 0.7)  # very well, well, moderately well
    averaging: ClassVar[str] = "the mean over test folds"  # of the primary metric

    @property
    def cohort(self) -> Cohort:
        return self.evaluation.cohort

    @property
    def winner(self) -> Performance:
        return next(iter(self.performances.values()))

    @property
    def scoring(self) -> Scoring:
        return self.winner.scoring

    @property
    def external(self) -> bool:
        return self.evaluation.folds.scheme == "external"

    @property
    def called(self) -> Scored:
        """The winner's predictions as what a threshold applies to."""
        return self.winner.scored

    def exhibits(self) -> list[Exhibit]:
        raise NotImplementedError

    def faults(self) -> list[Finding]:
        """Of calibration, in a model that has a signal: only those both certain and large."""
        raise NotImplementedError

    def parts(self) -> dict[str, Array]:
        """The sets of rows that the table of characteristics sets side by side."""
        raise NotImplementedError

    def counts(self) -> dict[str, Any]:
        """The outcome's entries under `cohort` in summary.json."""
        raise NotImplementedError

    def shares(self) -> Array:
        """Of each class that is called, for the model file."""
        return np.zeros(0)

    def words(self) -> Words:
        raise NotImplementedError

    def summary(self, performance: Performance, suffix: str = "") -> dict[str, Any]:
        return {name: as_json(performance.metrics[name + suffix]) for name in self.scoring.metrics}

    def metric_table(self, sources: dict[str, tuple[Performance, str]]) -> pd.DataFrame:
        """A row for each metric, and a column for each performance and suffix of its metrics' names."""
        rows = []
        for name, metric in self.scoring.metrics.items():
            row: dict[str, Any] = {"Metric": metric.title}
            for heading, (performance, suffix) in sources.items():
                row |= columns(heading, performance.metrics[name + suffix])
            rows.append(row)
        return pd.DataFrame(rows)

    def performance_table(self, note: str) -> Exhibit:
        table = self.metric_table({label: (one, "") for label, one in self.performances.items()})
        table["Meaning"] = [metric.meaning for metric in self.scoring.metrics.values()]
        caption = (
            f"Held-out performance, with subject-level 95% intervals. {self.scoring.name} is "
            f"{self.averaging}."
        )
        return Exhibit("metrics", "Performance", f"{caption} {note}", table)


@dataclass(frozen=True)
class Words:
    counts: str  # "120 control, 118 case"
    does: str  # follows "The model"
    can: str  # follows "No evidence that the model can"
    score: str  # the primary metric's name
    plainly: str  # what the scores mean for a reader who knows none of them
    outcome: str  # how the outcome is defined
    output: str  # how scores became what is reported


def slope_fault(slope: Interval) -> list[str]:
    if not (slope.low > 1.25 or slope.high < 0.8):
        return []
    return [
        f"too {'timid' if slope.estimate > 1 else 'extreme'}, with a slope of {slope.text()} where 1 is ideal"
    ]
