"""Findings that need no fitting."""

from dataclasses import replace

from phenocast.audit.checks.confounding import confounder_findings, grouping_findings
from phenocast.audit.checks.duplicates import merge_duplicates
from phenocast.audit.checks.predictors import identifier_findings, predictor_findings
from phenocast.audit.checks.size import blank_findings, depth_findings, riley_findings, size_findings
from phenocast.data.cohort import Cohort
from phenocast.data.columns import as_classes, screening_sample
from phenocast.data.findings import Finding

__all__ = ["merge_duplicates", "run_checks"]


def run_checks(cohort: Cohort, external: bool = False) -> list[Finding]:
    """What the data alone say about leaks, confounding, read depth and sample size.

    An `external` cohort only tests a saved model, so what would mislead a fit is not looked for.
    """
    sample = screening_sample(classes := as_classes(cohort))
    fitting = (
        []
        if external
        else [*predictor_findings(sample), *identifier_findings(sample), *grouping_findings(sample)]
    )
    findings = [*fitting, *confounder_findings(sample), *depth_findings(classes)]
    if not cohort.classes:
        note = f" (The AUROC is of {classes.classes[1]} against {classes.classes[0]}.)"
        findings = [replace(one, message=one.message + note * ("AUROC" in one.message)) for one in findings]
    return [
        *findings,
        *blank_findings(cohort),
        *(size_findings(cohort) or ([] if external else riley_findings(cohort))),
    ]
