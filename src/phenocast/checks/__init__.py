"""Findings that need no fitting."""

from phenocast.checks.columns import screening_sample
from phenocast.checks.confounding import confounding_findings
from phenocast.checks.duplicates import merge_duplicates
from phenocast.checks.predictors import predictor_findings
from phenocast.checks.size import depth_findings, size_findings
from phenocast.cohort import Cohort
from phenocast.findings import Finding

__all__ = ["merge_duplicates", "run_checks"]


def run_checks(cohort: Cohort) -> list[Finding]:
    """What the data alone say about leaks, confounding, read depth and sample size."""
    sample = screening_sample(cohort)
    return [
        *predictor_findings(sample),
        *confounding_findings(sample),
        *depth_findings(cohort),
        *size_findings(cohort),
    ]
