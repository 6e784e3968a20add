"""Columns that go with the outcome, so that a model could learn them instead of the disease."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenocast._util.errors import listed
from phenocast.data import vocabulary as words
from phenocast.data.cohort import Cohort
from phenocast.data.columns import (
    class_names,
    column,
    crosstab,
    nameable,
    option,
)
from phenocast.data.findings import Finding
from phenocast.data.tracking import (
    RESTATES,
    Tracking,
    independence_p,
    is_technical,
    metadata_names,
    tracking_columns,
)

_MOST_FINDINGS = 5
_SETTLED_EARLIER = re.compile(
    "(host)?(age(in)?(years|months|days)?|sex|gender|race|ethnicity|height|(birth|delivery)mode)"
)


@dataclass(frozen=True)
class Grouping:
    """A column, such as cage or family, whose subjects share their outcome."""

    name: str
    n_groups: int
    agreement: float  # of two subjects in one group
    chance: float


def grouping_findings(cohort: Cohort) -> list[Finding]:
    return [
        Finding(
            "outcome-fixed-by-group",
            f"Column {found.name!r} forms {found.n_groups:,} groups that fix the outcome: two subjects of "
            f"one group agree {found.agreement:.0%} of the time, against {found.chance:.0%} by chance. A "
            "model can score well by recognising the group. Keep groups whole with "
            f"{option('--subject', [found.name])}.",
        )
        for found in outcome_groupings(cohort)
    ]


def confounder_findings(cohort: Cohort) -> list[Finding]:
    tracking = tracking_columns(cohort)
    confounders = [found for found in tracking if found.confounds]
    findings = [_confounded(cohort, found) for found in confounders[:_MOST_FINDINGS]]
    if rest := [found.name for found in tracking if found not in confounders[:_MOST_FINDINGS]]:
        message = (
            f"Not used as predictors, but closely tied to the outcome: {listed(rest)}. That is harmless for "
            "a column that restates or follows the outcome. If one describes how samples were collected or "
            "processed, the model cannot tell it from the disease; name it with --batch."
        )
        findings.append(Finding("column-tracks-outcome", message, "note"))
    return findings


def outcome_groupings(cohort: Cohort) -> list[Grouping]:
    """Columns that gather subjects into many small groups, each with nearly one outcome."""
    categories = [str(name) for name, values in cohort.clinical.items() if values.dtype == "category"]
    groups, found = cohort.groups, []
    for name in dict.fromkeys([*metadata_names(cohort), *categories]):
        codes, distinct = pd.factorize(column(cohort, name))
        if len(distinct) < 6:
            continue
        members = pd.DataFrame({"code": codes, "y": cohort.y, "subject": groups})[codes >= 0]
        members = members.drop_duplicates(["code", "subject"])
        table = crosstab(members["code"].to_numpy(), members["y"].to_numpy())
        table = table[table.sum(axis=1) > 1]
        sizes, n = table.sum(axis=1), table.sum()
        many_small = n > (groups.max() + 1) / 2 and sizes.max() < n / 4
        if not many_small or (np.bincount(table.argmax(axis=1)) >= 3).sum() < 2:
            continue
        agreement = ((table * (table - 1)).sum(axis=1) / (sizes - 1)).sum() / n
        chance = ((table.sum(axis=0) / n) ** 2).sum()
        if agreement - chance >= 0.7 * (1 - chance) and independence_p(table) < 0.02:
            found.append(Grouping(name, len(table), float(agreement), float(chance)))
    return sorted(found, key=lambda grouping: (-grouping.agreement, grouping.n_groups))[:_MOST_FINDINGS]


def _confounded(cohort: Cohort, found: Tracking) -> Finding:
    table = crosstab(found.levels.codes, cohort.y)
    shares = table / table.sum(axis=1, keepdims=True)
    message = f"Column {found.name!r} tracks the outcome: alone it gives an AUROC of {found.auroc:.2f}."
    shown = nameable(found.levels, cohort.groups)
    if len(shown) > 1:
        varying = 1 if table.shape[1] == 2 else np.ptp(shares[shown], axis=0).argmax()
        ends = shown[[shares[shown, varying].argmin(), shares[shown, varying].argmax()]]
        low, high = (f"{shares[end, varying]:.0%} ({found.levels.names[end]})" for end in ends)
        message += (
            f" The share of {class_names(cohort)[np.unique(cohort.y)[varying]]} runs from {low} to {high}."
        )
    if found.name == cohort.roles.batch and found.auroc >= RESTATES:
        advice = (
            "No analysis can tell such batches from the disease: it takes batches that hold both classes."
        )
        return Finding("batch-confounded", f"{message} {advice}", "leak")
    if found.name == cohort.roles.batch:
        advice = "Judge the model by its scores within and across batches."
    elif is_technical(found.name):
        keep_one = option("--where", [f"{found.name}=VALUE"])
        advice = f"Judge the model within each level, or keep one level with {keep_one}."
    elif any(words.means(pattern, found.name) for pattern in (words.AGE, words.SEX, _SETTLED_EARLIER)):
        advice = f"Test whether the taxa add anything to it with {option('--covariates', [found.name])}."
    else:  # a stage, a drug or a symptom follows the outcome, and would leak it as a covariate
        advice = "The model may have learned it in place of the outcome: judge the model within each level."
    return Finding("batch-confounded", f"{message} {advice}")
