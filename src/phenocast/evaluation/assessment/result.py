"""From an evaluation to its summary, exhibits and findings."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.data.outcome import OutcomeKind
from phenocast.evaluation import Evaluation
from phenocast.evaluation.assessment import cohort_tables, comparisons, strata
from phenocast.evaluation.assessment.classes import ManyClassView, TwoClassView
from phenocast.evaluation.assessment.continuous import ContinuousView
from phenocast.evaluation.assessment.existing import Comparison
from phenocast.evaluation.assessment.headline import Headline, no_signal, within_batches
from phenocast.evaluation.assessment.performance import Performance, as_json, scored_folds
from phenocast.evaluation.assessment.precision import validation_size
from phenocast.evaluation.assessment.survival import SurvivalView
from phenocast.evaluation.assessment.view import View
from phenocast.stats.bootstrap import resamples_for
from phenocast.stats.intervals import Interval
from phenocast.stats.selection import selection_optimism

_VIEWS: dict[OutcomeKind, type[View]] = {
    "binary": TwoClassView,
    "multiclass": ManyClassView,
    "continuous": ContinuousView,
    "time": SurvivalView,
}


@dataclass(frozen=True)
class Assessment:
    evaluation: Evaluation
    performances: dict[str, Performance]  # by recipe label
    best: str
    corrected: Interval  # the best recipe's score without the optimism of its having been picked
    threshold: float  # the best recipe's, in the final model if there is one; NaN unless of two classes
    summary: dict[str, Any]
    exhibits: list[Exhibit]
    findings: list[Finding]
    view: View
    headline: Headline  # what the verdict rests on

    @property
    def winner(self) -> Performance:
        return self.performances[self.best]

    def resting_on(self, headline: Headline) -> Self:
        """With the summary and the findings on signal and calibration that follow from this score."""
        scoring, optimism = (
            self.winner.scoring,
            np.nan_to_num(self.winner.score.estimate - self.corrected.estimate),
        )
        headline = headline._replace(score=headline.score.shifted(-optimism, scoring.lowest))
        faults = self.view.faults() if self.winner.score.low > scoring.chance else []
        others = [finding for finding in self.findings if finding.code in ("one-class-folds", "small-sample")]
        summary = self.summary | {"headline": {**as_json(headline.score), "basis": headline.basis}}
        doubts = no_signal(headline, scoring)
        if doubts and (reason := self.view.ranks_only(headline.metrics)):
            doubts = [Finding("ranks-only", reason), *self.view.faults()]
        findings = [*(doubts or faults), *others]
        return replace(self, headline=headline, summary=summary, findings=findings)


def assess(evaluation: Evaluation, seed: int = 0) -> Assessment:
    cohort = evaluation.cohort
    performances = {
        label: Performance.of(scored_folds(cohort, results), seed)
        for label, results in evaluation.results.items()
    }
    best = max(performances, key=lambda label: np.nan_to_num(performances[label].score.estimate, nan=-np.inf))
    winner = performances[best]
    scoring = winner.scoring
    candidates = [performance.scored for performance in performances.values()]
    optimism = selection_optimism(candidates, resamples_for(len(winner.scored)), seed)
    corrected = winner.score.shifted(-optimism, scoring.lowest)
    final = evaluation.finals.get(best)
    threshold = float(
        final.threshold if final else np.median([r.threshold for r in evaluation.results[best]])
    )

    view = _VIEWS[scoring.spec.kind](evaluation, {best: winner, **performances}, threshold)
    compared = cohort.existing is not None and Comparison.of(
        view, str(cohort.roles.compare), cohort.existing, optimism, seed
    )
    size, findings = validation_size(view) if view.external else ([], [])
    exhibits = [
        *view.exhibits(),
        *size,
        *(compared.exhibits if compared else []),
        *comparisons.comparisons(view.performances, seed),
        *strata.by_stratum(view, seed),
        *cohort_tables.describe(cohort, view.parts()),
    ]
    skipped = view.skipped_folds()
    summary = {
        "cohort": {
            "samples": len(cohort),
            "subjects": int(cohort.groups.max() + 1),
            "features": cohort.n_features,
            **view.counts(),
        },
        "validation": {
            "scheme": evaluation.folds.scheme,
            "description": evaluation.folds.description,
            "folds": len(evaluation.folds),
            "skipped_folds": skipped,
        },
        "outcome": scoring.spec.kind,
        "primary": scoring.primary,
        "best": best,
        "best_corrected": as_json(corrected)["estimate"],
        "best_corrected_interval": as_json(corrected),
        "threshold": threshold if np.isfinite(threshold) else None,
        "recipes": {label: view.summary(one) for label, one in performances.items()},
        **({"compare": compared.summary} if compared else {}),
    }
    if skipped:
        message = (
            f"In {skipped} of {len(evaluation.folds)} test folds the outcome does not vary, so they have no "
            f"{scoring.name} and are left out of its mean. Fewer folds would use every sample."
        )
        findings.append(Finding("one-class-folds", message))
    pooled = Headline(winner.score, winner.metrics)
    parts = evaluation, performances, best, corrected, threshold, summary, exhibits, findings, view, pooled
    return Assessment(*parts).resting_on(within_batches(cohort, winner, seed) or pooled)
