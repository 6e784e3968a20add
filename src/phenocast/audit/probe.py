"""Cheap refits of the best recipe on variants of its cohort and folds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.parallel import Runner
from phenocast.data.cohort import Cohort
from phenocast.data.columns import needed_subjects, screening_sample
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation import Evaluation, Fold, FoldResult, Folds, evaluate
from phenocast.evaluation.assessment.headline import Headline
from phenocast.evaluation.assessment.performance import Performance, columns, interval_figure, scored_folds
from phenocast.recipes.base import Recipe
from phenocast.recipes.baselines import Forest
from phenocast.stats import splits
from phenocast.stats.intervals import Interval
from phenocast.stats.scoring import scoring_of

DROP = 0.05  # a fall in the score that is worth a warning
_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Audit:
    findings: list[Finding] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)  # the findings' numbers, ready for JSON
    headline: Headline | None = None  # a score that the verdict should rest on, in place of the pooled one


class Probe:
    """One repeat of the best recipe. A forest stands in for a costly one, and a sample for a large cohort."""

    def __init__(self, evaluation: Evaluation, best: str, runner: Runner) -> None:
        self.evaluation, self.best, self.runner = evaluation, best, runner
        self.seed = evaluation.protocol.seed
        self.scoring = scoring_of(evaluation.cohort.observed.spec)
        self.metric = self.scoring.name
        self.stands_in = evaluation.recipes[best].costly
        self.recipe: Recipe = Forest(trees=200) if self.stands_in else evaluation.recipes[best]
        self.cohort = screening_sample(evaluation.cohort, _MOST_ROWS)
        roles, scheme = self.cohort.roles, evaluation.folds.scheme
        mixes_batches = scheme == "cross-validation" or (
            scheme == "columns" and roles.batch not in roles.folds
        )
        self._first_repeat = [fold for fold in evaluation.folds if fold.repeat == 1]
        self._reuses_folds = (
            mixes_batches and self.cohort is evaluation.cohort and _has_score(self.cohort, self._first_repeat)
        )

    @property
    def scope(self) -> str:
        """What was refitted, as a phrase."""
        model = f"a forest standing in for {self.best}" if self.stands_in else self.best
        sample = "" if self.cohort is self.evaluation.cohort else f" on {len(self.cohort):,} of the samples"
        return f"one repeat of {model}{sample}"

    @cached_property
    def folds(self) -> list[Fold]:
        """Folds that keep subjects whole: the evaluation's own first repeat, where that is possible."""
        return self._first_repeat if self._reuses_folds else self.split(self.cohort)

    @cached_property
    def safe(self) -> Performance | None:
        """The performance on `folds`, which every variant is set beside."""
        if self._reuses_folds and not self.stands_in:
            first = [result for result in self.evaluation.results[self.best] if result.repeat == 1]
            return Performance.of(scored_folds(self.cohort, first), self.seed)
        return self.performance(self.cohort, self.folds, "keeping subjects whole")

    def split(self, cohort: Cohort, n_folds: int = 5) -> list[Fold]:
        folds = splits.inner_folds(cohort.y, cohort.groups, n_folds, self.seed)
        return [Fold(1, number, *split) for number, split in enumerate(folds, 1)]

    def refit(
        self, cohort: Cohort, folds: list[Fold], purpose: str, recipe: Recipe | None = None, **changes: Any
    ) -> list[FoldResult]:
        protocol = replace(self.evaluation.protocol, explain=False, refit=False, **changes)
        given = Folds("columns", tuple(folds), purpose)
        recipes = {self.best: recipe or self.recipe}
        return evaluate(cohort, recipes, given, protocol, self.runner, f"Audit: {purpose}").results[self.best]

    def performance(
        self, cohort: Cohort, folds: list[Fold], purpose: str, recipe: Recipe | None = None
    ) -> Performance | None:
        """None where the folds allow no score."""
        if not _has_score(cohort, folds):
            return None
        return Performance.of(scored_folds(cohort, self.refit(cohort, folds, purpose, recipe)), self.seed)

    def figure(self, name: str, title: str, caption: str, label: str, scores: dict[str, Interval]) -> Exhibit:
        table = pd.DataFrame([{label: key, **columns(self.metric, score)} for key, score in scores.items()])
        return interval_figure(name, title, caption, table, self.scoring.chance)


def _has_score(cohort: Cohort, folds: list[Fold]) -> bool:
    return any(cohort.observed.take(fold.test).varies() for fold in folds)


def can_train(cohort: Cohort, rows: Array, fewest: int) -> bool:
    """Whether these rows hold enough subjects of every class, or with the event."""
    return len(rows) > 0 and min(needed_subjects(cohort.take(rows)).values()) >= fewest
