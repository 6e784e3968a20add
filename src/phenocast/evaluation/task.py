"""One fold as a pure task: fit, calibrate, choose a threshold, and score through the exported form."""

import zlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from phenocast import explain
from phenocast._util.arrays import Array, Matrix
from phenocast._util.rows import RowData
from phenocast.base import settled
from phenocast.data.outcome import Outcome
from phenocast.data.schema import Schema
from phenocast.evaluation.folds import Fold
from phenocast.forms.base import Form
from phenocast.forms.compose import Beside, chain
from phenocast.pipeline import cross_fitted
from phenocast.recipes.base import Effort, Plan, Recipe
from phenocast.stats.scoring import scoring_of
from phenocast.stats.scoring.survival import SurvivalScoring

_INNER_FOLDS = 3


@dataclass(frozen=True)
class Protocol:
    effort: Effort = "standard"
    seed: int = 0
    threshold: str = "youden"
    explain: bool = False  # attribute a sample of each fold's held-out predictions
    refit: bool = False  # also fit each recipe on all rows


@dataclass(frozen=True)
class Data:
    """All that a task needs of the cohort. It holds no ids, since it may travel to a cluster."""

    X: Matrix
    outcome: Outcome
    schema: Schema
    rows: dict[str, RowData]  # by recipe label


@dataclass(frozen=True)
class Task:
    label: str
    recipe: Recipe
    protocol: Protocol
    fold: Fold | None  # None: the final fit
    share: float = 1.0  # of the run's budget for explanations

    @property
    def seed(self) -> int:
        place = (self.fold.repeat, self.fold.fold) if self.fold else (0, 0)
        entropy = [self.protocol.seed, zlib.crc32(self.recipe.name.encode()), *place]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 2)


@dataclass(frozen=True)
class Trained:
    estimator: Any
    plan: Plan
    form: Form  # the schema's matrix to calibrated predictions
    threshold: float  # NaN where nothing is called by one


@dataclass(frozen=True)
class FoldResult:
    repeat: int
    fold: int
    rows: Array  # positions in the cohort
    predicted: Array  # calibrated, in the scoring's columns
    threshold: float  # chosen on training rows; a probability at or above it is called positive
    explanation: Any = None  # an explain.FoldExplanation, if the protocol asks
    details: dict[str, Array] = field(default_factory=dict)
    weights: Array | None = None  # for censoring, learned from the training rows


def run_task(data: Data, task: Task) -> FoldResult | Trained:
    if (fold := task.fold) is None:
        return _train(data, task, data.X, np.arange(len(data.outcome.y)))
    X_train, X_test = data.X[fold.train], data.X[fold.test]
    trained = _train(data, task, X_train, fold.train)
    predicted = trained.form.apply(X_test)
    if not np.isfinite(predicted).all():
        raise RuntimeError(f"Recipe {task.label!r} left test rows without a score.")
    explanation = None
    if task.protocol.explain:
        explanation = explain.explain_fold(trained.form, X_train, X_test, data.schema, task.seed, task.share)
    known, seen = seen_by(task.recipe, data.outcome.take(fold.test))
    if (
        details := task.recipe.fold_details(trained.estimator, _part(X_test, known), seen.y)
        if len(known)
        else {}
    ):
        details = {**details, "rows": fold.test[known]}
    weights = scoring_of(data.outcome.spec).weights(data.outcome.y[fold.train], data.outcome.y[fold.test])
    return FoldResult(
        fold.repeat, fold.fold, fold.test, predicted, trained.threshold, explanation, details, weights
    )


def seen_by(recipe: Recipe, outcome: Outcome) -> tuple[Array, Outcome]:
    """The rows and outcome that a recipe works with. One for classes takes a visit table's known outcomes."""
    return (
        (np.arange(len(outcome.y)), outcome) if outcome.spec.kind in recipe.outcomes else outcome.contrast()
    )


def _train(data: Data, task: Task, X: Matrix, positions: Array) -> Trained:
    outcome, rows = data.outcome.take(positions), data.rows[task.label].take(positions)
    known, seen = seen_by(task.recipe, outcome)
    plan = Plan(data.schema, len(known), seen.spec, task.protocol.effort, task.seed)
    X, fitting = _part(X, known), rows.take(known)
    targets = scoring_of(seen.spec).targets(seen.y)
    estimators, held_out = [], np.full((len(positions), 0), np.nan)
    for y in targets:
        estimators.append(estimator := fitting.fit(task.recipe.build(plan), X, y))
        scores = getattr(estimator, "held_out_", None)
        if scores is None:
            scores = cross_fitted(settled(estimator), X, y, _INNER_FOLDS, task.seed, fitting)
        held_out = np.pad(held_out, ((0, 0), (0, scores.shape[1])), constant_values=np.nan)
        held_out[known, -scores.shape[1] :] = scores
    forms = tuple(estimator.export() for estimator in estimators)
    calibrate = (
        scoring_of(outcome.spec).calibrate
        if seen is outcome
        else SurvivalScoring(outcome.spec).calibrate_known
    )
    if seen is outcome and getattr(estimators[0], "calibrated", False):
        own = np.hstack([form.apply(X) for form in forms])
        calibrate = partial(scoring_of(outcome.spec).as_fitted, own)
    calibration, threshold = calibrate(held_out, outcome.y, rows.groups, task.protocol.threshold)
    return Trained(
        estimators[0], plan, chain(Beside(forms) if forms[1:] else forms[0], calibration), threshold
    )


def _part(X: Matrix, rows: Array) -> Matrix:
    return X if len(rows) == X.shape[0] else X[rows]
