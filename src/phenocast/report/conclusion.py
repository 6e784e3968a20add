"""The verdict, in plain words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phenocast.data.columns import class_names
from phenocast.report.content import ReportContent

_GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "moderately well"), (0.0, "only weakly"))


@dataclass(frozen=True)
class Verdict:
    tone: Literal["signal", "qualified", "none", "leak"]
    headline: str
    details: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join((self.headline, *self.details))


def verdict(content: ReportContent) -> Verdict:
    assessment, classes = content.assessment, class_names(content.cohort)
    auroc, findings = assessment.corrected, content.ranked_findings
    if leaks := [finding.message for finding in findings if finding.severity == "leak"]:
        return Verdict("leak", "Do not trust this score yet: the outcome has probably leaked.", tuple(leaks))
    if not np.isfinite(auroc.low):
        detail = (
            "An AUROC needs a test set that holds more than one class. The other metrics are in the report."
        )
        return Verdict("none", "These data cannot show how well the model separates the classes.", (detail,))

    task = f"{classes[1]} from {classes[0]}" if len(classes) == 2 else f"the {len(classes)} classes"
    score = _score(content)
    if auroc.low <= 0.5:
        reading = (
            f"Chance is 0.50, so this could be luck, though a true AUROC of up to {auroc.high:.2f} is not "
            "ruled out."
            if auroc.high >= 0.5
            else "That is below chance. Check that the classes are not swapped or confounded with the folds."
        )
        advice = (
            "Do not use the model, or read meaning into its top features. More subjects would help; trying "
            "settings until one passes would not."
        )
        return Verdict(
            "none",
            f"No evidence that the model can tell {task}{' apart' * (len(classes) > 2)}.",
            (f"{score} {reading} {advice}",),
        )

    grade = next(words for floor, words in _GRADES if round(auroc.estimate, 2) >= floor)
    details = [f"{score} {_in_plain_words(content)}"]
    warnings = sum(finding.severity == "warning" for finding in findings)
    if warnings:
        details.append(
            f"Read the audit's {'warning' if warnings == 1 else f'{warnings} warnings'} before relying on it."
        )
    if not content.external:
        details.append("This is internal validation: confirm it on an independent cohort.")
    return Verdict(
        "qualified" if warnings else "signal", f"The model separates {task} {grade}.", tuple(details)
    )


def _score(content: ReportContent) -> str:
    assessment = content.assessment
    where = "On this external cohort" if content.external else "On subjects that it never saw"
    name = "AUROC" if len(content.cohort.classes) == 2 else "macro AUROC"
    sentence = f"{where}, its {name} is {assessment.corrected.text().replace('(', '(95% interval ')}"
    if (n_recipes := len(assessment.performances)) > 1:
        sentence += f", after allowing for {assessment.best} being the best of {n_recipes} recipes"
    return f"{sentence}."


def _in_plain_words(content: ReportContent) -> str:
    metrics, classes = content.assessment.winner.metrics, class_names(content.cohort)
    if len(classes) == 2:
        found, cleared = (100 * metrics[name].estimate for name in ("sensitivity", "specificity"))
        return (
            f"At its threshold it finds {found:.0f} of every 100 {classes[1]} samples and clears "
            f"{cleared:.0f} of every 100 {classes[0]} samples."
        )
    scores = {name: metrics[f"auroc/{code}"] for code, name in enumerate(classes)}
    ranked = sorted((score.estimate, name) for name, score in scores.items() if np.isfinite(score.estimate))
    commonest = np.bincount(content.cohort.y).max() / len(content.cohort)
    return (
        f"It does best on {ranked[-1][1]} ({ranked[-1][0]:.2f}) and worst on {ranked[0][1]} "
        f"({ranked[0][0]:.2f}). It names the right class for {metrics['accuracy'].estimate:.0%} of samples; "
        f"always naming the commonest would give {commonest:.0%}."
    )
