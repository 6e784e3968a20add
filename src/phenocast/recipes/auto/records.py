"""`auto` for the sparse summaries of a large visit table: a lasso on all, and trees on the leaders."""

from phenocast.ensembles.blend import Blend
from phenocast.ensembles.fold_average import FoldAverage
from phenocast.models.boosted import BoostedClassifier, BoostedCox, BoostedRegressor
from phenocast.models.sparse_lasso import SparseLassoClassifier, SparseLassoCox, SparseLassoRegressor
from phenocast.recipes.auto import sizes
from phenocast.recipes.base import Plan
from phenocast.steps.screen import Screen


def build(plan: Plan) -> Blend:
    lasso = plan.by_outcome(SparseLassoClassifier, SparseLassoRegressor, SparseLassoCox)()
    trees = plan.by_outcome(BoostedClassifier, BoostedRegressor, BoostedCox)(**sizes.boosting(plan))
    folds = sizes.folds(plan)
    members = [
        FoldAverage(lasso, **folds),
        FoldAverage(trees.set_params(max_features=0.4), [Screen()], **folds),
    ]
    return Blend(members, random_state=plan.seed)


def describe(plan: Plan) -> str:
    return (
        "The model was a blend of a lasso on the fourth roots of all summaries, and gradient-boosted trees "
        "(LightGBM) on those most associated with the outcome. That choice, the penalty and the rounds were "
        "made within inner folds of the training subjects. A summary with no record counted as 0."
    )
