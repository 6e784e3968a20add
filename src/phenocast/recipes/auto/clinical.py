"""`auto` for clinical tables: a blend of penalised splines, boosted trees and a forest."""

from typing import Any

from phenocast.ensembles.blend import Blend
from phenocast.ensembles.fold_average import FoldAverage
from phenocast.models.boosted import BoostedClassifier
from phenocast.models.forest import ForestClassifier
from phenocast.models.splines import SplineClassifier
from phenocast.pipeline import Pipeline
from phenocast.recipes.auto import sizes
from phenocast.recipes.base import Plan
from phenocast.steps.basic import OneHot
from phenocast.steps.encode import OutcomeRates

# Leaves grow with the table, so that the extra trees, and the time to explain a row, stay the same size.
_LEAST_LEAF_SHARE = 0.002
_AMPLE = 2500  # rows beyond which fewer folds and trees lose nothing


def build(plan: Plan) -> Blend:
    categorical, seed = plan.schema.categorical, plan.seed
    rates = [OutcomeRates(categorical, random_state=seed)]
    booster = BoostedClassifier(**sizes.boosting(plan))
    members: list[Any] = [
        FoldAverage(SplineClassifier(categorical), **_folds(plan)),
        FoldAverage(booster, rates, **_folds(plan)),
    ]
    if sizes.is_small(plan):
        randomised = BoostedClassifier(**sizes.boosting(plan, randomised=True))
        leaf = max(int(_LEAST_LEAF_SHARE * plan.n_rows), 3)
        forest = ForestClassifier(
            100 if plan.n_rows > _AMPLE else 300,
            min_samples_leaf=leaf,
            max_features=0.3,
            extra_trees=True,
            oob_score=True,
            random_state=seed,
        )
        members += [
            FoldAverage(randomised, rates, **_folds(plan)),
            Pipeline([OneHot(categorical), forest]),
        ]
    return Blend(members, random_state=seed)


def describe(plan: Plan) -> str:
    folds = _folds(plan)
    members = "penalised additive splines and gradient-boosted trees (LightGBM)"
    if sizes.is_small(plan):
        members = "penalised additive splines, two kinds of gradient-boosted trees (LightGBM) and extra trees"
    inner = "a fifth of the training subjects" if "n_fitted" in folds else f"{folds['n_folds']} inner folds"
    return (
        f"The model was a blend of {members}. The penalty, the boosting rounds and the blend's weights "
        f"were chosen by held-out log loss on {inner}, with each subject's rows kept together. "
        "Missing values were modelled as such, without imputation."
    )


def _folds(plan: Plan) -> dict[str, Any]:
    folds = sizes.folds(plan)
    return folds | {"n_folds": 3} if sizes.is_small(plan) and plan.n_rows > _AMPLE else folds
