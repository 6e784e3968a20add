"""Does the score hold for later patients?"""

import numpy as np

from phenocast.assessment.performance import Performance, scored_folds
from phenocast.assessment.result import as_json
from phenocast.audit.probe import Audit, Probe, auroc_figure
from phenocast.evaluation import forward_folds
from phenocast.findings import Finding


def forward_in_time(probe: Probe) -> Audit:
    """The user asked for this with --time, so it runs the best recipe itself on the whole cohort."""
    evaluation = probe.evaluation
    cohort = evaluation.cohort
    if cohort.times is None:
        return Audit()
    folds = forward_folds(cohort, probe.seed)
    usable = [fold for fold in folds if len(np.unique(cohort.y[fold.train])) == len(cohort.classes)]
    later = probe.performance(cohort, usable, "forward in time", evaluation.recipes[probe.best])
    if later is None:
        message = (
            f"Forward validation on {cohort.roles.time!r} was not possible: the earlier or the later rows "
            "lack a class. The score says nothing of how the model ages."
        )
        return Audit([Finding("forward-in-time", message)])
    mixed = Performance.of(scored_folds(cohort, evaluation.results[probe.best]), probe.seed).auroc
    message = " ".join(
        (
            f"When {folds.description}, the AUROC is {later.auroc.text(2)}, against {mixed.estimate:.2f} "
            "with all periods mixed. Expect the former of future patients.",
            *folds.notes,
        )
    )
    scores = {"All periods mixed": mixed, "Forward in time": later.auroc}
    return Audit(
        [Finding("forward-in-time", message, "warning" if later.auroc.high < mixed.estimate else "note")],
        [auroc_figure("forward-in-time", "Forward in time", message, "Validation", scores)],
        {"forward_in_time": {"auroc": as_json(later.auroc)}},
    )
