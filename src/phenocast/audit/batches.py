"""Does the model carry over to a batch, site or study that it has not seen?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast.audit.probe import DROP, Audit, Probe, can_train
from phenocast.data.columns import FEWEST_TO_NAME, Levels, levels, nameable
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding
from phenocast.evaluation import Fold, batch_folds
from phenocast.evaluation.assessment.headline import Headline, worth_scoring
from phenocast.evaluation.assessment.performance import Performance, as_json, scored_folds
from phenocast.stats.scoring import bootstrap_primary

_MOST_BATCHES = 12  # more are left out several at a time, and get no matrix
_WITHIN_FOLDS = 3


def across_batches(probe: Probe) -> Audit:
    cohort, name = probe.cohort, probe.cohort.roles.batch or "batch"
    if (
        cohort.batches is None
        or len((batches := levels(pd.Series(cohort.batches, dtype="category"))).names) < 2
    ):
        return Audit()
    many = len(batches.names) > _MOST_BATCHES
    if many:
        batches = Levels(batches.codes % 5, [f"Set {number} of 5" for number in range(1, 6)])
    apart = batch_folds(replace(cohort, batches=batches.codes))
    left_out = [fold for fold in apart if can_train(cohort, fold.train, 2)]
    folds = [left_out[number] for number in worth_scoring(cohort, [fold.test for fold in left_out])]
    if not folds:
        message = (
            f"No {name!r} could be left out and scored: in each the outcome does not vary, or it leaves too "
            "few other subjects to train on. This cohort cannot show whether the model works in a new "
            f"{name}."
        )
        return Audit([Finding("batch-transfer", message)])
    scored = scored_folds(cohort, probe.refit(cohort, folds, f"leaving out one {name}"))
    # Each batch stands alone, or a metric that is pooled would give credit for telling batches apart.
    overall = Performance.of(replace(scored, repeat=scored.fold), probe.seed)
    named = nameable(batches, cohort.groups)
    each = {
        batches.names[int(fold.name)]: Performance.of(
            scored.where(scored.fold == position), probe.seed, 1, 250
        ).score
        for position, fold in enumerate(folds)
        if int(fold.name) in named
    }
    unit = f"a fifth of the {name} values" if many else f"one {name}"
    message = f"Leaving out {unit} at a time gives a mean {probe.metric} of {overall.score.text()}"
    if each:
        estimates = [score.estimate for score in each.values()]
        message += f", ranging from {min(estimates):.2f} to {max(estimates):.2f}"
    mixed = probe.safe.score.estimate if probe.safe else np.nan
    drops = mixed - overall.score.estimate >= DROP
    message += f", against {mixed:.2f} when they are mixed ({probe.scope}). "
    message += (
        f"Expect the lower figure in a new {name}." if drops else f"Quote this figure for a new {name}."
    )
    caption = (
        f"Each is scored by a model trained on all the others, from {probe.scope}. Intervals count "
        f"subjects, and not the variation from one {name} to the next."
    )
    scores = {**each, "Mean": overall.score}
    figure = probe.figure("leave-one-batch-out", f"Leaving out {unit}", caption, f"Held-out {name}", scores)
    where = f"Leaving out {unit} at a time"
    if probe.stands_in or cohort is not probe.evaluation.cohort:
        where += f" (by {probe.scope})"
    is_headline = len(batches.names) > 2 and np.isfinite(overall.score.low)
    return Audit(
        [Finding("batch-transfer", message, "warning" if drops else "note")],
        [figure, *([] if many else _matrix(probe, batches, named, name))],
        {
            "leave_one_batch_out": {
                **as_json(overall.score),
                "batches": {k: as_json(v) for k, v in each.items()},
            },
        },
        Headline(overall.score, overall.metrics, "left-out", where) if is_headline else None,
    )


def _matrix(probe: Probe, batches: Levels, named: Array, name: str) -> list[Exhibit]:
    """Train on each batch alone and test on each other one; cross-validate within it for the diagonal."""
    cohort, groups = probe.cohort, probe.cohort.groups
    sources = [
        code for code in named if can_train(cohort, np.flatnonzero(batches.codes == code), FEWEST_TO_NAME)
    ]
    if len(sources) < 2:
        return []
    folds = []
    for code in sources:
        rows = np.flatnonzero(batches.codes == code)
        if len(strangers := np.flatnonzero(~np.isin(groups, groups[rows]))):
            folds.append(Fold(code + 1, 0, rows, strangers))
        within = probe.split(cohort.take(rows), _WITHIN_FOLDS)
        folds += [Fold(code + 1, fold.fold, rows[fold.train], rows[fold.test]) for fold in within]
    cells = []
    for result in probe.refit(cohort, folds, f"from one {name} to another", effort="quick"):
        scored = scored_folds(cohort, [result])
        for code in named:
            if (tested := batches.codes[result.rows] == code).any():
                cells.append((result.repeat - 1, code, bootstrap_primary(scored.where(tested), 0, 0)[0]))
    means = pd.DataFrame(cells, columns=["Trained on", "Tested on", probe.metric]).dropna()
    table = means.groupby(["Trained on", "Tested on"], as_index=False).mean()
    for side in ("Trained on", "Tested on"):
        table[side] = np.array(batches.names)[table[side]]
    caption = (
        f"{probe.metric} of a model trained on one {name} alone, at quick effort. The diagonal is "
        f"{_WITHIN_FOLDS}-fold cross-validation within it. Training needs {FEWEST_TO_NAME} subjects of "
        "each class, or with the event."
    )
    title = f"From one {name} to another"
    return [
        Exhibit(
            "batch-matrix", title, caption, table, "heatmap", "Tested on", "Trained on", value=probe.metric
        )
    ]
