"""Several recipes on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from phenocast._util.arrays import Array
from phenocast._util.errors import InputError
from phenocast._util.parallel import Runner
from phenocast._util.rows import RowData
from phenocast.data.cohort import Cohort
from phenocast.data.schema import Schema
from phenocast.evaluation.checkpoints import Checkpoints
from phenocast.evaluation.folds import Folds
from phenocast.evaluation.task import Data, FoldResult, Protocol, Task, Trained, run_task
from phenocast.recipes.base import Recipe
from phenocast.stats.scoring import scoring_of

_VALUES_AT_ONCE, _VALUES_OF_ANY_FIT = 50_000_000, 10_000_000


@dataclass(frozen=True)
class Evaluation:
    cohort: Cohort
    recipes: Mapping[str, Recipe]  # by label; empty where a saved model was scored
    folds: Folds
    protocol: Protocol
    results: dict[str, list[FoldResult]]  # by label, in the order of `folds`
    finals: dict[str, Trained] = field(default_factory=dict)  # fits on all rows, if the protocol asks

    def predictions(self) -> pd.DataFrame:
        """Every held-out prediction, as in predictions.csv."""
        cohort = self.cohort
        names, truth = scoring_of(cohort.observed.spec).columns, cohort.observed.columns()
        frames = (
            pd.DataFrame(
                {
                    "recipe": label,
                    "repeat": result.repeat,
                    "fold": result.fold,
                    "sample_id": cohort.sample_ids[result.rows],
                    "subject": cohort.subjects[result.rows],
                    **{name: values[result.rows] for name, values in truth.items()},
                    **dict(zip(names, result.predicted.T, strict=True)),
                }
            )
            for label, results in self.results.items()
            for result in results
        )
        return pd.concat(frames, ignore_index=True)


def evaluate(
    cohort: Cohort,
    recipes: Mapping[str, Recipe],
    folds: Folds,
    protocol: Protocol | None = None,
    runner: Runner | None = None,
    stage: str = "Validating",
) -> Evaluation:
    """Fit every recipe on every fold's training rows, and score all of its test rows."""
    protocol, runner = protocol or Protocol(), runner or Runner()
    groups = cohort.groups
    _check_folds(cohort, groups, folds)
    schema = Schema.of(cohort)
    batches = None if cohort.batches is None else pd.factorize(cohort.batches, True, use_na_sentinel=False)[0]
    rows = {
        label: RowData(groups, batches, extras=recipe.row_data(cohort)) for label, recipe in recipes.items()
    }
    data = Data(schema.matrix(cohort), cohort.observed, schema, rows)
    fits = [*folds, None] if protocol.refit else list(folds)
    tasks = [
        Task(label, recipe, protocol, fold, 1 / max(len(folds), 1))
        for label, recipe in recipes.items()
        for fold in fits
    ]
    results: dict[str, list[FoldResult]] = {label: [] for label in recipes}
    finals = {}
    for task, outcome in zip(tasks, _run(data, tasks, runner, stage), strict=True):
        if isinstance(outcome, Trained):
            finals[task.label] = outcome
        else:
            results[task.label].append(outcome)
    return Evaluation(cohort, recipes, folds, protocol, results, finals)


def _run(data: Data, tasks: list[Task], runner: Runner, stage: str) -> list[FoldResult | Trained]:
    """Run the tasks that have no checkpoint, keeping each fold as it ends."""
    checkpoints = Checkpoints(runner.checkpoints, data) if runner.checkpoints else None
    done: dict[int, FoldResult | Trained] = {}
    for position, task in enumerate(tasks):
        if checkpoints and (kept := checkpoints.load(task)):
            done[position] = kept
    pending = [position for position in range(len(tasks)) if position not in done]
    if done:
        stage = f"{stage} (resumed after {len(done)} folds)"
    costly = any(task.recipe.costly for task in tasks)
    if "records" in data.schema.kinds.values():  # every fit holds several copies of its rows
        runner = replace(
            runner, jobs=min(runner.workers, max(1, _VALUES_AT_ONCE // (data.X.size + _VALUES_OF_ANY_FIT)))
        )
    for number, outcome in runner.map(run_task, data, [tasks[i] for i in pending], stage, processes=costly):
        done[pending[number]] = outcome
        if checkpoints and isinstance(outcome, FoldResult):
            checkpoints.save(tasks[pending[number]], outcome)
    return [done[position] for position in range(len(tasks))]


def _check_folds(cohort: Cohort, groups: Array, folds: Folds) -> None:
    needed = cohort.observed.needed()
    for fold in folds:
        if np.isin(groups[fold.test], groups[fold.train]).any():
            raise ValueError(f"Fold {fold.fold} of repeat {fold.repeat} trains and tests on one subject.")
        for name, rows in needed.items():
            if not rows[fold.train].any():
                raise InputError(
                    f"With {folds.description}, fold {fold.name or fold.fold!r} leaves no sample of {name} "
                    "to train on. Choose folds that spread the outcomes."
                )
