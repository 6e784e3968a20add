"""One fold as a pure task: fit, calibrate, choose a threshold, and score through the exported form."""

import zlib
from dataclasses import dataclass, field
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
from phenocast.forms.compose import chain
from phenocast.pipeline import cross_fitted
from phenocast.recipes.base import Effort, Plan, Recipe
from phenocast.stats.scoring import scoring_of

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
    if details := task.recipe.fold_details(trained.estimator, X_test, data.outcome.y[fold.test]):
        details = {**details, "rows": fold.test}
    return FoldResult(fold.repeat, fold.fold, fold.test, predicted, trained.threshold, explanation, details)


def _train(data: Data, task: Task, X: Matrix, positions: Array) -> Trained:
    y, rows = data.outcome.y[positions], data.rows[task.label].take(positions)
    plan = Plan(data.schema, len(y), data.outcome.spec, task.protocol.effort, task.seed)
    estimator = rows.fit(task.recipe.build(plan), X, y)
    held_out = getattr(estimator, "held_out_", None)
    if held_out is None:
        held_out = cross_fitted(settled(estimator), X, y, _INNER_FOLDS, task.seed, rows)
    calibration, threshold = scoring_of(plan.outcome).calibrate(
        held_out, y, rows.groups, task.protocol.threshold
    )
    return Trained(estimator, plan, chain(estimator.export(), calibration), threshold)
