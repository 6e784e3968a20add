"""Does a model trained on the past work on what came later?"""

from phenocast.audit.probe import DROP, Audit, Probe, auroc_figure, can_train
from phenocast.data.findings import Finding
from phenocast.evaluation import forward_folds
from phenocast.evaluation.assessment.result import as_json


def forward_in_time(probe: Probe) -> Audit:
    cohort = probe.cohort
    if cohort.times is None:
        return Audit()
    forward = forward_folds(cohort, seed=probe.seed)
    folds = [fold for fold in forward if can_train(cohort, fold.train, 2)]
    if not (later := probe.performance(cohort, folds, "forward in time")) or not probe.safe:
        message = (
            "Forward validation was not possible: the earlier or the later period lacks a class. If the "
            "classes were collected at different times, the model may have learned the period."
        )
        return Audit([Finding("time-transfer", message)])
    drops = probe.safe.auroc.estimate - later.auroc.estimate >= DROP
    message = (
        f"When {forward.description}, the AUROC is {later.auroc.text()}, against "
        f"{probe.safe.auroc.estimate:.2f} with periods mixed ({probe.scope}). "
        f"{'Expect the lower' if drops else 'Quote this'} figure for future use."
    )
    caption = " ".join(
        (f"Forward validation means {forward.description}. From {probe.scope}.", *forward.notes)
    )
    scores = {"Periods mixed": probe.safe.auroc, "Forward in time": later.auroc}
    return Audit(
        [Finding("time-transfer", message, "warning" if drops else "note")],
        [auroc_figure("forward-in-time", "Validation forward in time", caption, "Split", scores)],
        {"forward_in_time": as_json(later.auroc)},
    )
