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


def build(plan: Plan) -> Blend:
    categorical, seed = plan.schema.categorical, plan.seed
    rates = [OutcomeRates(categorical, random_state=seed)]
    members: list[Any] = [
        FoldAverage(SplineClassifier(categorical), **sizes.folds(plan)),
        FoldAverage(BoostedClassifier(**sizes.boosting(plan)), rates, **sizes.folds(plan)),
    ]
    if sizes.is_small(plan):
        randomised = BoostedClassifier(**sizes.boosting(plan, randomised=True))
        forest = ForestClassifier(
            300, min_samples_leaf=3, max_features=0.3, extra_trees=True, oob_score=True, random_state=seed
        )
        members += [
            FoldAverage(randomised, rates, **sizes.folds(plan)),
            Pipeline([OneHot(categorical), forest]),
        ]
    return Blend(members, random_state=seed)


def describe(plan: Plan) -> str:
    folds = sizes.folds(plan)
    members = "penalised additive splines and gradient-boosted trees (LightGBM)"
    if sizes.is_small(plan):
        members = "penalised additive splines, two kinds of gradient-boosted trees (LightGBM) and extra trees"
    inner = "a fifth of the training subjects" if "n_fitted" in folds else f"{folds['n_folds']} inner folds"
    return (
        f"The model was a blend of {members}. The penalty, the boosting rounds and the blend's weights "
        f"were chosen by held-out log loss on {inner}, with each subject's rows kept together. "
        "Missing values were modelled as such, without imputation."
    )
