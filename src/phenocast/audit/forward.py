"""Does a model trained on the past work on what came later?"""

from phenocast.audit.probe import DROP, Audit, Probe, can_train
from phenocast.data.findings import Finding
from phenocast.evaluation import forward_folds
from phenocast.evaluation.assessment.performance import as_json


def forward_in_time(probe: Probe) -> Audit:
    cohort = probe.cohort
    if cohort.times is None:
        return Audit()
    forward = forward_folds(cohort, seed=probe.seed)
    folds = [fold for fold in forward if can_train(cohort, fold.train, 2)]
    if not (later := probe.performance(cohort, folds, "forward in time")) or not probe.safe:
        message = (
            "Forward validation was not possible: the earlier or the later period lacks some outcome. If "
            "the outcomes were collected at different times, the model may have learned the period."
        )
        return Audit([Finding("time-transfer", message)])
    drops = probe.safe.score.estimate - later.score.estimate >= DROP
    message = (
        f"When {forward.description}, the {probe.metric} is {later.score.text()}, against "
        f"{probe.safe.score.estimate:.2f} with periods mixed ({probe.scope}). "
        f"{'Expect the lower' if drops else 'Quote this'} figure for future use."
    )
    caption = " ".join(
        (f"Forward validation means {forward.description}. From {probe.scope}.", *forward.notes)
    )
    scores = {"Periods mixed": probe.safe.score, "Forward in time": later.score}
    return Audit(
        [Finding("time-transfer", message, "warning" if drops else "note")],
        [probe.figure("forward-in-time", "Validation forward in time", caption, "Split", scores)],
        {"forward_in_time": as_json(later.score)},
    )
