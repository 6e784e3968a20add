"""Too few reads, and too few subjects."""

from operator import itemgetter

import numpy as np

from phenocast._util.wording import counted
from phenocast.data.cohort import Cohort
from phenocast.data.columns import MANY_BLANKS, blank_share, class_names, needed_subjects
from phenocast.data.findings import Finding
from phenocast.stats.metrics import auroc
from phenocast.stats.sample_size import riley_minimum

_FEWEST_READS = 1000
_FEWEST_EVENTS = 30


def depth_findings(cohort: Cohort) -> list[Finding]:
    if cohort.abundance is None or cohort.abundance.units != "counts":
        return []
    depth, findings = cohort.abundance.totals, []
    if shallow := int((depth < _FEWEST_READS).sum()):
        message = (
            f"{shallow:,} of {len(cohort):,} samples fell below {_FEWEST_READS:,} reads (the lowest has "
            f"{depth.min():,.0f}; the median is {np.median(depth):,.0f}). Such profiles are noisy, but were "
            "kept. Remove them from the table if they would be sequenced again in practice."
        )
        findings.append(Finding("low-depth", message, "warning" if shallow > len(cohort) / 50 else "note"))
    subjects = np.array(list(needed_subjects(cohort).values()))
    for code in np.flatnonzero(subjects):
        area = auroc(cohort.y == code, depth)
        # Three standard errors of an AUROC under chance, and never a trivial gap.
        error = np.sqrt((1 / subjects[code] + 1 / max(subjects.sum() - subjects[code], 1)) / 12)
        if area - 0.5 >= max(3 * error, 0.15):
            inside, outside = np.median(depth[cohort.y == code]), np.median(depth[cohort.y != code])
            message = (
                f"Read depth tracks the outcome: alone it gives an AUROC of {area:.2f} (median "
                f"{inside:,.0f} reads in {class_names(cohort)[code]}, {outside:,.0f} in the rest). Deeper "
                "samples show more taxa, which a model can learn. Check whether the classes were sequenced "
                "apart, and repeat on a rarefied table."
            )
            return [*findings, Finding("depth-confounded", message)]
    return findings


def blank_findings(cohort: Cohort) -> list[Finding]:
    if (share := blank_share(cohort)) < MANY_BLANKS or cohort.observed.spec.kind != "binary":
        return []
    message = (
        f"{share:.0%} of the samples have no outcome and were left out. If their follow-up ended too soon to "
        "tell, the rest hold too many events, and every risk and calibration figure here is biased: give "
        "each sample's status with --target, its time with --duration, and a --horizon."
    )
    return [Finding("missing-outcomes", message, "warning" if cohort.kind == "clinical" else "note")]


def size_findings(cohort: Cohort) -> list[Finding]:
    name, fewest = min(needed_subjects(cohort).items(), key=itemgetter(1))
    if fewest < _FEWEST_EVENTS:
        message = (
            f"{name[0].upper()}{name[1:]} has only {counted(fewest, 'subject')}. "
            f"Below {_FEWEST_EVENTS}, scores, thresholds and lists of features change much from one cohort "
            "to the next. Quote the intervals, and treat the result as a pilot."
        )
        return [Finding("small-sample", message)]
    return []


def riley_findings(cohort: Cohort) -> list[Finding]:
    if cohort.kind == "clinical" and len(cohort.classes) == 2:
        n_subjects, (parameters, needed) = cohort.groups.max() + 1, riley_size(cohort)
        if n_subjects < needed:
            message = (
                f"For {parameters:,} candidate parameters, Riley's criteria ask for {needed:,} subjects if "
                f"the signal is modest; there are {n_subjects:,}. The scores here are still honest, but "
                "fewer predictors (--features) or more subjects would give a steadier model."
            )
            return [Finding("small-sample", message, "note")]
    return []


def riley_size(cohort: Cohort) -> tuple[int, int]:
    """A two-class clinical cohort's candidate parameters, and the subjects that they call for."""
    columns = (values for _, values in cohort.clinical.items())
    parameters = sum(max(v.nunique() - 1, 0) if v.dtype == "category" else 1 for v in columns)
    return parameters, riley_minimum(parameters, float(cohort.y.mean()))
