"""`validate`: a saved model on a cohort that it has not seen."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phenocast import explain, io
from phenocast._util.errors import InputError, listed
from phenocast._util.keys import label_key, name_key
from phenocast.api.model import Model, Source, load
from phenocast.api.options import InputOptions
from phenocast.api.run_folder import claim
from phenocast.api.study import Study, conclude
from phenocast.audit.checks import merge_duplicates, run_checks
from phenocast.data.cohort import Cohort
from phenocast.data.outcome import Classes
from phenocast.evaluation import Evaluation, Fold, FoldResult, Folds, Protocol
from phenocast.evaluation.assessment import assess
from phenocast.io.matching import drift, match
from phenocast.io.model_file import SavedModel

log = logging.getLogger("phenocast")
_FIXED_BY_THE_MODEL = ("covariates", "features", "exclude", "categorical", "rank", "kind")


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

    `options` are `train`'s for input and classes. The target and its classes default to the model's.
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
    cohort, duplicates = merge_duplicates(_read(saved, options))
    record = options.record()
    for note in cohort.notes:
        log.info(note)
    matched = match(saved.schema, saved.profile, cohort)
    rows = np.arange(len(cohort))
    result = FoldResult(
        1,
        1,
        rows,
        saved.form.apply(matched.X),
        np.nan if saved.threshold is None else saved.threshold,
        explain.explain_fold(saved.form, matched.X, matched.X, saved.schema, options.seed),
    )
    folds = Folds("external", (Fold(1, 1, rows[:0], rows),), "scoring an external cohort with a saved model")
    evaluation = Evaluation(cohort, {}, folds, Protocol(seed=options.seed), {saved.recipe: [result]})
    assessment = assess(evaluation, options.seed)
    inherited = [
        replace(finding, message=f"When this model was trained: {finding.message}")
        for finding in saved.findings
        if finding.severity == "leak"
    ]
    trained_on = saved.summary["cohort"]
    method = (
        f"The model had been fitted by phenocast {saved.versions['phenocast']} with the recipe "
        f"{saved.recipe} on "
        f"{trained_on['samples']:,} samples from {trained_on['subjects']:,} subjects, and was "
        "applied unchanged."
    )
    return conclude(
        assessment,
        record,
        saved.schema,
        findings=[*inherited, *duplicates, *matched.findings, *run_checks(cohort, external=True)],
        exhibits=drift(saved.schema, saved.profile, matched),
        methods={saved.recipe: method},
        resolved={"recipes": {saved.recipe: saved.settings}},
        summary={"development": saved.summary},
    )


def _read(saved: SavedModel, options: InputOptions) -> Cohort:
    """The cohort with its classes coded as the model's. Guessing them afresh could swap the sides."""
    reading = {name: value for name, value in options.reading().items() if name not in _FIXED_BY_THE_MODEL}
    if not (options.positive or options.negative):
        unlabelled = io.read_for_model(saved.schema, [options.table], **{**reading, "target": None})
        reading |= _model_sides(saved, unlabelled, options.target)
    cohort = io.read_for_model(saved.schema, [options.table], **reading)
    if len(saved.outcome.classes) == len(cohort.classes) == 2:
        ours, theirs = cohort.classes[1], saved.outcome.classes[1]
        note = f"Here {ours!r} stands for the model's positive class, {theirs!r}."
        return (
            cohort if label_key(ours) == label_key(theirs) else replace(cohort, notes=(*cohort.notes, note))
        )
    known = [label_key(name) for name in saved.outcome.classes]
    if sorted(map(label_key, cohort.classes)) != sorted(known):
        raise _other_classes(saved, options.target, cohort.classes)
    codes = np.array([known.index(label_key(name)) for name in cohort.classes])
    return replace(cohort, outcome=Classes.of(codes[cohort.y], saved.outcome.classes, saved.outcome.values))


def _model_sides(saved: SavedModel, cohort: Cohort, target: str) -> dict[str, list[str]]:
    """The target's values that the model knows as positive and as negative."""
    columns = {name_key(name): values for name, values in cohort.metadata.items()}
    if (values := columns.get(name_key(target))) is None:
        return {}  # the reader names the missing column
    present = {label_key(value): value for value in values.dropna().unique()}
    if len(present) < 2:
        found = f"only {listed(present.values())}" if present else "no values"
        raise InputError(
            f"Validation needs more than one class, and {target!r} holds {found}. To score these samples, "
            "use 'phenocast predict'."
        )
    sides = [
        [present[key] for key in map(label_key, side) if key in present] for side in saved.outcome.values
    ]
    if not all(sides):
        raise _other_classes(saved, target, present.values())
    if len(sides) > 2:
        return {}
    negative, positive = sides
    if unknown := [value for value in present.values() if value not in (*negative, *positive)]:
        log.warning(
            f"The model knows no class {listed(unknown)}, so those rows are left out. To keep them, list the "
            "cases with --positive."
        )
    return {"positive": positive, "negative": negative}


def _other_classes(saved: SavedModel, target: str, found: Iterable[str]) -> InputError:
    if len(saved.outcome.classes) == 2:
        negative, positive = map(listed, saved.outcome.values)
        return InputError(
            f"The model tells {positive} from {negative}, and {target!r} holds {listed(found)}. "
            "Say which values match the former with --positive."
        )
    return InputError(
        f"The model predicts {listed(saved.outcome.classes)}, and {target!r} holds {listed(found)}. "
        "Validation needs every class under the model's label, and no --positive. Leave out other rows "
        "with --where."
    )
