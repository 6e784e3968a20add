"""How each kind of outcome is shown: its exhibits, its findings and its words in the report."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.data.cohort import Cohort
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation import Evaluation
from phenocast.evaluation.assessment.performance import Performance, as_json, columns
from phenocast.stats.benefit import net_benefit
from phenocast.stats.intervals import Interval
from phenocast.stats.scored import Scored
from phenocast.stats.scoring import Scoring, t_quantile

_LEADING = [
    "c_index",
    "auroc",
    "r2",
    "calibration_slope",
    "observed_expected",
    "net_benefit",
    "net_benefit_over_all",
    "brier",
]


@dataclass(frozen=True)
class View:
    evaluation: Evaluation
    performances: dict[str, Performance]  # by recipe label, the best first
    threshold: float

    headline: ClassVar[tuple[str, ...]]  # the metrics that stand beside the primary one
    by_group: ClassVar[tuple[str, ...]]  # and those that are given for each subgroup
    grades: ClassVar[tuple[float, float, float]] = (0.9, 0.8, 0.7)  # very well, well, moderately well
    below_chance: ClassVar[str] = "Check that the outcome is not reversed or confounded with the folds."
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
        return self.two_classes(self.winner.scored)

    @property
    def thresholded(self) -> bool:
        """Whether one risk is predicted, on which someone could act."""
        return self.scoring.spec.kind in ("binary", "time")

    @property
    def as_fitted(self) -> bool:
        """Whether the best recipe's model is reported without a second calibration."""
        final = self.evaluation.finals.get(next(iter(self.performances)))
        return getattr(final and final.estimator, "calibrated", False)

    def two_classes(self, scored: Scored) -> Scored:
        return scored

    def exhibits(self) -> list[Exhibit]:
        raise NotImplementedError

    def faults(self) -> list[Finding]:
        """Of calibration, in a model that has a signal: only those both certain and large."""
        raise NotImplementedError

    def ranks_only(self, metrics: dict[str, Interval]) -> str:
        """Why the primary metric finds no signal in a model that surely ranks; empty if that is not so."""
        return ""

    def skipped_folds(self) -> int:
        return sum(not self.cohort.observed.take(fold.test).varies() for fold in self.evaluation.folds)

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
        metrics = {name: performance.metrics[name + suffix] for name in self.scoring.metrics}
        return {name: as_json(found) for name, found in (metrics | self._benefits(performance)).items()}

    def _benefits(self, performance: Performance) -> dict[str, Interval]:
        """At the model's threshold, taken as the risk at which someone would act."""
        if not (self.thresholded and 0 < self.threshold < 1):
            return {}
        scored, at = self.two_classes(performance.scored), np.array([self.threshold])
        reach = t_quantile(performance.scored) * performance.inflation
        policies = {"net_benefit": None, "net_benefit_over_all": np.ones(len(scored))}
        return {name: net_benefit(scored, at, reach, other)[0] for name, other in policies.items()}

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
        """Discrimination, calibration and net benefit come first."""
        table = self._every_metric().drop(list(self.scoring.minor))
        benefits = {label: self._benefits(one) for label, one in self.performances.items()}
        words = {
            "net_benefit": (
                f"Net benefit at {self.threshold:.2g}",
                "Cases found per sample, net of false alarms",
            ),
            "net_benefit_over_all": (
                "Gain over treating all",
                "At the same threshold; above 0, the model helps",
            ),
        }
        for name in next(iter(benefits.values())):
            cells = (columns(label, found[name]).values() for label, found in benefits.items())
            table.loc[name] = [words[name][0], *chain(*cells), words[name][1]]
        order = [name for name in _LEADING if name in table.index]
        caption = (
            f"Held-out performance, with subject-level 95% intervals. {self.scoring.name} is "
            f"{self.averaging}."
        )
        table = pd.concat([table.loc[order], table.drop(order)], ignore_index=True)
        return Exhibit("metrics", "Performance", f"{caption} {note}", table)

    def minor_table(self) -> Exhibit:
        caption = "For comparison with other papers. They say less of a model's use than those above."
        table = self._every_metric().loc[list(self.scoring.minor)].reset_index(drop=True)
        return Exhibit("metrics-other", "Other metrics", caption, table)

    def _every_metric(self) -> pd.DataFrame:
        table = self.metric_table({label: (one, "") for label, one in self.performances.items()})
        table["Meaning"] = [metric.meaning for metric in self.scoring.metrics.values()]
        return table.set_axis(list(self.scoring.metrics))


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
