"""The verdict, in plain words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phenocast.report.content import ReportContent

_GRADES = ("very well", "well", "moderately well", "only weakly")


@dataclass(frozen=True)
class Verdict:
    tone: Literal["signal", "qualified", "none", "leak"]
    headline: str
    details: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join((self.headline, *self.details))


def verdict(content: ReportContent) -> Verdict:
    view, words = content.assessment.view, content.words
    score, findings = content.assessment.headline.score, content.ranked_findings
    if leaks := [finding.message for finding in findings if finding.severity == "leak"]:
        return Verdict("leak", "Do not trust this score yet: the outcome has probably leaked.", tuple(leaks))
    if not np.isfinite(score.low):
        detail = (
            f"The {words.score} needs a test set whose outcomes differ. The other metrics are in the report."
        )
        return Verdict("none", f"These data cannot show how well the model {words.does}.", (detail,))

    if score.low <= (chance := view.scoring.chance):
        if reason := view.ranks_only(content.assessment.headline.metrics):
            headline = f"The model ranks the samples, but there is no evidence that it can {words.can}."
            return Verdict("qualified", headline, (_score(content), reason))
        reading = (
            f"Chance is {chance:.2f}, so this could be luck, though a true {view.scoring.name} of up to "
            f"{score.high:.2f} is not ruled out."
            if score.high >= chance
            else f"That is below chance. {view.below_chance}"
        )
        advice = (
            "Do not use the model, or read meaning into its top features. More subjects would help; trying "
            "settings until one passes would not."
        )
        detail = f"{_score(content)} {reading}{_pooled(content)} {advice}"
        return Verdict("none", f"No evidence that the model can {words.can}.", (detail,))

    grade = _GRADES[sum(round(score.estimate, 2) < floor for floor in view.grades)]
    details = [f"{_score(content)}{_pooled(content)} {words.plainly}"]
    if compared := content.assessment.summary.get("compare"):
        details.append(compared["text"])
    warnings = sum(finding.severity == "warning" for finding in findings)
    if warnings:
        details.append(
            f"Read the audit's {'warning' if warnings == 1 else f'{warnings} warnings'} before relying on it."
        )
    if not content.external:
        details.append("This is internal validation: confirm it on an independent cohort.")
    return Verdict("qualified" if warnings else "signal", f"The model {words.does} {grade}.", tuple(details))


def _score(content: ReportContent) -> str:
    assessment, headline = content.assessment, content.assessment.headline
    where = "On this external cohort" if content.external else "On subjects that it never saw"
    if headline.basis != "pooled":
        where = f"{headline.where} of this external cohort" if content.external else headline.where
    sentence = f"{where}, its {content.words.score} is {headline.score.text().replace('(', '(95% interval ')}"
    if (n_recipes := len(assessment.performances)) > 1:
        sentence += f", after allowing for {assessment.best} being the best of {n_recipes} recipes"
    return f"{sentence}."


def _pooled(content: ReportContent) -> str:
    if content.assessment.headline.basis == "pooled":
        return ""
    batch, score = content.cohort.roles.batch or "batch", content.assessment.corrected.text()
    return f" Pooled, where recognising the {batch} can help, the {content.words.score} is {score}."
