"""`train`: from files to a validated model."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phenocast import explain, io
from phenocast._util.errors import InputError
from phenocast._util.parallel import Runner
from phenocast._util.versions import versions
from phenocast.api.borrowing import BORROWERS, atlas_report, borrowed
from phenocast.api.model import ROWS_NOTICE, Model, Source
from phenocast.api.options import TrainOptions
from phenocast.api.run_folder import claim
from phenocast.api.study import Study, conclude
from phenocast.audit import audit
from phenocast.audit.checks import merge_duplicates, run_checks
from phenocast.data.cohort import Cohort
from phenocast.data.columns import without_rare_levels
from phenocast.data.exhibits import Exhibit
from phenocast.data.findings import Finding, without_praise
from phenocast.data.schema import Schema
from phenocast.evaluation import (
    Evaluation,
    Folds,
    Protocol,
    column_folds,
    cross_validation,
    evaluate,
    holdout_folds,
)
from phenocast.evaluation.assessment import Assessment, assess
from phenocast.evaluation.assessment.performance import as_json
from phenocast.evaluation.task import seen_by
from phenocast.explain.equation import is_linear
from phenocast.explain.equation_tables import equation_exhibits
from phenocast.forms.compose import Chain, chain
from phenocast.io.matching import training_profile, with_importance
from phenocast.io.model_file import SavedModel
from phenocast.io.model_file.blurring import blurred, fit_to_share
from phenocast.recipes.base import Fitted, Plan, Recipe
from phenocast.recipes.choose import check_recipe, choose_recipes
from phenocast.stats.thresholds import check_rule

log = logging.getLogger("phenocast")
_MOST_ROWS_TO_REPEAT = 5000  # beyond this, another shuffle of the folds barely moves the estimate


def train(
    table: Source | None = None,
    metadata: Source | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    config: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str, int, int], None] | None = None,
    **options: Any,
) -> Study:
    """Validate one or more recipes on a cohort, and refit the best on all of it.

    `options` are the command line's, with underscores (`target`, `positive`, `recipe`, `fold_columns`, ...);
    `--set` is the mapping `settings`. With `out`, the run is saved there and resumes after an interruption.
    """
    chosen = TrainOptions.configured(config, table=table, metadata=metadata, **options)
    runner = Runner(jobs, scheduler, progress)
    if out is None:
        return _train(chosen, runner)
    with claim(out, overwrite) as folder:
        study = _train(chosen, replace(runner, checkpoints=folder.work))
        folder.publish(study.write)
    return study


def _train(options: TrainOptions, runner: Runner) -> Study:
    check_rule(options.threshold)
    recipes = choose_recipes(options.recipe, options.settings, options.effort)
    cohort = io.read_cohort(options.table, **options.reading())
    record = options.record()
    cohort, duplicates = merge_duplicates(cohort)
    loan, recipes = borrowed(options, cohort, recipes)
    cohort = replace(cohort, notes=(*cohort.notes, *loan.notes)) if loan else cohort
    for note in cohort.notes:
        log.info(note)
    folds = _folds(cohort, options, recipes)
    for note in (f"Validating by {folds.description}.", *folds.notes):
        log.info(note)
    plan = Plan(Schema.of(cohort), len(cohort), cohort.observed.spec, options.effort, options.seed)
    for recipe in recipes.values():
        seen = seen_by(recipe, cohort.observed)[1].spec if plan.outcome.is_window else plan.outcome
        for warning in check_recipe(recipe, replace(plan, outcome=seen)):
            log.warning(warning)
    if plan.outcome.kind not in ("binary", "time") and options.threshold != "youden":
        log.warning("--threshold has no effect: it is for two classes, or for an event by a horizon.")

    protocol = Protocol(options.effort, options.seed, options.threshold, explain=True, refit=True)
    evaluation = evaluate(cohort, recipes, folds, protocol, runner)
    assessment = assess(evaluation, options.seed)
    audited = audit(evaluation, assessment, runner)
    if audited.headline:
        assessment = assessment.resting_on(audited.headline)
    findings = [*duplicates, *run_checks(cohort), *audited.findings, *assessment.findings]
    X = plan.schema.matrix(cohort)
    atlas_exhibits, lent = atlas_report(loan, assessment)
    saved = _saved(assessment, X, without_praise(findings), lent, options)
    model = Model(fit_to_share(saved, X, cohort.groups))
    if model.saved.holds_rows:
        log.warning(ROWS_NOTICE)
    resolved = {
        "repeats": max(fold.repeat for fold in folds),
        "recipes": {label: recipe.model_dump(mode="json") for label, recipe in recipes.items()},
    }
    shown = without_rare_levels(plan.schema, cohort)
    return conclude(
        assessment,
        record,
        plan.schema,
        findings=findings,
        exhibits=audited.exhibits,
        recipe_exhibits=[*atlas_exhibits, *_recipe_exhibits(evaluation, X, shown)],
        methods={label: recipe.describe(evaluation.finals[label].plan) for label, recipe in recipes.items()},
        resolved=resolved,
        summary=audited.summary | lent,
        model=model,
    )


def _folds(cohort: Cohort, options: TrainOptions, recipes: dict[str, Recipe]) -> Folds:
    usual_folds = TrainOptions.model_fields["folds"].default
    if (options.fold_columns or options.holdout) and options.folds != usual_folds:
        log.warning("--folds has no effect beside --holdout or --fold-columns.")
    if options.fold_columns:
        if options.holdout or options.repeats:
            raise InputError("--fold-columns fixes the folds and repeats. Leave out --holdout and --repeats.")
        return column_folds(cohort, cohort.roles.folds)
    if options.holdout:
        return holdout_folds(cohort, options.holdout, options.repeats or 1, options.seed)
    once = len(cohort) > _MOST_ROWS_TO_REPEAT or any(recipe.costly for recipe in recipes.values())
    return cross_validation(cohort, options.folds, options.repeats or (1 if once else 3), options.seed)


def _saved(
    assessment: Assessment, X: Any, findings: list[Finding], lent: dict[str, Any], options: TrainOptions
) -> SavedModel:
    evaluation, best = assessment.evaluation, assessment.best
    cohort, final = evaluation.cohort, evaluation.finals[best]
    schema = final.plan.schema
    importance = np.zeros(len(schema.names))
    for fold in evaluation.results[best]:
        importance[fold.explanation.columns] += fold.explanation.size.mean(axis=1)
    return SavedModel(
        recipe=best,
        settings=evaluation.recipes[best].model_dump(mode="json"),
        form=final.form,
        schema=schema,
        profile=with_importance(schema, training_profile(schema, X), importance),
        background=explain.typical_row(X, schema),
        target=cohort.roles.target or "",
        outcome=cohort.observed.spec,
        class_shares=assessment.view.shares(),
        threshold=final.threshold if np.isfinite(final.threshold) else None,
        summary={
            "cohort": assessment.summary["cohort"],
            assessment.winner.scoring.primary: as_json(assessment.headline.score),
            "metrics": {
                name: as_json(assessment.winner.metrics[name]) for name in assessment.winner.scoring.metrics
            },
            "validation": evaluation.folds.description,
            "counts": assessment.view.words().counts,
            "simulated": options.simulated,
            "threshold_is_risk": check_rule(options.threshold)[0] == "fixed",
            **(lent if evaluation.recipes[best].name in BORROWERS else {}),
        },
        findings=tuple(findings),
        versions=versions(),
    )


def _recipe_exhibits(evaluation: Evaluation, X: Any, shown: Schema) -> list[Exhibit]:
    """Each method's own figures, marked with the recipe where there are several."""
    exhibits = []
    for number, (label, recipe) in enumerate(evaluation.recipes.items(), 1):
        final, details = evaluation.finals[label], [result.details for result in evaluation.results[label]]
        plan = replace(final.plan, schema=shown)
        fitted = _as_seen(recipe, Fitted(final.estimator, plan, evaluation.cohort, X, details, final.form))
        equation = []
        if is_linear(final.form):  # printed as the model file holds it
            form = blurred(final.form, X, int(np.bincount(evaluation.cohort.groups).max()))
            equation = equation_exhibits(form, shown, evaluation.cohort.observed.spec)
        for exhibit in (*recipe.exhibits(fitted), *equation):
            marked = replace(
                exhibit, name=f"recipe{number}-{exhibit.name}", title=f"{label}: {exhibit.title}"
            )
            exhibits.append(marked if len(evaluation.recipes) > 1 else exhibit)
    return exhibits


def _as_seen(recipe: Recipe, fitted: Fitted) -> Fitted:
    """A recipe for classes describes its fit to a visit table by the visits whose outcome is known."""
    known, seen = seen_by(recipe, fitted.cohort.observed)
    if seen is fitted.cohort.observed:
        return fitted
    return replace(
        fitted,
        cohort=replace(fitted.cohort.take(known), outcome=seen),
        X=fitted.X[known],
        fold_details=[
            one and {**one, "rows": np.searchsorted(known, one["rows"])} for one in fitted.fold_details
        ],
        form=fitted.form and Chain(chain(fitted.form).steps[:-1]),  # without the column of risk
    )
