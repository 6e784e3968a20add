"""`update`: a saved model recalibrated to a new site."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phenocast._util.errors import InputError
from phenocast._util.files import outputs
from phenocast.api.model import Model, Source, load
from phenocast.api.options import InputOptions
from phenocast.api.out_file import check_out_file
from phenocast.api.overlap import inherited_findings, without_training_samples
from phenocast.api.recoding import recoded
from phenocast.audit.checks import merge_duplicates
from phenocast.data.outcome import horizon_text
from phenocast.io.model_file import SavedModel, save_model
from phenocast.stats.updating import FEWEST_FOR_SLOPE, Change, Site

log = logging.getLogger("phenocast")
_FEWEST_SUBJECTS = 10


def update(
    model: Model | str | Path,
    table: Source,
    metadata: Source | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Model:
    """Recalibrate a model to a new site, by its intercept and, if the data call for it, its slope.

    `options` are `validate`'s. The ranking of patients stays as it is. The last of the new model's
    `saved.updates` says what was done, and what it gained on held-out subjects.
    """
    saved = (model if isinstance(model, Model) else load(model)).saved
    if options.get("compare"):
        raise InputError("update does not take --compare. Use it with validate.")
    path = out and Path(out).expanduser()
    if path:
        check_out_file(path, [model, table, metadata, *options.values()], models=True)
    chosen = InputOptions.of(
        table=table, metadata=metadata, **{**options, "target": options.get("target") or saved.target}
    )
    cohort, duplicates = merge_duplicates(recoded(saved, chosen).cohort)
    cohort, matched = without_training_samples(saved, cohort)
    for note in cohort.notes:
        log.info(note)
    for finding in (*inherited_findings(saved), *duplicates, *matched.findings):
        log.log(logging.INFO if finding.severity == "note" else logging.WARNING, finding.message)
    site = Site.of(saved.form, saved.outcome, matched.X, cohort.observed, cohort.groups)
    _check(site)
    updated = Model(_updated(saved, site, chosen.seed))
    if path:
        with outputs([path], "update", overwrite) as (draft,):
            save_model(updated.saved, draft)
    return updated


def _check(site: Site) -> None:
    if site.y.dtype.names and site.y["time"].max() < site.horizon:
        raise InputError(
            f"Nobody here was followed to the model's horizon of {horizon_text(site.horizon)}, so the "
            "risk by then is unknown. Check that the durations are in the model's unit."
        )
    if (n_subjects := site.subject.max() + 1) < _FEWEST_SUBJECTS or site.fewest() < 2:
        raise InputError(
            f"An update needs {_FEWEST_SUBJECTS} subjects, and two with each outcome. This table has "
            f"{n_subjects:,}, and {site.fewest():,} with the rarer outcome."
        )


def _updated(saved: SavedModel, site: Site, seed: int) -> SavedModel:
    change = site.best_change()
    threshold, shares = saved.threshold, saved.class_shares
    # A threshold that was given as a risk stays that risk. One found by a rule keeps calling the same people.
    if threshold is not None and not saved.summary.get("threshold_is_risk"):
        threshold = site.moved_threshold(change, threshold)
    if saved.outcome.kind != "continuous":
        counts = np.bincount(*site.truth(), minlength=len(shares))
        shares = counts / counts.sum()
    record = _record(site, change, seed) | {"threshold_before": saved.threshold}
    return replace(
        saved,
        form=site.form(change),
        threshold=threshold,
        class_shares=shares,
        updates=(*saved.updates, record),
    )


def _record(site: Site, change: Change, seed: int) -> dict[str, Any]:
    before, after, gain = site.held_out_errors(seed)
    (truth, weights), n_subjects = site.truth(), int(site.subject.max() + 1)
    metric = "mean squared error" if site.spec.kind == "continuous" else "Brier score"
    method = "intercept" if change.slope == 1 else "intercept and slope"
    why = f"The slope was multiplied by {change.slope:.2f}."
    if change.slope == 1:
        why = (
            "The data gave no clear reason to change the slope."
            if site.fewest() >= FEWEST_FOR_SLOPE
            else "There were too few subjects to judge the slope."
        )
    sentences = [f"Recalibrated by {method} to {n_subjects:,} subjects of another site. {why}"]
    if site.spec.kind != "multiclass":
        old, new = (
            site.headline(tail.apply(site.scores)).mean() for tail in (site.tail, site.changed(change))
        )
        observed = np.average(truth, weights=weights)
        sentences.append(
            f"The mean prediction went from {old:.3g} to {new:.3g}; {observed:.3g} was observed."
        )
    sentences.append(
        f"On held-out subjects the {metric} went from {before:.3g} to {after:.3g}, a gain of "
        f"{gain.text(3, signed=True)}."
    )
    if gain.low <= 0:
        sentences.append("So the data do not show that this model is better than the one that it came from.")
    return {
        "method": method,
        "shift": change.shift.tolist(),
        "slope": change.slope,
        "samples": len(truth),
        "subjects": n_subjects,
        "metric": metric,
        "before": before,
        "after": after,
        "gain": gain._asdict(),
        "description": " ".join(sentences),
    }
