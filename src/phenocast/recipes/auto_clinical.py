"""`auto` for clinical tables: a blend of penalised splines, boosted trees and a forest."""

from typing import Any

import numpy as np

from phenocast.ensembles.blend import Blend
from phenocast.ensembles.fold_average import FoldAverage
from phenocast.models.boosted import BoostedClassifier
from phenocast.models.forest import ForestClassifier
from phenocast.models.splines import SplineClassifier
from phenocast.pipeline import Pipeline
from phenocast.recipes.base import Plan
from phenocast.steps.basic import OneHot
from phenocast.steps.encode import OutcomeRates

_LARGE = 20_000
_HUGE = 300_000


def build(plan: Plan) -> Blend:
    categorical, seed = plan.schema.categorical, plan.seed
    folds = _folds(plan)
    rates = [OutcomeRates(categorical, random_state=seed)]
    members: list[Any] = [FoldAverage(SplineClassifier(categorical), **folds)]
    members += [FoldAverage(_booster(plan, extra), rates, **folds) for extra in (False, True)]
    if plan.n_rows <= _LARGE:
        forest = ForestClassifier(
            300, min_samples_leaf=3, max_features=0.3, extra_trees=True, oob_score=True, random_state=seed
        )
        members.append(Pipeline([OneHot(categorical), forest]))
    return Blend(members, random_state=seed)


def describe(plan: Plan) -> str:
    return "Penalised splines, boosted trees and a forest were blended."


def _folds(plan: Plan) -> dict[str, Any]:
    n_folds = 3 if plan.n_rows > _LARGE or plan.effort == "quick" else 5
    return {"n_folds": n_folds, "random_state": plan.seed}


def _booster(plan: Plan, extra_trees: bool) -> BoostedClassifier:
    return BoostedClassifier(
        "lightgbm",
        n_estimators=30 if plan.effort == "quick" else 1000,
        learning_rate=0.1 if extra_trees else 0.06,
        max_depth=6,
        max_leaves=int(np.clip(plan.n_rows**0.5 / 8, 4, 48)),
        min_samples_leaf=float(np.clip(plan.n_rows**0.5 / 3, 3, 100)),
        subsample=1.0 if extra_trees else 0.7,
        max_features=0.7 if extra_trees else 0.4,
        reg_lambda=5,
        extra_trees=extra_trees,
        random_state=plan.seed,
    )
