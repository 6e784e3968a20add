"""What the score would be under a laxer split, and under a stricter one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast.audit.checks.confounding import outcome_groupings
from phenocast.audit.probe import DROP, Audit, Probe
from phenocast.data.columns import as_classes, column, option
from phenocast.data.findings import Finding
from phenocast.evaluation.assessment.performance import as_json


def by_sample(probe: Probe) -> Audit:
    """The score that a split by sample would have claimed."""
    sizes = np.bincount(probe.evaluation.cohort.groups)
    if sizes.max() == 1:
        return Audit()
    message = (
        f"{(sizes > 1).sum():,} of {len(sizes):,} subjects have more than one sample (up to "
        f"{sizes.max():,}). Each subject was kept in one fold, so nothing needs to be done."
    )
    unlinked = replace(probe.cohort, subjects=np.arange(len(probe.cohort)))
    worth_refitting = sizes.sum() > 1.02 * len(sizes)
    leaky = worth_refitting and probe.performance(unlinked, probe.split(unlinked), "splitting by sample")
    if not leaky or not probe.safe:
        return Audit([Finding("repeated-subjects", message, "note")])
    message += (
        f" Split by sample, as in many papers, the {probe.metric} would read {leaky.score.estimate:.2f}, "
        f"against {probe.safe.score.estimate:.2f} by subject ({probe.scope}). Only the latter holds for new "
        "patients."
    )
    caption = (
        "A split by sample tests on people that the model has already seen, so it is shown only for "
        f"comparison. From {probe.scope}."
    )
    scores = {"By subject (safe)": probe.safe.score, "By sample (leaks)": leaky.score}
    return Audit(
        [Finding("repeated-subjects", message, "note")],
        [probe.figure("split-by-sample", "What a split by sample would claim", caption, "Split", scores)],
        {"by_subject": as_json(probe.safe.score), "by_sample": as_json(leaky.score)},
    )


def by_group(probe: Probe) -> Audit:
    """The score when the grouping that best fixes the outcome is kept whole."""
    groupings = outcome_groupings(as_classes(probe.cohort))
    if not groupings:
        return Audit()
    name = groupings[0].name
    codes = pd.factorize(column(probe.cohort, name))[0]
    # A subject goes with the group of its first sample, and stays alone if that has none.
    groups = probe.cohort.groups
    first = codes[np.unique(groups, return_index=True)[1]][groups]
    grouped = replace(probe.cohort, subjects=np.where(first >= 0, first, -1 - groups))
    strict = probe.performance(grouped, probe.split(grouped), f"keeping each {name} whole")
    if not strict or not probe.safe:
        return Audit()
    inflated = probe.safe.score.estimate - strict.score.estimate >= DROP
    advice = "The model recognises groups. Run again" if inflated else "For intervals that count groups, run"
    message = (
        f"With each {name!r} kept in one fold, the {probe.metric} is {strict.score.text()}, against "
        f"{probe.safe.score.estimate:.2f} when groups are split ({probe.scope}). "
        f"{advice} "
        f"with {option('--subject', [name])}."
    )
    scores = {f"By {name}": strict.score, "By subject": probe.safe.score}
    caption = f"Only the split by {name} tests on groups that the model has not seen. From {probe.scope}."
    return Audit(
        [Finding("split-by-group", message, "leak" if inflated else "note")],
        [probe.figure("split-by-group", f"Keeping each {name} in one fold", caption, "Split", scores)],
        {"by_group": as_json(strict.score)},
    )
