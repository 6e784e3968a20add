"""Single predictors that give the outcome away.

Strength alone proves nothing: a dozen measurements of a tumour may each separate it well. A leak is
nearly perfect, or else strong and far ahead of everything else that was measured.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import listed
from phenocast.data.blocks import Block
from phenocast.data.cohort import Cohort
from phenocast.data.columns import (
    FEWEST_TO_NAME,
    MANY_LEVELS,
    crosstab,
    levels,
    name_matches,
    nameable,
    needed_subjects,
    option,
)
from phenocast.data.findings import Finding
from phenocast.data.tracking import filled_for_one_class
from phenocast.forms.composition import Close
from phenocast.stats.intervals import share_limits
from phenocast.stats.metrics import auroc

_PERFECT, _STRONG, _LEAD = 0.99, 0.9, 0.05
_MOST_LEADERS = 3
_MOST_FINDINGS = 8
_AFTER_THE_EVENT = (
    "deaths?|dead|died|deceased|expired?|mortality|discharged?|outcome|follow(up)?|futime|s?los|"
    "relapsed?|censor(ed)?|label|target"
)
_MOST_STORED_CELLS = 2_000_000


@dataclass(frozen=True)
class _Predictor:
    name: str
    auroc: float
    rules_out: float  # the share of rows at a value where some class is absent far beyond chance


def predictor_findings(cohort: Cohort) -> list[Finding]:
    subjects = np.array(list(needed_subjects(cohort).values()))
    if np.count_nonzero(subjects) < 2:
        return []
    groups, rarest = cohort.groups, int(subjects[subjects > 0].min())
    measured = (_measure(str(name), values, cohort.y, groups) for name, values in cohort.clinical.items())
    ranked = sorted(measured, key=lambda predictor: -predictor.auroc)
    n_strong = sum(predictor.auroc >= _STRONG for predictor in ranked)
    runner_up = ranked[n_strong].auroc if n_strong < len(ranked) else 0.5

    findings, leaking = [], []
    for predictor in ranked:
        area, late = predictor.auroc, _sounds_late(predictor.name)
        size = f"Predictor {predictor.name!r} alone gives an AUROC of {area:.2f}"
        leads = area >= max(_STRONG, runner_up + _LEAD) and n_strong <= _MOST_LEADERS
        if filled_for_one_class(cohort.clinical[predictor.name], cohort.y, groups):
            fact, leak = f"{size}, and one class has no value in it, so it follows the outcome", True
        elif area >= _PERFECT and rarest >= 5:
            fact, leak = size, rarest >= 10
        elif leads and rarest >= 10:
            surely_strong = share_limits(area, 0, 1.96, np.inf, 2 * rarest)[0] >= _STRONG
            fact, leak = f"{size}, far more than most", late or (surely_strong and len(ranked) > n_strong)
        elif predictor.rules_out:
            fact, leak = f"{size}, and for {predictor.rules_out:.0%} of samples it rules out a class", late
        elif late and area >= 0.7:
            fact, leak = f"{size}, and its name suggests that it is recorded later", False
        else:
            continue
        remedy = (
            "leave it out of --covariates"
            if cohort.abundance
            else f"remove it with {option('--exclude', [predictor.name])}"
        )
        message = (
            f"{fact}. If it is not known at the time of prediction, or helps to define the outcome, {remedy}."
        )
        findings.append(Finding("suspicious-predictor", message, "leak" if leak else "warning"))
        if leak:
            leaking.append(predictor.name)
    findings = sorted(findings, key=lambda finding: finding.severity != "leak")[:_MOST_FINDINGS]
    if len(leaking) > 1 and not cohort.abundance:
        message = f"To remove all {len(leaking)} likely leaks, run again with {option('--exclude', leaking)}."
        findings.append(Finding("suspicious-predictor", message, "leak"))
    if cohort.abundance and rarest >= 10:
        findings += _taxon_findings(cohort.abundance, cohort.y, rarest)
    return findings


def _sounds_late(name: str) -> bool:
    is_a_stay = name_matches(name, "icu|itu|hospital|ventilat.*|bed") and name_matches(
        name, "days|nights|hours"
    )
    return is_a_stay or name_matches(name, f"{_AFTER_THE_EVENT}|stay|verweildauer|liegedauer|estancia")


def identifier_findings(cohort: Cohort) -> list[Finding]:
    """What was left out or grouped to protect people, and categories like ids that the user insisted on."""
    findings = []
    if dropped := cohort.roles.identifiers:
        message = (
            f"Left out of the predictors, because they point to a person: {listed(dropped, 20)}. If one is a "
            "measurement, list it with the other predictors in --features."
        )
        findings.append(Finding("identifier-dropped", message, "note"))
    if cohort.roles.clustered:
        message = (
            "No column says whose each sample is, but they come in look-alike clusters, as one person's do. "
            "Each cluster was kept in one fold. Some of a person's samples may have been missed, which "
            "flatters the score: add a column of subjects, or pass --subject none if no one repeats."
        )
        findings.append(Finding("look-alike-samples", message))
    for name, values in cohort.clinical.items():
        if values.dtype != "category" or (n_values := values.nunique()) <= MANY_LEVELS:
            continue
        found = levels(values)
        common = np.isin(found.codes, nameable(found, cohort.groups))
        if common[values.notna()].mean() < 0.25:
            message = (
                f"Predictor {name!r} has {n_values:,} values, and most belong to fewer than {FEWEST_TO_NAME} "
                "subjects. If it identifies people, the score may be too high: "
                f"name it with {option('--subject', [str(name)])}, or leave it out."
            )
            findings.append(Finding("identifying-predictor", message))
    return findings


def _measure(name: str, values: pd.Series, y: Array, groups: Array) -> _Predictor:
    """The better of ranking by the value and of looking it up, which also sees gaps and U-shapes."""
    binned = levels(values, n_bins=16)
    table = crosstab(binned.codes, y)
    classes = np.unique(y)
    # Each half of the subjects is scored by the other half's shares, or any id would look perfect.
    # Not odd and even, since cases and controls are often listed in turn.
    in_first = np.random.default_rng(7919).permutation(groups.max() + 1)[groups] % 2 == 0
    halves = [in_first, ~in_first]
    areas = [0.5]
    for label in classes[1:] if len(classes) == 2 else classes:
        case, looked_up = y == label, []
        for fit, test in (halves, halves[::-1]):
            hits, seen = (np.bincount(binned.codes[fit], w, len(table)) for w in (case[fit], None))
            looked_up.append(auroc(case[test], ((hits + case.mean()) / (seen + 1))[binned.codes[test]]))
        areas.append(float(np.mean(looked_up)))
        known = values.notna().to_numpy()
        if values.dtype.kind in "fM" and known.mean() > 0.9:
            areas.append(0.5 + abs(auroc(case[known], values.to_numpy()[known]) - 0.5))

    sizes = table.sum(axis=1)
    expected_subjects = np.outer(sizes, table.sum(axis=0)) / len(y) ** 2 * (groups.max() + 1)
    pure = ((table == 0) & (expected_subjects >= 30)).any(axis=1) & (sizes >= len(y) / 10)
    return _Predictor(name, float(np.nanmax(areas)), float(sizes[pure].sum() / len(y)))


def _taxon_findings(abundance: Block, y: Array, rarest: int) -> list[Finding]:
    stride = 1 + abundance.values.nnz // _MOST_STORED_CELLS
    shares, y = Close().apply(abundance.values[::stride]), y[::stride]
    findings = []
    for case in (y == label for label in np.unique(y)):
        # Only a taxon found in nearly all of a class can rank that class above the rest so well.
        for taxon in np.flatnonzero((shares[case] > 0).mean(axis=0) >= 2 * _PERFECT - 1):
            values = shares[:, [taxon]].toarray().ravel()
            if (area := auroc(case, values)) >= _PERFECT:
                findings.append((area, abundance.features[taxon]))
    if not findings:
        return []
    area, name = max(findings)
    others = f", and {len(findings) - 1:,} more do about as well" if len(findings) > 1 else ""
    message = (
        f"Feature {name!r} alone gives an AUROC of {area:.2f}{others}. That is rare in biology: rule out a "
        "contaminant, a spike-in or a copy of the outcome, and if so remove it with "
        f"{option('--exclude', [name])}."
    )
    # Among hundreds of taxa and few subjects, an honest marker can come close to perfect by luck.
    leak = len(findings) <= _MOST_LEADERS and rarest >= (20 if area > 1 - 1e-9 else 50)
    return [Finding("suspicious-predictor", message, "leak" if leak else "warning")]
