"""`validate`: a saved model on a cohort that it has not seen."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phenocast import explain
from phenocast._util.errors import InputError
from phenocast.api.borrowing import seen_in_atlas
from phenocast.api.model import Model, Source, load
from phenocast.api.options import InputOptions
from phenocast.api.overlap import inherited_findings, without_training_samples
from phenocast.api.recoding import recoded
from phenocast.api.run_folder import claim
from phenocast.api.study import Study, conclude
from phenocast.audit.checks import merge_duplicates, run_checks
from phenocast.evaluation import Evaluation, Fold, FoldResult, Folds, Protocol
from phenocast.evaluation.assessment import assess
from phenocast.io.matching import drift, match_table
from phenocast.io.model_file import SavedModel

log = logging.getLogger("phenocast")


def validate(
    model: Model | str | Path,
    table: Source,
    metadata: Source | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Study:
    """Score an external cohort and report on it, with drift and recalibration.

    `options` are `train`'s for input and outcome. The outcome's columns and values default to the model's.
    """
    saved = (model if isinstance(model, Model) else load(model)).saved
    target = options.pop("target", None) or saved.target
    chosen = InputOptions.of(table=table, metadata=metadata, target=target, **options)
    if out is None:
        return _validate(saved, chosen)
    if Path(out, "model.phenocast").expanduser().exists():
        raise InputError(f"{out} holds a model and the report of its training. Choose another --out.")
    with claim(out, overwrite) as folder:
        study = _validate(saved, chosen)
        folder.publish(study.write)
    return study


def _validate(saved: SavedModel, options: InputOptions) -> Study:
    cohort, form, threshold = recoded(saved, options)
    cohort, duplicates = merge_duplicates(cohort)
    record = options.record()
    for note in cohort.notes:
        log.info(note)
    cohort, matched = without_training_samples(saved, cohort)
    rows = np.arange(len(cohort))
    result = FoldResult(
        1,
        1,
        rows,
        form.apply(matched.X),
        np.nan if threshold is None else threshold,
        explain.explain_fold(saved.form, matched.X, matched.X, saved.schema, options.seed),
    )
    folds = Folds("external", (Fold(1, 1, rows[:0], rows),), "scoring an external cohort with a saved model")
    evaluation = Evaluation(cohort, {}, folds, Protocol(seed=options.seed), {saved.recipe: [result]})
    assessment = assess(evaluation, options.seed)
    trained_on = saved.summary["cohort"]
    method = (
        f"The model had been fitted by phenocast {saved.versions['phenocast']} with the recipe "
        f"{saved.recipe} on "
        f"{trained_on['samples']:,} samples from {trained_on['subjects']:,} subjects, and was "
        "applied unchanged."
    )
    study = conclude(
        assessment,
        record,
        saved.schema,
        findings=[
            *inherited_findings(saved),
            *duplicates,
            *seen_in_atlas(saved, cohort),
            *matched.findings,
            *run_checks(cohort, external=True),
        ],
        exhibits=drift(saved.schema, saved.profile, matched),
        methods={saved.recipe: method},
        resolved={"recipes": {saved.recipe: saved.settings}},
        summary={"development": saved.summary},
    )
    return replace(study, matches=match_table(saved.schema, saved.profile, cohort))
