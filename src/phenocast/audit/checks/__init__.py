"""Findings that need no fitting."""

from phenocast.audit.checks.confounding import confounder_findings, grouping_findings
from phenocast.audit.checks.duplicates import merge_duplicates
from phenocast.audit.checks.predictors import identifier_findings, predictor_findings
from phenocast.audit.checks.size import depth_findings, riley_findings, size_findings
from phenocast.data.cohort import Cohort
from phenocast.data.columns import screening_sample
from phenocast.data.findings import Finding

__all__ = ["merge_duplicates", "run_checks"]


def run_checks(cohort: Cohort, external: bool = False) -> list[Finding]:
    """What the data alone say about leaks, confounding, read depth and sample size.

    An `external` cohort only tests a saved model, so what would mislead a fit is not looked for.
    """
    sample = screening_sample(cohort)
    if external:
        return [*confounder_findings(sample), *depth_findings(cohort), *size_findings(cohort)]
    return [
        *predictor_findings(sample),
        *identifier_findings(sample),
        *grouping_findings(sample),
        *confounder_findings(sample),
        *depth_findings(cohort),
        *(size_findings(cohort) or riley_findings(cohort)),
    ]
