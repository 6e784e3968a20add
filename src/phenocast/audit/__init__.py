"""Findings that need refitting. Every refit goes through the evaluation loop."""

from dataclasses import replace

from phenocast._util.parallel import Runner
from phenocast.audit.batches import across_batches
from phenocast.audit.blocks import by_block
from phenocast.audit.covariates import added_value
from phenocast.audit.forward import forward_in_time
from phenocast.audit.probe import Audit, Probe
from phenocast.audit.splitting import by_group, by_sample
from phenocast.evaluation import Evaluation
from phenocast.evaluation.assessment import Assessment

__all__ = ["Audit", "audit"]


def audit(evaluation: Evaluation, assessment: Assessment, runner: Runner | None = None) -> Audit:
    """Ask of the best recipe what its score owes to repeats, groupings, covariates, batches and time."""
    result, probe = Audit(), Probe(evaluation, assessment.best, runner or Runner())
    for question in (by_sample, by_group, added_value, by_block, across_batches, forward_in_time):
        answer = question(probe)
        result.findings.extend(answer.findings)
        result.exhibits.extend(answer.exhibits)
        result.summary.update(answer.summary)
        result = replace(result, headline=answer.headline or result.headline)
    return result
