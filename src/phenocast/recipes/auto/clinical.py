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

_LARGE = 20_000  # rows beyond which the randomised trees cost much and add nothing
_HUGE = 250_000  # rows beyond which one held-out fifth is enough


def build(plan: Plan) -> Blend:
    categorical, seed = plan.schema.categorical, plan.seed
    rates = [OutcomeRates(categorical, random_state=seed)]
    members: list[Any] = [
        FoldAverage(SplineClassifier(categorical), **_folds(plan)),
        FoldAverage(_booster(plan), rates, **_folds(plan)),
    ]
    if _is_small(plan):
        randomised = _booster(plan).set_params(
            extra_trees=True, learning_rate=0.1, subsample=1.0, max_features=0.7
        )
        forest = ForestClassifier(
            300, min_samples_leaf=3, max_features=0.3, extra_trees=True, oob_score=True, random_state=seed
        )
        members += [FoldAverage(randomised, rates, **_folds(plan)), Pipeline([OneHot(categorical), forest])]
    return Blend(members, random_state=seed)


def describe(plan: Plan) -> str:
    folds = _folds(plan)
    members = "penalised additive splines and gradient-boosted trees (LightGBM)"
    if _is_small(plan):
        members = "penalised additive splines, two kinds of gradient-boosted trees (LightGBM) and extra trees"
    inner = "a fifth of the training subjects" if "n_fitted" in folds else f"{folds['n_folds']} inner folds"
    return (
        f"The model was a blend of {members}. The penalty, the boosting rounds and the blend's weights "
        f"were chosen by held-out log loss on {inner}, with each subject's rows kept together. "
        "Missing values were modelled as such, without imputation."
    )


def _is_small(plan: Plan) -> bool:
    """Whether the blend also gets the two members of randomised trees."""
    return plan.n_rows <= _LARGE and plan.effort != "quick"


def _folds(plan: Plan) -> dict[str, Any]:
    if plan.n_rows > _HUGE:
        return {"n_folds": 5, "n_fitted": 1, "random_state": plan.seed}
    return {"n_folds": 5 if _is_small(plan) else 3, "random_state": plan.seed}


def _booster(plan: Plan) -> BoostedClassifier:
    rounds, rate = (60, 0.2) if plan.effort == "quick" else (1000, 0.1 if plan.n_rows > _HUGE else 0.06)
    return BoostedClassifier(
        "lightgbm",
        rounds,
        rate,
        max_depth=8 if plan.n_rows > _HUGE else 6,
        max_leaves=int(np.clip(plan.n_rows**0.5 / 8, 4, 64)),
        min_samples_leaf=float(np.clip(plan.n_rows**0.5 / 3, 3, 100)),
        subsample=0.7,
        max_features=0.4 if len(plan.schema.columns) > 5 else 1.0,  # few columns must meet to interact
        reg_lambda=5,
        random_state=plan.seed,
    )
